# What a project gets from add_subdirectory() or FetchContent: the same as from find_package().

add_library(latent::latent ALIAS latent_shared)
add_library(latent::shared ALIAS latent_shared)
add_library(latent::static ALIAS latent_static)
if(LATENT_CLI)
	add_executable(latent::command ALIAS latent_command)
	add_dependencies(latent_command latent_shared latent_static latent_preload)
	set_property(GLOBAL PROPERTY LATENT_OWN_COMMAND ${PROJECT_BINARY_DIR}/latent)
endif()
include(${PROJECT_SOURCE_DIR}/packaging/latent-sites.cmake)
