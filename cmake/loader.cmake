# The loader that attaching copies into a process: flat code that runs at any address. No flag of
# a parent project's may reach it, so the compiler is called directly.

latent_sources(loader_sources loader)
set(loader_script ${PROJECT_SOURCE_DIR}/loader/loader.lds)
set(loader_image ${cli_generated}/loader)
file(GLOB loader_headers ${PROJECT_SOURCE_DIR}/loader/*.h ${PROJECT_SOURCE_DIR}/abi/*.h)
list(APPEND loader_sources ${PROJECT_SOURCE_DIR}/abi/arch/${LATENT_ARCH}/borrow.S)

# libgcc's helpers for atomic operations would need libc.
include(CheckCCompilerFlag)
if(LATENT_ARCH STREQUAL aarch64)
	check_c_compiler_flag(-mno-outline-atomics LATENT_HAS_OUTLINE_ATOMICS)
endif()

add_custom_command(OUTPUT ${loader_image}.inc
	COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -Os -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}
		$<$<BOOL:${CMAKE_SYSROOT}>:--sysroot=${CMAKE_SYSROOT}>
		-Wall -Wextra -Wconversion $<$<BOOL:${LATENT_WERROR}>:-Werror>
		-fPIE -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE -mgeneral-regs-only
		$<$<BOOL:${LATENT_HAS_OUTLINE_ATOMICS}>:-mno-outline-atomics>
		$<$<STREQUAL:${LATENT_ARCH},aarch64>:-ffixed-x18>
		-nostdlib -static -Wl,--build-id=none -T ${loader_script} ${loader_sources}
		-o ${loader_image}.elf
	COMMAND ${CMAKE_OBJCOPY} -O binary -j .text ${loader_image}.elf ${loader_image}.bin
	COMMAND ${CMAKE_COMMAND} -DINPUT=${loader_image}.bin -DOUTPUT=${loader_image}.inc
		-P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
	DEPENDS ${loader_sources} ${loader_headers} ${loader_script}
	COMMAND_EXPAND_LISTS VERBATIM)
target_sources(latent_cli PRIVATE ${loader_image}.inc)
