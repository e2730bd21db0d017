cmake_minimum_required(VERSION 3.25)
project(sonde VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Certified choice of measurement points")

option(SONDE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SONDE_EXAMPLES "Build the example programs" ${PROJECT_IS_TOP_LEVEL})
option(SONDE_UNITY "Compile each folder as one file: faster from scratch, slower after an edit" OFF)
option(SONDE_WERROR "Treat compiler warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})
set(CMAKE_CXX_EXTENSIONS OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

function(sonde_compile_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                         -fno-math-errno -fno-trapping-math -ffp-contract=fast)
  if(SONDE_WERROR)
    # GCC 12 raises these falsely in the standard library, as its inlining happens to fall.
    set(unsure array-bounds restrict stringop-overflow stringop-overread maybe-uninitialized)
    list(TRANSFORM unsure PREPEND -Wno-error=)
    target_compile_options(${target} PRIVATE -Werror $<$<CXX_COMPILER_ID:GNU>:${unsure}>)
  endif()
  # A parent project that names no build type still gets an optimised sonde.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

# One batch a folder, so that a new file never makes names in other files collide.
function(sonde_batch_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SONDE_UNITY} UNITY_BUILD_MODE GROUP)
  # In a batch, GCC takes each source for a header.
  target_compile_options(${target} PRIVATE
                         $<$<AND:$<BOOL:${SONDE_UNITY}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    # Highway includes such a file once for each instruction set.
    file(STRINGS ${source} includes_itself REGEX "foreach_target\\.h")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME batch)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch})
    endif()
  endforeach()
endfunction()

# Shared, so that the linker keeps the parts that register themselves.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM library_sources ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)
add_library(sonde_library SHARED ${library_sources})
add_library(sonde::sonde ALIAS sonde_library)
set_target_properties(sonde_library PROPERTIES OUTPUT_NAME sonde EXPORT_NAME sonde
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
sonde_compile_options(sonde_library)
sonde_batch_sources(sonde_library)
target_compile_options(sonde_library PRIVATE -fno-semantic-interposition)
target_compile_definitions(sonde_library PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
target_include_directories(sonde_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(sonde_library PUBLIC ${sonde_public_libraries}
                                    PRIVATE ${sonde_private_libraries})

add_executable(sonde src/cli/main.cpp)
add_executable(sonde::program ALIAS sonde)
set_target_properties(sonde PROPERTIES EXPORT_NAME program)
sonde_compile_options(sonde)
target_compile_definitions(sonde PRIVATE SONDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sonde PRIVATE sonde_library CLI11::CLI11)

if(SONDE_EXAMPLES)
  file(GLOB_RECURSE example_sources CONFIGURE_DEPENDS jobs/*.cpp)
endif()
foreach(source ${example_sources})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  sonde_compile_options(example_${name})
  target_link_libraries(example_${name} PRIVATE sonde::sonde)
endforeach()

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/jobs/postprocess/sonde-plot ${PROJECT_BINARY_DIR}/sonde-plot
     SYMBOLIC)

include(cmake/Install.cmake)

if(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
