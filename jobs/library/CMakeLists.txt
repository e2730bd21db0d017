# A project that uses sonde: an installed one, or with -DSONDE_GIT_URL=... one that it builds itself.
cmake_minimum_required(VERSION 3.25)
project(rod LANGUAGES CXX)

set(SONDE_GIT_URL "" CACHE STRING "A git repository of sonde")
set(SONDE_GIT_TAG main CACHE STRING "Its branch, tag or commit")
if(SONDE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(sonde GIT_REPOSITORY ${SONDE_GIT_URL} GIT_TAG ${SONDE_GIT_TAG})
  FetchContent_MakeAvailable(sonde)
else()
  find_package(sonde 0.1 REQUIRED)
endif()

add_executable(rod rod.cpp)
target_link_libraries(rod PRIVATE sonde::sonde)
