latent_test(patterns SOURCES patterns.c LIBRARIES latent_objects)
latent_test(repeats SOURCES repeats.c repeats.S LIBRARIES latent_cli)
