foreach(name targets_test clusters_test)
  add_test(NAME ${name}
    COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py $<TARGET_FILE:weft>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
set_property(TEST clusters_test APPEND PROPERTY ENVIRONMENT
  WEFT_FAULT_PROBE=$<TARGET_FILE:fault_probe>)
