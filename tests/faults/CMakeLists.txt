weft_probe(fault_probe)
# It shares the layout of a rank's status, and none of Weft's code.
target_include_directories(fault_probe PRIVATE ${PROJECT_SOURCE_DIR})

weft_test(diagnosis_test LIBRARIES weft_test_support)

foreach(suite failures hosts watching)
  add_test(NAME ${suite}_test
    COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}_test.py)
  set_property(TEST ${suite}_test PROPERTY ENVIRONMENT WEFT=$<TARGET_FILE:weft>
    WEFT_FAULT_PROBE=$<TARGET_FILE:fault_probe> WEFT_RANK_PROBE=$<TARGET_FILE:rank_probe>)
endforeach()
