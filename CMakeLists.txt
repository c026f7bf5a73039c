cmake_minimum_required(VERSION 3.22)
project(Weft VERSION 0.1.0 LANGUAGES C CXX)

option(WEFT_STUDIO "Build the desktop studio (needs Qt 6)" ON)
option(WEFT_TESTS "Build the tests (needs Qt 6)" ON)
option(WEFT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  # With a base folder, checkouts in different places share their results.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Designated initialisers leave members at their defaults on purpose.
set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees overlapping copies inside std::string that are not there (GCC bug 105329).
  list(APPEND warnings -Wno-restrict)
endif()
if(WEFT_WARNINGS_AS_ERRORS)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)

include(cmake/Cuda.cmake)
include(cmake/Embed.cmake)
include(cmake/Sources.cmake)
include(cmake/Unite.cmake)
find_package(Threads REQUIRED)

add_subdirectory(core)
add_subdirectory(runtime)
add_subdirectory(app/cli)
add_subdirectory(app/selftest)
if(WEFT_STUDIO)
  add_subdirectory(app/studio)
endif()
if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
