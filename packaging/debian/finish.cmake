# CPack runs this on the staged files, to add what Debian's policy asks of a package.

function(compress)
  execute_process(COMMAND gzip --best --no-name ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(write_copyright file)
  file(READ ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copyright text)
  file(GLOB licences ${CPACK_WEFT_LICENCES}/*)
  foreach(licence IN LISTS licences)
    cmake_path(GET licence FILENAME library)
    file(READ ${licence} terms)
    string(APPEND text "\n== ${library} ==\n\n${terms}")
  endforeach()
  file(WRITE ${file} "${text}")
endfunction()

function(write_changelog file package)
  string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/changelog.in ${file} NO_SOURCE_PERMISSIONS)
  compress(${file})
endfunction()

foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  string(TOUPPER ${component} key)
  set(package ${CPACK_DEBIAN_${key}_PACKAGE_NAME})
  set(share ${CPACK_TEMPORARY_DIRECTORY}/${component}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

  write_copyright(${share}/doc/${package}/copyright)
  write_changelog(${share}/doc/${package}/changelog ${package})
  if(NOT component STREQUAL studio)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides
      ${share}/lintian/overrides/${package} COPYONLY NO_SOURCE_PERMISSIONS)
  endif()
  if(EXISTS ${share}/man)
    compress(--recursive ${share}/man)
  endif()
  # Debian's zsh reads site-functions only under /usr/local.
  if(EXISTS ${share}/zsh)
    file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  endif()
endforeach()
