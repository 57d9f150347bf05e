latent_test(patterns SOURCES patterns.c LIBRARIES latent_objects)
