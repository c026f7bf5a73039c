add_library(weft_search STATIC)
weft_sources(weft_search EXCEPT trial_runs.cpp)
target_link_libraries(weft_search PUBLIC weft_core)
weft_unite(weft_search)

# Apart, since it starts real ranks.
add_library(weft_search_trials STATIC trial_runs.cpp)
target_link_libraries(weft_search_trials PUBLIC weft_search PRIVATE weft_launch)
