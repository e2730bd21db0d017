#include <mpi.h>

#include <sonde/parallel/error.hpp>

namespace sonde {

namespace {

void check_status(const char* library, int status, const std::source_location& where) {
  if (status == 0) return;
  throw std::runtime_error(fmt::format("{} failed with error {} at {}:{}", library, status,
                                       where.file_name(), where.line()));
}

}  // namespace

void check_mpi(int status, std::source_location where) { check_status("MPI", status, where); }
void check_petsc(int status, std::source_location where) { check_status("PETSc", status, where); }

}  // namespace sonde
