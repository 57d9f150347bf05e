# liblatent, shared and static, from one set of objects.

latent_sources(library_sources common abi src)
if(LATENT_ARCH STREQUAL generic)
	file(GLOB patching src/site/* src/edge/* src/hook/* src/record/* src/key/sites.c
		src/call/sites.c src/call/trampolines.c src/text/space.c)
	list(REMOVE_ITEM library_sources ${patching})
else()
	# A program that records itself writes its own snapshots.
	latent_sources(snapshot_sources trace/layout trace/write trace/nest trace/drain trace/pipeline)
	list(FILTER snapshot_sources EXCLUDE REGEX "/shard\\.c$")
	list(APPEND library_sources ${snapshot_sources})
endif()
# A port can begin without hooks.
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/arch/${LATENT_ARCH}/hook.c)
	list(FILTER library_sources EXCLUDE REGEX "/src/(hook/|record/(own|snapshot))")
	list(APPEND library_sources ${PROJECT_SOURCE_DIR}/src/arch/generic/hook.c
		${PROJECT_SOURCE_DIR}/src/arch/generic/record.c)
endif()
# Only x86-64 has retpolines to win time back from.
if(LATENT_ARCH STREQUAL x86_64)
	list(FILTER library_sources EXCLUDE REGEX "/src/promote/unsupported\\.c$")
else()
	list(FILTER library_sources EXCLUDE REGEX "/src/promote/[a-z]+\\.c$")
	list(APPEND library_sources ${PROJECT_SOURCE_DIR}/src/promote/unsupported.c)
endif()
set(interpose_sources ${library_sources})
list(FILTER interpose_sources INCLUDE REGEX "/src/interpose/")
list(REMOVE_ITEM library_sources ${interpose_sources})
add_library(latent_objects OBJECT ${library_sources})
target_link_libraries(latent_objects PUBLIC latent_source)
# The headers in generic/ stand in for those that a CPU does not have.
target_include_directories(latent_objects PUBLIC
	${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/arch/${LATENT_ARCH}
	${PROJECT_SOURCE_DIR}/src/arch/generic)
set_target_properties(latent_objects PROPERTIES
	POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# The runtime runs between a caller and its callee. There it may touch no vector register, and call
# nothing that the program could have replaced: neither memcpy nor __tls_get_addr.
target_compile_options(latent_objects PRIVATE
	-ftls-model=initial-exec -fno-builtin -fno-stack-protector -U_FORTIFY_SOURCE
	-fasynchronous-unwind-tables
	$<$<STREQUAL:${LATENT_ARCH},aarch64>:-mbranch-protection=standard -ffixed-x18>
	$<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>
	$<$<NOT:$<STREQUAL:${LATENT_ARCH},generic>>:-mgeneral-regs-only>)

# Nor may it be traced, checked or left as bitcode, whatever flags a parent project has.
target_compile_options(latent_objects PRIVATE -fno-lto -fno-sanitize=all
	$<$<NOT:$<STREQUAL:${LATENT_ARCH},generic>>:-fpatchable-function-entry=0>)

add_library(latent_shared SHARED $<TARGET_OBJECTS:latent_objects>)
set_target_properties(latent_shared PROPERTIES OUTPUT_NAME latent
	VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Patched code jumps into the library, so it is never unloaded.
target_link_options(latent_shared PRIVATE LINKER:-z,now,-z,nodelete,-z,noexecstack,-z,defs)
# Before glibc 2.34, threads are in a library of their own.
target_link_options(latent_shared PRIVATE -pthread)
set(version_script ${PROJECT_SOURCE_DIR}/src/runtime/liblatent.map)
target_link_options(latent_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(latent_shared PROPERTIES LINK_DEPENDS ${version_script})
# Its entry point is for the loader that attaching puts into a process: see abi/loader.h.
target_link_options(latent_shared PRIVATE LINKER:--entry=atfork_deferred)
# src/edge/unwinder.c says why it carries libgcc's unwinder.
target_link_options(latent_shared PRIVATE -static-libgcc LINKER:-u,_Unwind_Resume)

# The large space for stubs and thunks, in the two forms that src/text/space.h describes.
function(latent_large_space name)
	add_library(${name} OBJECT ${PROJECT_SOURCE_DIR}/src/arch/${LATENT_ARCH}/space.S)
	target_compile_definitions(${name} PRIVATE SPACE_LARGE ${ARGN})
	target_include_directories(${name} PRIVATE
		$<TARGET_PROPERTY:latent_objects,INCLUDE_DIRECTORIES>)
endfunction()

# A runtime that the command loads. It has the library's soname, so the loader brings no second copy.
# The space starts far enough behind the rest to get a read-only segment; the gap takes address space.
function(latent_loaded_runtime name file)
	add_library(${name} MODULE ${ARGN} $<TARGET_OBJECTS:latent_objects>
		$<TARGET_OBJECTS:latent_space_apart>)
	set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
		LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/latent LINKER_LANGUAGE C
		C_VISIBILITY_PRESET hidden LINK_DEPENDS ${version_script})
	set(optimised $<OR:$<CONFIG:RelWithDebInfo>,$<CONFIG:Release>,$<CONFIG:MinSizeRel>>)
	set(near $<IF:$<STREQUAL:${LATENT_ARCH},x86_64>,0x100000,0x180000>)
	target_link_options(${name} PRIVATE ${runtime_link_options} LINKER:-soname,${soname}
		LINKER:--section-start=.latent_space=$<IF:${optimised},${near},0x200000>)
endfunction()

if(NOT LATENT_ARCH STREQUAL generic)
	set(soname liblatent.so.${PROJECT_VERSION_MAJOR})
	get_target_property(runtime_link_options latent_shared LINK_OPTIONS)
	latent_large_space(latent_space_in_bss)
	latent_large_space(latent_space_apart SPACE_APART)

	# A member of its own, which only `-u latent_large_space` brings into a program.
	set(space_member ${PROJECT_BINARY_DIR}/liblatent-space.o)
	add_custom_command(OUTPUT ${space_member}
		COMMAND ${CMAKE_OBJCOPY} --localize-symbol=large_personality
			$<TARGET_OBJECTS:latent_space_in_bss> ${space_member}
		DEPENDS latent_space_in_bss $<TARGET_OBJECTS:latent_space_in_bss> VERBATIM)

	add_library(latent_space MODULE $<TARGET_OBJECTS:latent_space_apart>)
	set_target_properties(latent_space PROPERTIES PREFIX "" OUTPUT_NAME ${soname} SUFFIX .space
		LINKER_LANGUAGE C)
	target_link_options(latent_space PRIVATE -nostdlib -fno-sanitize=all
		LINKER:-soname,${soname}.space,--eh-frame-hdr,-z,nodelete,-z,noexecstack
		LINKER:--section-start=.latent_space=$<IF:$<STREQUAL:${LATENT_ARCH},x86_64>,0x8000,0x40000>)
	target_link_options(latent_shared PRIVATE LINKER:--auxiliary=${soname}.space)
	set_target_properties(latent_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
	add_dependencies(latent_shared latent_space)

	latent_loaded_runtime(latent_attached liblatent.so.attach)
	# With stand-ins for some of libc, which no program should link against.
	latent_loaded_runtime(latent_preload preload.so ${interpose_sources})
	target_link_libraries(latent_preload PRIVATE latent_source)
	target_include_directories(latent_preload PRIVATE
		$<TARGET_PROPERTY:latent_objects,INCLUDE_DIRECTORIES>)
	target_compile_options(latent_preload PRIVATE
		$<TARGET_PROPERTY:latent_objects,COMPILE_OPTIONS> -fno-delete-null-pointer-checks)
endif()

# The archive holds one object whose internal names are local, so they cannot clash with a program's.
set(library_object ${PROJECT_BINARY_DIR}/liblatent.o)
add_custom_command(OUTPUT ${library_object}
	COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${library_object} $<TARGET_OBJECTS:latent_objects>
	COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${library_object}
	DEPENDS latent_objects $<TARGET_OBJECTS:latent_objects>
	COMMAND_EXPAND_LISTS VERBATIM)
add_library(latent_static STATIC ${library_object} ${space_member})
set_target_properties(latent_static PROPERTIES OUTPUT_NAME latent LINKER_LANGUAGE C)

foreach(target latent_shared latent_static)
	target_include_directories(${target} INTERFACE
		$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
	target_compile_definitions(${target} INTERFACE $<$<BOOL:${LATENT_FALLBACK}>:LATENT_FALLBACK>)
endforeach()

# Plugins announce themselves through this symbol, so an executable has to export it.
target_link_options(latent_static INTERFACE -pthread LINKER:--export-dynamic-symbol=__gmon_start__)
