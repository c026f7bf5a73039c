add_library(weft_analysis STATIC)
weft_sources(weft_analysis)
target_link_libraries(weft_analysis PUBLIC weft_core)
weft_unite(weft_analysis)
