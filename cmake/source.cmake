# What the library and the command share: how sources are found and compiled.

# -DLATENT_ARCH=generic builds, on any CPU, what is built where no code can be patched.
if(LATENT_ARCH)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
	set(LATENT_ARCH x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
	set(LATENT_ARCH aarch64)
else()
	set(LATENT_ARCH generic)
endif()
if(LATENT_ARCH STREQUAL generic)
	message(STATUS "No code is patched on this CPU: building keys, calls and tracepoints in "
		"plain C, without hooks or the latent command")
	set(LATENT_FALLBACK ON)
	set(LATENT_CLI OFF)
endif()

# Sets `out` to the sources under each folder, leaving out those for other CPUs.
function(latent_sources out)
	set(found)
	foreach(folder IN LISTS ARGN)
		file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
			${PROJECT_SOURCE_DIR}/${folder}/*.c ${PROJECT_SOURCE_DIR}/${folder}/*.S)
		foreach(file IN LISTS files)
			if(NOT file MATCHES "/arch/" OR file MATCHES "/arch/${LATENT_ARCH}/")
				list(APPEND found ${PROJECT_SOURCE_DIR}/${file})
			endif()
		endforeach()
	endforeach()
	set(${out} ${found} PARENT_SCOPE)
endfunction()

add_library(latent_source INTERFACE)
target_compile_definitions(latent_source INTERFACE _GNU_SOURCE)
target_include_directories(latent_source INTERFACE
	${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(latent_source INTERFACE -Wall -Wextra -Wconversion
	$<$<BOOL:${LATENT_WERROR}>:-Werror>)
