set(MPI_CXX_SKIP_MPICXX ON)
set(HDF5_PREFER_PARALLEL ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(HDF5 REQUIRED COMPONENTS C HL)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "sonde needs HDF5 with MPI, and found a serial one in ${HDF5_INCLUDE_DIRS}. "
                      "Name a parallel one with -DHDF5_ROOT=FOLDER.")
endif()
find_package(fmt 9 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Petsc.cmake)

pkg_search_module(SONDE_NETCDF REQUIRED netcdf-mpi netcdf)
pkg_check_modules(SONDE_DEPS REQUIRED IMPORTED_TARGET
                  ${SONDE_NETCDF_MODULE_NAME} libhwy openblas muparser libxxhash)

# Libraries that have no pkg-config file everywhere. netcdf-mpi's omits its own include folder.
find_path(SONDE_NETCDF_INCLUDE netcdf.h REQUIRED
          HINTS ${SONDE_NETCDF_PREFIX}/include ${SONDE_NETCDF_INCLUDEDIR})
find_path(SONDE_CHOLMOD_INCLUDE cholmod.h REQUIRED PATH_SUFFIXES suitesparse)
find_path(SONDE_BOOST_INCLUDE boost/random/sobol.hpp REQUIRED)
find_path(SONDE_NANOFLANN_INCLUDE nanoflann.hpp REQUIRED)
find_library(SONDE_CHOLMOD_LIBRARY cholmod REQUIRED)
find_library(SONDE_LAPACKE_LIBRARY lapacke REQUIRED)
set_property(TARGET PkgConfig::SONDE_DEPS APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES
             ${SONDE_NETCDF_INCLUDE} ${SONDE_CHOLMOD_INCLUDE} ${SONDE_BOOST_INCLUDE}
             ${SONDE_NANOFLANN_INCLUDE})

set(sonde_public_libraries MPI::MPI_CXX PkgConfig::SONDE_PETSC fmt::fmt)
set(sonde_private_libraries PkgConfig::SONDE_DEPS HDF5::HDF5 hdf5::hdf5_hl tomlplusplus::tomlplusplus
                            ${SONDE_CHOLMOD_LIBRARY} ${SONDE_LAPACKE_LIBRARY})
