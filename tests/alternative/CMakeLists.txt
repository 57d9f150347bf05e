if(LATENT_ARCH STREQUAL x86_64)
	latent_test(features SOURCES features.c LIBRARIES latent_shared)
endif()
