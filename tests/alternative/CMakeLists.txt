latent_test(features SOURCES arch/${LATENT_ARCH}/features.c LIBRARIES latent_shared)
