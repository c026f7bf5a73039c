weft_test(link_use_test LIBRARIES weft_test_support)
find_package(Qt6 6.4 REQUIRED COMPONENTS Svg)
weft_test(line_chart_test LIBRARIES studio_driver Qt6::Svg)
weft_test(studio_charts_test LIBRARIES studio_driver)
set_property(TEST line_chart_test studio_charts_test APPEND PROPERTY ENVIRONMENT QT_QPA_PLATFORM=offscreen)

# Run by hand.
add_executable(chart_bench chart_bench.cpp)
target_link_libraries(chart_bench PRIVATE weft_studio)
