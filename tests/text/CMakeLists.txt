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

if(CMAKE_CROSSCOMPILING_EMULATOR)
	foreach(name breakpoint internal stress)
		latent_test(${name}-emulated SOURCES ${name}.c emulated.c LIBRARIES latent_objects
			OPTIONS -DEMULATED -Wno-conversion -Wno-sign-conversion)
		target_link_options(test-text-${name}-emulated PRIVATE LINKER:--wrap=thread_may_block)
	endforeach()
endif()
