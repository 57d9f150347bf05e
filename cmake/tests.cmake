# Every folder of tests/ is one area. Its test_*.py files are found by themselves, and its
# CMakeLists.txt, if it has one, adds C programs. `ctest -R '^AREA/'` runs an area. Its soak_*.py
# files are tests too, but only under `ctest -C soak`.

enable_language(CXX)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)
add_custom_target(tests)

function(latent_register_test name)
	add_test(NAME ${name} COMMAND ${ARGN})
	set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
		"LATENT_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

# latent_test(NAME SOURCES file... [LIBRARIES target...] [OPTIONS flag...])
# A program that exits 0 to pass and 77 to skip. The target `tests-AREA` builds it.
function(latent_test name)
	cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;OPTIONS")
	set(target test-${area}-${name})
	add_executable(${target} EXCLUDE_FROM_ALL ${arg_SOURCES})
	target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
	target_compile_options(${target} PRIVATE -Wall -Wextra ${arg_OPTIONS})
	target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support)
	target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} Threads::Threads)
	add_dependencies(tests-${area} ${target})
	latent_register_test(${area}/${name} ${target})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true ${PROJECT_SOURCE_DIR}/tests/*)
if(LATENT_ARCH STREQUAL generic)
	list(FILTER folders INCLUDE REGEX "/mechanisms$")
endif()
foreach(folder IN LISTS folders)
	get_filename_component(area ${folder} NAME)
	add_custom_target(tests-${area})
	add_dependencies(tests tests-${area})
	if(EXISTS ${folder}/CMakeLists.txt)
		add_subdirectory(${folder})
	endif()
	file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
	if(NOT LATENT_CLI)
		set(scripts) # they need the command
	endif()
	foreach(script IN LISTS scripts)
		string(REGEX REPLACE ".*/test_(.*)\\.py$" "\\1" name ${script})
		latent_register_test(${area}/${name} ${Python3_EXECUTABLE} -B ${script})
	endforeach()
	file(GLOB scripts CONFIGURE_DEPENDS ${folder}/soak_*.py)
	foreach(script IN LISTS scripts)
		get_filename_component(name ${script} NAME_WE)
		latent_register_test(${area}/${name} ${Python3_EXECUTABLE} -B ${script}
			CONFIGURATIONS soak)
		set_tests_properties(${area}/${name} PROPERTIES TIMEOUT 14400)
	endforeach()
endforeach()
