add_library(staged_runs STATIC staged_run.cpp)
target_compile_options(staged_runs PRIVATE -O0)
target_link_libraries(staged_runs PUBLIC weft_test_support weft_analysis)

weft_test(analysis_test LIBRARIES staged_runs)
weft_test(step_trace_test LIBRARIES staged_runs)
weft_test(analyze_command_test LIBRARIES staged_runs)
add_dependencies(analyze_command_test weft fault_probe)
target_compile_definitions(analyze_command_test PRIVATE
  WEFT_FAULT_PROBE="$<TARGET_FILE:fault_probe>")

if(WEFT_STUDIO)
  weft_test(studio_explanation_test LIBRARIES staged_runs studio_driver)
  set_property(TEST studio_explanation_test APPEND PROPERTY ENVIRONMENT QT_QPA_PLATFORM=offscreen)
endif()
