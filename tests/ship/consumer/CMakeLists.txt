# A user's project. It takes latent from GIT_URL or from FOLDER, or else finds the installed one.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

if(GIT_URL)
	include(FetchContent)
	FetchContent_Declare(latent GIT_REPOSITORY ${GIT_URL} GIT_TAG tested)
	FetchContent_MakeAvailable(latent)
elseif(FOLDER)
	add_subdirectory(${FOLDER} latent)
else()
	find_package(latent 0.1 REQUIRED)
endif()

add_executable(key_shared key.c)
target_link_libraries(key_shared PRIVATE latent::latent)
add_executable(key_static key.c)
target_link_libraries(key_static PRIVATE latent::static)

add_executable(demo demo.c)
latent_add_sites(demo)
add_executable(demo_static demo.c)
target_link_options(demo_static PRIVATE -static)
latent_add_sites(demo_static LINK_RUNTIME)
