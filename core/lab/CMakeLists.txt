add_library(weft_lab STATIC)
weft_sources(weft_lab EXCEPT automatic.cpp)
# GCC vectorises the reference's loops only at this level.
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(weft_lab PUBLIC weft_core)

# Apart, so that the ranks need not load CBC.
add_library(weft_lab_automatic STATIC automatic.cpp)
target_link_libraries(weft_lab_automatic PUBLIC weft_lab PRIVATE weft_autoshard)
weft_unite(weft_lab)
