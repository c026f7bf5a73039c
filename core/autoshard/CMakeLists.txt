# A library of its own, so that the ranks need not load CBC.
find_package(PkgConfig REQUIRED)
pkg_check_modules(Cbc REQUIRED IMPORTED_TARGET GLOBAL cbc)

add_library(weft_autoshard STATIC)
weft_sources(weft_autoshard)
target_link_libraries(weft_autoshard PUBLIC weft_core PRIVATE PkgConfig::Cbc)
weft_unite(weft_autoshard)
