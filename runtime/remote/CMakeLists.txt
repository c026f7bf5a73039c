# Targets, and runs on them: through the user's ssh, or Slurm.
add_library(weft_remote STATIC)
weft_sources(weft_remote)
target_link_libraries(weft_remote PUBLIC weft_launch PRIVATE weft_data PkgConfig::DataLibraries)
target_compile_definitions(weft_remote PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
# It waits for the network, and is not worth the optimiser's time.
target_compile_options(weft_remote PRIVATE -O0)
weft_unite(weft_remote)
