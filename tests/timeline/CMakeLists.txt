foreach(suite timeline_index_test timeline_view_test)
  weft_test(${suite} LIBRARIES studio_driver)
  set_property(TEST ${suite} APPEND PROPERTY ENVIRONMENT QT_QPA_PLATFORM=offscreen)
endforeach()

# Run by hand. It is not a test: its figures depend on the machine and on what else is running.
add_executable(timeline_bench timeline_bench.cpp)
target_link_libraries(timeline_bench PRIVATE weft_studio)
