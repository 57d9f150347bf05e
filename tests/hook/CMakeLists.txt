# These are plain builds, without `latent cc`; test_programs.py has the others.
if(NOT LATENT_ARCH STREQUAL generic)
	set(sites -O2 -fpatchable-function-entry=5)
	latent_test(select SOURCES select.c LIBRARIES latent_static OPTIONS ${sites})
	latent_test(frame SOURCES frame.c LIBRARIES latent_shared ${CMAKE_DL_LIBS} OPTIONS ${sites})
	latent_test(stress SOURCES stress.c LIBRARIES latent_shared OPTIONS ${sites})
	latent_test(registers SOURCES arch/${LATENT_ARCH}/registers.c LIBRARIES latent_shared)
endif()
