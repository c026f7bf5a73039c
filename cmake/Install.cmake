# What `cmake --install` lays out, in the components runtime, studio and cuda.
#
# Weft's programs look for each other beside the real file of the running one. So they all go to
# libexec/weft, as they lie in the build's bin/, and the prefix's bin/ gets relative links: an
# installation works wherever it is put or moved.

include(GNUInstallDirs)
set(programs_dir ${CMAKE_INSTALL_LIBEXECDIR}/weft)
set(data_dir ${CMAKE_INSTALL_DATADIR}/weft)
set(share ${CMAKE_INSTALL_DATAROOTDIR})
set(licences ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/licences)

function(weft_install_programs component)
  # They keep to the libraries that they were linked with, such as a site's own MPI or CUDA.
  # Without the first property, CMake pads the built programs' search path with the current folder.
  set_target_properties(${ARGN} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${ARGN} DESTINATION ${programs_dir} COMPONENT ${component})
endfunction()

# A relative link in `folder` to the installed `path`, under the same name.
function(weft_install_link component path folder)
  cmake_path(GET path FILENAME name)
  cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${from})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links/${folder})
  file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/links/${folder}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/links/${folder}/${name}
    DESTINATION ${folder} COMPONENT ${component})
endfunction()

# Puts a program on the PATH, with its completion.
function(weft_install_command component name)
  weft_install_link(${component} ${programs_dir}/${name} ${CMAKE_INSTALL_BINDIR})
  set(script packaging/completion/${name})
  install(FILES ${script}.bash RENAME ${name}
    DESTINATION ${share}/bash-completion/completions COMPONENT ${component})
  install(FILES ${script}.zsh RENAME _${name}
    DESTINATION ${share}/zsh/site-functions COMPONENT ${component})
  install(FILES ${script}.fish
    DESTINATION ${share}/fish/vendor_completions.d COMPONENT ${component})
endfunction()

# The licence of a library that is compiled into the programs, so that no dependency leads to it.
function(weft_carry_licence component name pattern)
  file(GLOB found ${pattern})
  if(found)
    list(GET found 0 file)
    configure_file(${file} ${licences}/${name} COPYONLY)
    install(FILES ${licences}/${name} DESTINATION ${programs_dir}/licences COMPONENT ${component})
  endif()
endfunction()

weft_install_programs(runtime weft weft-rank weft-selftest)
weft_install_command(runtime weft)
foreach(package libcli11-dev libfmt-dev libhwy-dev nlohmann-json3-dev rapidjson-dev)
  weft_carry_licence(runtime ${package} /usr/share/doc/${package}/copyright)
endforeach()

add_custom_command(OUTPUT man/weft.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf man
  COMMAND weft man-pages man
  DEPENDS weft
  VERBATIM)
add_custom_target(man_pages ALL DEPENDS man/weft.1)
install(DIRECTORY ${PROJECT_BINARY_DIR}/man/
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT runtime)

# share/weft has the checkout's layout, so the manual's links hold and pack-bundle finds its parts.
install(FILES README.md DESTINATION ${data_dir} COMPONENT runtime)
install(DIRECTORY docs DESTINATION ${data_dir} COMPONENT runtime)
install(DIRECTORY resources/examples DESTINATION ${data_dir}/resources COMPONENT runtime)
install(PROGRAMS packaging/pack-bundle DESTINATION ${data_dir}/packaging COMPONENT runtime)
install(PROGRAMS packaging/bundled/weft DESTINATION ${data_dir}/packaging/bundled COMPONENT runtime)
install(DIRECTORY packaging/bundled/benchmark
  DESTINATION ${data_dir}/packaging/bundled COMPONENT runtime PATTERN __pycache__ EXCLUDE)
foreach(part README.md docs resources/examples)
  weft_install_link(runtime ${data_dir}/${part} ${share}/doc/weft)
endforeach()
weft_install_link(runtime ${data_dir}/packaging/pack-bundle ${programs_dir})
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/packaging/pack-bundle
  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pack-bundle SYMBOLIC)

if(WEFT_STUDIO)
  weft_install_programs(studio weft-studio)
  weft_install_command(studio weft-studio)
  install(FILES packaging/desktop/weft-studio.1
    DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT studio)
  install(FILES packaging/desktop/weft-studio.desktop
    DESTINATION ${share}/applications COMPONENT studio)
  install(FILES packaging/desktop/weft.xml DESTINATION ${share}/mime/packages COMPONENT studio)
  install(FILES resources/icons/weft.svg
    DESTINATION ${share}/icons/hicolor/scalable/apps COMPONENT studio)
endif()

if(WEFT_HAS_CUDA)
  weft_install_programs(cuda weft-cuda)
  weft_carry_licence(cuda cudnn-frontend
    ${CUDNN_FRONTEND_INCLUDE_DIR}/../*cudnn_frontend*.dist-info/licenses/LICENSE*)
endif()
