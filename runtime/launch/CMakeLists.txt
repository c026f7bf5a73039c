# Starts and watches runs. It has no MPI in it, so the studio and the command line need none.
add_library(weft_launch STATIC)
weft_sources(weft_launch)
target_link_libraries(weft_launch PUBLIC weft_core weft_gpu weft_inference weft_lab PRIVATE weft_data)
file(GLOB manual_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
weft_embed(weft_launch manualFiles ${PROJECT_SOURCE_DIR}/README.md ${manual_pages})
weft_unite(weft_launch)
