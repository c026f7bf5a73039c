find_package(CURL REQUIRED)

add_library(weft_hub STATIC)
weft_sources(weft_hub)
target_link_libraries(weft_hub PUBLIC weft_core PRIVATE CURL::libcurl)
weft_unite(weft_hub)
