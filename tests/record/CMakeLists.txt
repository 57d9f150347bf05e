# It lies beside the command, to find the library as that does.
add_executable(record-levels EXCLUDE_FROM_ALL levels.c)
target_link_libraries(record-levels PRIVATE latent_cli)
set_target_properties(record-levels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tests-record record-levels)
