foreach(source key.c call.c tracepoint.c cxx.cc)
	get_filename_component(name ${source} NAME_WE)
	latent_test(${name} SOURCES ${source} LIBRARIES latent_shared)
	latent_test(${name}-fallback SOURCES ${source} LIBRARIES latent_static OPTIONS -DLATENT_FALLBACK)
endforeach()

if(NOT LATENT_FALLBACK)
	latent_test(refusal SOURCES refusal.c LIBRARIES latent_shared)
endif()
