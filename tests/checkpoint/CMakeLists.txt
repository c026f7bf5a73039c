foreach(suite durability resume)
  weft_test(${suite}_test LIBRARIES weft_test_support weft_interchange)
  add_dependencies(${suite}_test weft rank_probe)
  target_compile_definitions(${suite}_test PRIVATE WEFT_RANK_PROBE="$<TARGET_FILE:rank_probe>")
endforeach()
if(WEFT_HAS_CUDA)
  weft_test_uses_cuda(resume_test)
endif()

if(WEFT_STUDIO)
  weft_test(studio_resume_test LIBRARIES studio_driver)
  add_dependencies(studio_resume_test weft weft-rank)
  set_tests_properties(studio_resume_test PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen)
endif()

add_test(NAME released_formats_test
  COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/released_formats_test.py $<TARGET_FILE:weft>)
