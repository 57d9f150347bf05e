# The latent command. All but main() is an archive, which unit tests and fuzzers link too.

latent_sources(cli_sources common abi heap trace cli)
# The command builds for and reads files of every CPU, not only its own.
file(GLOB cli_targets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/toolchain/arch/*/*.c
	${PROJECT_SOURCE_DIR}/cli/symbols/arch/*/*.c ${PROJECT_SOURCE_DIR}/common/arch/*/*.c)
list(APPEND cli_sources ${cli_targets})
list(REMOVE_DUPLICATES cli_sources)
list(FILTER cli_sources EXCLUDE REGEX "/cli/(main|toolchain/as_main)\\.c$")
add_library(latent_cli STATIC ${cli_sources} ${PROJECT_SOURCE_DIR}/common/macros.h)
set_target_properties(latent_cli PROPERTIES LINKER_LANGUAGE C)
target_compile_definitions(latent_cli PUBLIC LATENT_VERSION="${PROJECT_VERSION}")
target_include_directories(latent_cli PUBLIC ${PROJECT_SOURCE_DIR}/cli/attach/arch/${LATENT_ARCH})
# Packing neighbouring stores into vectors only lengthens the loops that write and read calls.
target_compile_options(latent_cli PRIVATE -fno-tree-slp-vectorize)
find_package(Threads REQUIRED)
target_link_libraries(latent_cli PUBLIC latent_source Threads::Threads m ${CMAKE_DL_LIBS})

# Each cli/cmd/NAME.c defines cmd_NAME.
set(cli_generated ${PROJECT_BINARY_DIR}/generated)
set(cli_commands ${cli_sources})
list(FILTER cli_commands INCLUDE REGEX "/cli/cmd/[^/]*\\.c$")
list(TRANSFORM cli_commands REPLACE "^.*/([^/]*)\\.c$" "COMMAND(\\1)\n")
string(JOIN "" cli_commands ${cli_commands})
file(CONFIGURE OUTPUT ${cli_generated}/commands.inc CONTENT "${cli_commands}")
target_include_directories(latent_cli PRIVATE ${cli_generated})

# The page of `latent view`, and the script of `latent completion`.
file(GLOB cli_assets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/views/html/page/*
	${PROJECT_SOURCE_DIR}/cli/views/manual/*.bash)
foreach(asset IN LISTS cli_assets)
	get_filename_component(name ${asset} NAME)
	add_custom_command(OUTPUT ${cli_generated}/${name}.inc DEPENDS ${asset} VERBATIM
		COMMAND ${CMAKE_COMMAND} -DINPUT=${asset} -DOUTPUT=${cli_generated}/${name}.inc
			-P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
	target_sources(latent_cli PRIVATE ${cli_generated}/${name}.inc)
	if(name MATCHES "^(.*)\\.js$")
		string(APPEND cli_modules "{ \"${CMAKE_MATCH_1}\", (const unsigned char[]){\n"
			"#include \"${name}.inc\"\n0 } },\n")
	endif()
endforeach()
file(CONFIGURE OUTPUT ${cli_generated}/modules.inc CONTENT "${cli_modules}")

include(${PROJECT_SOURCE_DIR}/cmake/loader.cmake)

foreach(name dw elf iberty ncursesw tinfo z zstd Zydis)
	find_library(LATENT_LIB_${name} ${name})
	if(NOT LATENT_LIB_${name})
		message(FATAL_ERROR "The latent command needs lib${name} and its headers. "
			"Run `make deps`, or pass -DLATENT_CLI=OFF to build the library alone.")
	endif()
	target_link_libraries(latent_cli PUBLIC ${LATENT_LIB_${name}})
endforeach()

# `latent metrics --listen` loads libmicrohttpd when it needs it.
find_path(LATENT_MICROHTTPD_FOLDER microhttpd.h REQUIRED)
target_include_directories(latent_cli SYSTEM PRIVATE ${LATENT_MICROHTTPD_FOLDER})

# Debian gives libiberty's headers a folder, and Red Hat does not. Some have names such as sha1.h.
find_path(LATENT_DEMANGLE_FOLDER demangle.h PATH_SUFFIXES libiberty REQUIRED)
target_compile_options(latent_cli PRIVATE -idirafter${LATENT_DEMANGLE_FOLDER})

add_executable(latent_command ${PROJECT_SOURCE_DIR}/cli/main.c)
set_target_properties(latent_command PROPERTIES OUTPUT_NAME latent)
target_link_libraries(latent_command PRIVATE latent_cli)

# `latent cc` finds these two beside the command, as it does when installed.
add_executable(latent_as ${PROJECT_SOURCE_DIR}/cli/toolchain/as_main.c)
set_target_properties(latent_as PROPERTIES OUTPUT_NAME as
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/latent)
target_link_libraries(latent_as PRIVATE latent_cli)
target_link_options(latent_as PRIVATE LINKER:--as-needed)
add_dependencies(latent_command latent_as)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
