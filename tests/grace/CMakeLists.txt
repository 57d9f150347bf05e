latent_test(sections SOURCES sections.c LIBRARIES latent_objects)
