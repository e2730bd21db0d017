#include "linalg/sparse_operator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sonde {

Owned<Vec, VecDestroy> vec_over(Comm comm, std::span<const double> values) {
  const auto size = static_cast<PetscInt>(values.size());
  Owned<Vec, VecDestroy> vec;
  // A Mat on one rank is sequential, and some preconditioners then insist on such vectors.
  check_petsc(
      comm.size() == 1
          ? VecCreateSeqWithArray(comm.handle(), 1, size, values.data(), vec.out())
          : VecCreateMPIWithArray(comm.handle(), 1, size, PETSC_DECIDE, values.data(), vec.out()));
  return vec;
}

SparseOperator::SparseOperator(Comm comm, const SparseRows& local, Index local_cols)
    : comm_(comm), rows_(local.rows()) {
  const Index largest =
      std::max({comm.max(local.entries()), comm.sum(rows_), comm.sum(local_cols)});
  if (largest > std::numeric_limits<PetscInt>::max()) {
    throw InputError("a sparse matrix with {} rows or entries needs a PETSc with 64-bit indices",
                     largest);
  }
  const std::vector<PetscInt> starts(local.starts.begin(), local.starts.end());
  const std::vector<PetscInt> columns(local.columns.begin(), local.columns.end());
  check_petsc(MatCreate(comm.handle(), mat_.out()));
  check_petsc(MatSetSizes(mat_, static_cast<PetscInt>(rows_), static_cast<PetscInt>(local_cols),
                          PETSC_DETERMINE, PETSC_DETERMINE));
  check_petsc(MatSetType(mat_, MATAIJ));
  check_petsc(
      MatSeqAIJSetPreallocationCSR(mat_, starts.data(), columns.data(), local.values.data()));
  check_petsc(
      MatMPIAIJSetPreallocationCSR(mat_, starts.data(), columns.data(), local.values.data()));
}

std::vector<double> SparseOperator::times(std::span<const double> x) const {
  std::vector<double> y(rows_);
  const auto in = vec_over(comm_, x);
  const auto out = vec_over(comm_, y);
  check_petsc(MatMult(mat_, in, out));
  return y;
}

SparseRows SparseOperator::row(Index local_row) const {
  PetscInt number = 0;
  check_petsc(MatGetOwnershipRange(mat_, &number, nullptr));
  number += static_cast<PetscInt>(local_row);
  PetscInt length = 0;
  const PetscInt* columns = nullptr;
  const PetscScalar* values = nullptr;
  check_petsc(MatGetRow(mat_, number, &length, &columns, &values));
  SparseRows copy{{0, length}, {columns, columns + length}, {values, values + length}};
  check_petsc(MatRestoreRow(mat_, number, &length, &columns, &values));
  return copy;
}

SparseOperator SparseOperator::magnitudes(Comm comm, SparseRows local, Index local_cols) {
  for (double& value : local.values) value = std::abs(value);
  return {comm, local, local_cols};
}

}  // namespace sonde
