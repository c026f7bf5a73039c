# weft_unite(<target>...) compiles the files of each of a target's folders as one translation unit.
# Most of a small file's time goes to library headers, for the compiler and for clang-tidy alike.
# Private names must therefore differ within a folder.

option(WEFT_UNITY "Compile each folder as one unit; without it an edit rebuilds less" ON)

function(weft_unite)
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES
      UNITY_BUILD ${WEFT_UNITY}
      UNITY_BUILD_MODE GROUP
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    # GCC takes every included file for a header that other units might share.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      get_source_file_property(is_generated ${source} GENERATED)
      cmake_path(ABSOLUTE_PATH source)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      if(NOT is_generated)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
endfunction()

# weft_unite_kernels(<target>) does the same for .cu files, which CMake unites only from 3.31 on.
function(weft_unite_kernels target)
  if(NOT WEFT_UNITY)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  set(includes "")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    string(APPEND includes "#include \"${source}\" // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/Unity/${target}.cu)
  file(CONFIGURE OUTPUT ${unit} CONTENT "${includes}")
  set_property(TARGET ${target} PROPERTY SOURCES ${unit})
endfunction()
