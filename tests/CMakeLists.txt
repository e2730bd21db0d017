find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(sonde_tests ${test_sources})
sonde_compile_options(sonde_tests)
sonde_batch_sources(sonde_tests)
target_compile_options(sonde_tests PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(sonde_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sonde_tests PRIVATE sonde_library GTest::gtest)

foreach(ranks 1 2 3)
  add_test(NAME library_on_${ranks}
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:sonde_tests>)
  set_tests_properties(library_on_${ranks} PROPERTIES PROCESSORS ${ranks} TIMEOUT 600)
endforeach()
