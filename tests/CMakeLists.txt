find_package(Qt6 REQUIRED COMPONENTS Test)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# The launcher looks for Weft's programs beside the one that is running.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(program weft weft-rank libweft-cuda.so)
  file(CREATE_LINK ../../bin/${program} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program} SYMBOLIC)
endforeach()

if(CCACHE)
  # What ccache asks for to cache a precompiled header and its users.
  list(INSERT CMAKE_CXX_COMPILER_LAUNCHER -1 CCACHE_SLOPPINESS=pch_defines,time_macros)
endif()

# Without the macros for QFINDTESTDATA, which differ by folder and so spoil a precompiled header.
set_property(TARGET Qt6::Test PROPERTY INTERFACE_COMPILE_DEFINITIONS QT_TESTLIB_LIB)

# A precompiled header serves only programs with its own flags, so an empty program holds it.
function(weft_precompile_for_suites name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "int main() {}\n")
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_compile_options(${name} PRIVATE -O0
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  target_link_libraries(${name} PRIVATE weft_core Qt6::Test ${ARGN})
  target_precompile_headers(${name} PRIVATE support/precompiled.h)
endfunction()

weft_precompile_for_suites(headless_headers)
if(WEFT_STUDIO)
  weft_precompile_for_suites(studio_headers weft_studio)
endif()

# weft_test(<name> [SOURCES <file>...] [LIBRARIES <target>...]) builds <name>.cpp, a Qt Test suite.
function(weft_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${name}.cpp ${TEST_SOURCES})
  set_target_properties(${name} PROPERTIES AUTOMOC ON)
  weft_unoptimised(${name})
  target_link_libraries(${name} PRIVATE Qt6::Test ${TEST_LIBRARIES})
  if(TEST_LIBRARIES MATCHES "studio")
    target_precompile_headers(${name} REUSE_FROM studio_headers)
  else()
    target_precompile_headers(${name} REUSE_FROM headless_headers)
  endif()
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}_autogen/mocs_compilation.cpp
    PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  add_test(NAME ${name} COMMAND ${name})
  # Its runs stay out of the user's own list.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT XDG_STATE_HOME=${CMAKE_CURRENT_BINARY_DIR}/state)
  # For the double of cuBLASLt, of which many ranks may share the cores.
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT OPENBLAS_NUM_THREADS=1)
endfunction()

# weft_probe(<name>) builds <name>.cpp, which tests preload into real ranks.
function(weft_probe name)
  add_library(${name} MODULE ${name}.cpp)
  target_link_libraries(${name} PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
  # It is loaded into mpirun too, which has no sanitizer's runtime.
  foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_property(options TARGET ${name} PROPERTY ${property})
    list(FILTER options EXCLUDE REGEX sanitize)
    set_property(TARGET ${name} PROPERTY ${property} ${options})
  endforeach()
endfunction()

add_subdirectory(support)
if(WEFT_HAS_CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(core)
add_subdirectory(runtime)
add_subdirectory(cli)
add_subdirectory(lab)
add_subdirectory(bundle)
add_subdirectory(bench)
if(WEFT_STUDIO)
  add_subdirectory(studio)
endif()
add_subdirectory(calibration)
add_subdirectory(interchange)
add_subdirectory(search)
add_subdirectory(accuracy)
add_subdirectory(data)
add_subdirectory(checkpoint)
add_subdirectory(inference)
add_subdirectory(preference)
add_subdirectory(training)
add_subdirectory(weights)
add_subdirectory(remote)
add_subdirectory(analysis)
add_subdirectory(traces)
add_subdirectory(readers)
add_subdirectory(manual)
add_subdirectory(install)
if(WEFT_STUDIO)
  add_subdirectory(timeline)
  add_subdirectory(charts)
endif()
