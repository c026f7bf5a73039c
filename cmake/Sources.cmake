# weft_sources(<target> [<folder>...] [EXTENSION <extension>] [EXCEPT <file or folder>...])
#
# gives a target the sources under those folders, by default this one, so that a new file needs no
# line here.

function(weft_sources target)
  cmake_parse_arguments(OWN "" "EXTENSION" "EXCEPT" ${ARGN})
  set(folders ${OWN_UNPARSED_ARGUMENTS})
  if(NOT folders)
    set(folders .)
  endif()
  if(NOT OWN_EXTENSION)
    set(OWN_EXTENSION cpp)
  endif()
  list(TRANSFORM folders APPEND "/*.${OWN_EXTENSION}" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  foreach(path IN LISTS OWN_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${path}(/|$)")
  endforeach()
  target_sources(${target} PRIVATE ${sources})
endfunction()
