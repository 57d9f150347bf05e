latent_test(units SOURCES units.c LIBRARIES latent_cli)
latent_test(options SOURCES options.c LIBRARIES latent_cli)
latent_test(text SOURCES text.c LIBRARIES latent_cli)
latent_test(progress SOURCES progress.c LIBRARIES latent_cli)
