weft_test(cli_test LIBRARIES weft_test_support)
add_dependencies(cli_test weft)
