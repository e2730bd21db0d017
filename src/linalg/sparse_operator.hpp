#pragma once
#include <petscmat.h>

#include <sonde/linalg/sparse.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {

/// Collective. A Vec over this rank's `values`, which must outlive it.
[[nodiscard]] Owned<Vec, VecDestroy> vec_over(Comm comm, std::span<const double> values);

/// A sparse matrix in a distributed Mat. Vectors are each rank's own part. All is collective.
class SparseOperator {
 public:
  /// From this rank's rows. It holds `local_cols` entries of a vector that the matrix multiplies.
  /// Throws InputError if this build's PetscInt cannot index the matrix.
  SparseOperator(Comm comm, const SparseRows& local, Index local_cols);

  [[nodiscard]] Mat mat() const { return mat_; }
  [[nodiscard]] std::vector<double> times(std::span<const double> x) const;
  /// A copy of one of this rank's rows. Not collective.
  [[nodiscard]] SparseRows row(Index local_row) const;
  /// The matrix of absolute values.
  [[nodiscard]] static SparseOperator magnitudes(Comm comm, SparseRows local, Index local_cols);

 private:
  Comm comm_;
  Index rows_;
  Owned<Mat, MatDestroy> mat_;
};

}  // namespace sonde
