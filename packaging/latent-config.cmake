# find_package(latent): latent::latent, which is latent::shared; latent::static; latent::command if
# it is installed; and latent_add_sites().

if(CMAKE_VERSION VERSION_LESS 3.18)
	set(latent_FOUND FALSE)
	set(latent_NOT_FOUND_MESSAGE "latent needs CMake 3.18 or later")
	return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.18)

# The prefix is found by going up from here, which would be wrong through a link such as /lib.
get_filename_component(_latent_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_latent_here}/latent-targets.cmake")
include("${_latent_here}/latent-sites.cmake")
if(NOT TARGET latent::latent)
	add_library(latent::latent INTERFACE IMPORTED)
	set_target_properties(latent::latent PROPERTIES INTERFACE_LINK_LIBRARIES latent::shared)
endif()
if(TARGET latent::command)
	get_target_property(_latent_command latent::command LOCATION)
	set_property(GLOBAL PROPERTY LATENT_OWN_COMMAND "${_latent_command}")
endif()
unset(_latent_here)
unset(_latent_command)
cmake_policy(POP)
