# Builds of the command that check themselves. The library is left as it is: it runs inside other
# programs, where a sanitizer's runtime has no place.

option(LATENT_SANITIZE "Build the command with AddressSanitizer and UBSan" OFF)
option(LATENT_FUZZ "Build the fuzzers in tests/fuzz, with clang's libFuzzer" OFF)

if(LATENT_SANITIZE OR LATENT_FUZZ)
	set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
	target_compile_options(latent_cli PUBLIC ${sanitizers} -O1 -g1 -fno-omit-frame-pointer)
	target_link_options(latent_cli PUBLIC ${sanitizers})
endif()

if(LATENT_FUZZ)
	target_compile_options(latent_cli PUBLIC -fsanitize=fuzzer-no-link)
	# Checksums are waived, and the memory limit is one that a small input reaches quickly.
	target_compile_definitions(latent_cli PUBLIC
		FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION TRACE_MEMORY_LIMIT=0x2000000U)
	add_custom_target(fuzzers)
	file(GLOB fuzz_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fuzz/fuzz_*.c)
	foreach(source IN LISTS fuzz_sources)
		get_filename_component(name ${source} NAME_WE)
		add_executable(${name} EXCLUDE_FROM_ALL ${source})
		target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
		target_link_libraries(${name} PRIVATE latent_cli -fsanitize=fuzzer)
		add_dependencies(fuzzers ${name})
	endforeach()
	# It reads its own types.
	set_source_files_properties(${PROJECT_SOURCE_DIR}/tests/fuzz/fuzz_expression.c
		PROPERTIES COMPILE_OPTIONS -g2)
endif()
