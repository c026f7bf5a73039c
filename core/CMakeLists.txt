add_library(weft_core INTERFACE)
target_include_directories(weft_core INTERFACE ${PROJECT_SOURCE_DIR})
