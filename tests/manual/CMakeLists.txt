add_test(NAME manual_test
  COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py $<TARGET_FILE_DIR:weft>)
