if(LATENT_ARCH STREQUAL x86_64 AND NOT LATENT_FALLBACK)
	latent_test(unseen SOURCES unseen.c LIBRARIES latent_shared)
endif()
