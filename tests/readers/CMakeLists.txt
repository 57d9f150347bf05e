add_executable(script-trace EXCLUDE_FROM_ALL script_trace.c)
target_link_libraries(script-trace PRIVATE latent_cli)
target_include_directories(script-trace PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
add_dependencies(tests-readers script-trace)
