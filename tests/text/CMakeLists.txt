# These run machine code of their own making, from arch/<cpu>/sites.h.
if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/arch/${LATENT_ARCH})
	return()
endif()
include_directories(arch/${LATENT_ARCH})

foreach(name batch breakpoint failure hardened stress)
	latent_test(${name} SOURCES ${name}.c LIBRARIES latent_shared)
endforeach()
latent_test(internal SOURCES internal.c LIBRARIES latent_objects)
latent_test(insn SOURCES arch/${LATENT_ARCH}/insn.c LIBRARIES latent_objects)
