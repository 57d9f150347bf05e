latent_test(model SOURCES model.c LIBRARIES latent_cli)
latent_test(histogram SOURCES histogram.c LIBRARIES latent_cli)
latent_test(limits SOURCES limits.c LIBRARIES latent_cli)

add_executable(sample-trace EXCLUDE_FROM_ALL sample.c)
target_link_libraries(sample-trace PRIVATE latent_cli)
target_include_directories(sample-trace PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
add_dependencies(tests-trace sample-trace script-trace)
