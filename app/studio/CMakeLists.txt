find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Network Svg)

add_library(weft_studio STATIC)
weft_sources(weft_studio EXCEPT main.cpp)
# For moc, which would miss a header that has no source file.
weft_sources(weft_studio EXTENSION h)
set_target_properties(weft_studio PROPERTIES AUTOMOC ON)
# The core has members named `emit`.
target_compile_definitions(weft_studio PUBLIC QT_NO_KEYWORDS)
# The time goes to Qt and the core, so more optimisation here would only slow the build.
target_compile_options(weft_studio PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(weft_studio
  PUBLIC weft_autoshard weft_interchange weft_profile Qt6::Widgets
  PRIVATE weft_analysis weft_hub weft_lab_automatic weft_launch weft_report weft_search_trials Qt6::Svg)
# Only for the Unix socket over which ssh asks its questions.
target_link_libraries(weft_studio PRIVATE weft_remote Qt6::Network)

add_executable(weft-studio main.cpp)
target_link_libraries(weft-studio PRIVATE weft_studio)
target_compile_definitions(weft-studio PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
weft_unite(weft_studio)

qt_add_resources(weft_studio icons PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources
  FILES ${PROJECT_SOURCE_DIR}/resources/icons/weft.svg)

# The manual under Help, in its own folders so that its links hold. Its pictures change less often.
set(manual_root ${PROJECT_SOURCE_DIR})
file(GLOB manual_pages CONFIGURE_DEPENDS ${manual_root}/README.md ${manual_root}/docs/*.md)
file(GLOB manual_pictures CONFIGURE_DEPENDS ${manual_root}/docs/images/*.png)
foreach(part pages pictures)
  qt_add_resources(weft_studio manual_${part} PREFIX /manual BASE ${manual_root} FILES ${manual_${part}})
endforeach()
