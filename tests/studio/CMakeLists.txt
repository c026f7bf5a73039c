add_library(studio_driver STATIC drawn_text.cpp inspection.cpp studio_driver.cpp)
target_compile_options(studio_driver PRIVATE -O0)
target_link_libraries(studio_driver PUBLIC weft_studio Qt6::Test)
weft_unite(studio_driver)

weft_test(studio_editing_test LIBRARIES studio_driver)
weft_test(studio_drawing_test LIBRARIES studio_driver)
weft_test(studio_pipeline_test LIBRARIES studio_driver)
weft_test(studio_run_test LIBRARIES studio_driver weft_test_support)
add_dependencies(studio_run_test weft weft-rank weft-studio)
weft_test(studio_cluster_runs_test LIBRARIES studio_driver weft_remote)
add_dependencies(studio_cluster_runs_test weft weft-rank weft-studio)
target_compile_definitions(studio_cluster_runs_test PRIVATE
  WEFT_PYTHON="${SYSTEM_PYTHON}" WEFT_HOSTS_SCRIPT="${PROJECT_SOURCE_DIR}/tests/remote/hosts.py")
# It is also the program through which ssh asks.
file(CREATE_LINK ../../bin/weft-studio ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/weft-studio SYMBOLIC)
weft_test(studio_sharding_test LIBRARIES studio_driver weft_test_support)
add_dependencies(studio_sharding_test weft weft-rank)
if(WEFT_HAS_CUDA)
  weft_test_uses_cuda(studio_run_test)
endif()

set_tests_properties(studio_editing_test studio_drawing_test studio_pipeline_test studio_run_test
  studio_cluster_runs_test studio_sharding_test PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen)

weft_test(studio_finish_test LIBRARIES studio_driver)
set_property(TEST studio_finish_test APPEND PROPERTY ENVIRONMENT QT_QPA_PLATFORM=offscreen)

weft_test(studio_files_test LIBRARIES studio_driver)
target_compile_definitions(studio_files_test PRIVATE WEFT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
set_property(TEST studio_files_test APPEND PROPERTY ENVIRONMENT QT_QPA_PLATFORM=offscreen)

weft_test(studio_jobs_test LIBRARIES studio_driver)
add_dependencies(studio_jobs_test weft weft-rank)
set_property(TEST studio_jobs_test APPEND PROPERTY ENVIRONMENT QT_QPA_PLATFORM=offscreen)
add_subdirectory(pictures)

# Run by hand: it takes a minute or two.
add_executable(long_run_bench long_run_bench.cpp)
target_link_libraries(long_run_bench PRIVATE studio_driver)
add_dependencies(long_run_bench weft weft-rank)
