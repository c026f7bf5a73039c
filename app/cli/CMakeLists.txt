find_package(CLI11 2 REQUIRED)

add_executable(weft)
weft_sources(weft)
weft_unoptimised(weft)
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft PRIVATE weft_analysis weft_autoshard weft_data weft_hub weft_interchange
  weft_lab_automatic weft_launch weft_profile weft_remote weft_report weft_search_trials CLI11::CLI11)
add_dependencies(weft weft-rank weft-selftest)
weft_unite(weft)
