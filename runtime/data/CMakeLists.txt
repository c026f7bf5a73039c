find_package(PkgConfig REQUIRED)
pkg_check_modules(DataLibraries REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8 libutf8proc libxxhash zlib)

add_library(weft_data STATIC)
weft_sources(weft_data)
target_link_libraries(weft_data PUBLIC weft_core PRIVATE PkgConfig::DataLibraries Threads::Threads)
weft_unite(weft_data)
