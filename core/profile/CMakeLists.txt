find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
# Its SAX reader is quick, hands over numbers as text, and lets Kineto's stray bytes pass.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

add_library(weft_profile STATIC)
weft_sources(weft_profile)
target_include_directories(weft_profile SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(weft_profile PUBLIC weft_core PRIVATE ZLIB::ZLIB Threads::Threads)
weft_unite(weft_profile)
