set(in_ranks evaluator.cpp generator.cpp inference_rank.cpp validator.cpp)
target_sources(weft-rank PRIVATE ${in_ranks})
target_link_libraries(weft-rank PRIVATE weft_inference)

# What needs no MPI, and so serves the launcher and the ranks alike.
add_library(weft_inference STATIC)
weft_sources(weft_inference EXCEPT ${in_ranks})
target_link_libraries(weft_inference PUBLIC weft_core weft_data)
weft_unite(weft_inference)
