add_test(NAME install_test
  COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/install_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(install_test PROPERTIES ENVIRONMENT CMAKE=${CMAKE_COMMAND})
