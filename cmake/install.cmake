# The installed tree. Nothing in it names the prefix, so it can be moved. The command looks for
# include/, libexec/latent/ and the library's folder beside its own bin/: see cli/toolchain/install.c.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(staged ${PROJECT_BINARY_DIR}/share)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/latent)

set_target_properties(latent_shared PROPERTIES EXPORT_NAME shared)
set_target_properties(latent_static PROPERTIES EXPORT_NAME static)
install(TARGETS latent_shared latent_static EXPORT latent-targets)
if(TARGET latent_space)
	install(TARGETS latent_space DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/latent DESTINATION include)
install(FILES LICENSE packaging/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(EXPORT latent-targets NAMESPACE latent:: DESTINATION ${package_dir})
write_basic_package_version_file(${staged}/latent-config-version.cmake
	COMPATIBILITY SameMajorVersion)
install(FILES ${packaging}/latent-config.cmake ${packaging}/latent-sites.cmake
	${staged}/latent-config-version.cmake DESTINATION ${package_dir})

function(latent_install_pc pc_name pc_libs)
	file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
	string(REGEX REPLACE "/$" "" pc_prefix ${pc_prefix})
	if(LATENT_FALLBACK)
		set(pc_define " -DLATENT_FALLBACK")
	endif()
	configure_file(${packaging}/latent.pc.in ${staged}/${pc_name}.pc @ONLY)
	install(FILES ${staged}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
latent_install_pc(latent [[-L${libdir} -llatent -Wl,-rpath,${libdir}]])
latent_install_pc(latent-static
	[[-L${libdir} -l:liblatent.a -pthread -Wl,--export-dynamic-symbol=__gmon_start__]])

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/latent/*.h)
add_custom_command(OUTPUT ${staged}/man/man3/liblatent.3 VERBATIM
	DEPENDS ${headers} ${packaging}/api-manual.awk
	COMMAND ${CMAKE_COMMAND} -E rm -rf ${staged}/man/man3
	COMMAND ${CMAKE_COMMAND} -E make_directory ${staged}/man/man3
	COMMAND awk -v version=${PROJECT_VERSION} -v folder=${staged}/man/man3
		-f ${packaging}/api-manual.awk ${headers})
add_custom_target(latent_manual ALL DEPENDS ${staged}/man/man3/liblatent.3)
install(DIRECTORY ${staged}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR})

if(NOT LATENT_CLI)
	return()
endif()

set_target_properties(latent_command PROPERTIES EXPORT_NAME command)
install(TARGETS latent_command EXPORT latent-targets DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/latent DESTINATION libexec USE_SOURCE_PERMISSIONS)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
	message(STATUS "Without CMAKE_CROSSCOMPILING_EMULATOR, the command gets no manual pages or "
		"completion")
	return()
endif()
add_custom_command(OUTPUT ${staged}/man/man1/latent.1 VERBATIM
	DEPENDS latent_command ${packaging}/command-manual
	COMMAND ${packaging}/command-manual ${staged}
		${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:latent_command>)
add_custom_target(latent_command_manual ALL DEPENDS ${staged}/man/man1/latent.1)
install(FILES ${staged}/latent.bash RENAME latent
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${staged}/_latent DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
