add_executable(cases-tree EXCLUDE_FROM_ALL tree.c)
target_link_libraries(cases-tree PRIVATE latent_cli)
add_dependencies(tests-cases cases-tree)

latent_test(events SOURCES events.c LIBRARIES latent_cli)
latent_test(counter SOURCES counter.c LIBRARIES latent_cli)
