set(MPI_CXX_SKIP_MPICXX ON)
set(HDF5_PREFER_PARALLEL ON)
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)

set(SONDE_PETSC_MODULES "SLEPc;PETSc" CACHE STRING "pkg-config names of SLEPc and PETSc")
pkg_check_modules(SONDE_PETSC REQUIRED IMPORTED_TARGET ${SONDE_PETSC_MODULES})
pkg_check_modules(SONDE_DEPS REQUIRED IMPORTED_TARGET
                  netcdf-mpi libhwy openblas lapacke muparser tomlplusplus libxxhash)
# netcdf-mpi.pc omits its include directory.
find_path(SONDE_NETCDF_INCLUDE netcdf_par.h REQUIRED
          HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/netcdf/mpi/include)
find_library(SONDE_CSV_LIBRARY csv REQUIRED)
find_path(SONDE_CHOLMOD_INCLUDE cholmod.h REQUIRED PATH_SUFFIXES suitesparse)
find_library(SONDE_CHOLMOD_LIBRARY cholmod REQUIRED)
set_property(TARGET PkgConfig::SONDE_DEPS APPEND PROPERTY
             INTERFACE_INCLUDE_DIRECTORIES ${SONDE_NETCDF_INCLUDE} ${SONDE_CHOLMOD_INCLUDE})

set(sonde_public_libraries MPI::MPI_CXX PkgConfig::SONDE_PETSC fmt::fmt)
set(sonde_private_libraries PkgConfig::SONDE_DEPS HDF5::HDF5 hdf5::hdf5_hl ${SONDE_CSV_LIBRARY}
                            ${SONDE_CHOLMOD_LIBRARY})
