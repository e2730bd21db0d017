include(CMakePackageConfigHelpers)

# The program finds its library wherever the tree is moved, and PETSc where it was at build time.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET sonde APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(sonde sonde_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(PROJECT_IS_TOP_LEVEL)
  # Otherwise CMake pads the path with an empty entry, which loads libraries from the working folder.
  set_property(TARGET sonde APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  set_target_properties(sonde sonde_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()
install(TARGETS sonde sonde_library EXPORT sondeTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sonde TYPE INCLUDE)

set(data ${CMAKE_INSTALL_DATADIR}/sonde)
install(DIRECTORY jobs docs DESTINATION ${data} USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN "*.h5*" EXCLUDE
        PATTERN build.sh EXCLUDE PATTERN quickstart.sh EXCLUDE)

# A link, because the script looks for its modules beside its own file.
file(RELATIVE_PATH bin_to_jobs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/sonde/jobs)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/install)
file(CREATE_LINK ${bin_to_jobs}/postprocess/sonde-plot ${PROJECT_BINARY_DIR}/install/sonde-plot SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/install/ TYPE BIN)

set(config ${CMAKE_INSTALL_LIBDIR}/cmake/sonde)
get_target_property(sonde_petsc_libraries PkgConfig::SONDE_PETSC INTERFACE_LINK_LIBRARIES)
configure_file(cmake/sondeConfig.cmake.in sondeConfig.cmake @ONLY)
write_basic_package_version_file(sondeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT sondeTargets NAMESPACE sonde:: DESTINATION ${config})
install(FILES ${PROJECT_BINARY_DIR}/sondeConfig.cmake ${PROJECT_BINARY_DIR}/sondeConfigVersion.cmake
        DESTINATION ${config})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The sonde project")
  set(CPACK_PACKAGE_DESCRIPTION
      "Picks the few places that matter from millions of candidates, reconstructs\nthe field, and certifies the error.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, python3-h5py, python3-matplotlib")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ferret-datasets")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libslepc-real-dev, libfmt-dev")
  include(CPack)
endif()
