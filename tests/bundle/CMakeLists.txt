add_test(NAME bundle_test
  COMMAND ${SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/bundle_test.py $<TARGET_FILE_DIR:weft>)
# Sanitized programs are too large to bundle.
set_property(TEST bundle_test PROPERTY DISABLED $<BOOL:${WEFT_SANITIZE}>)
