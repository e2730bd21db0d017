#pragma once
#include <petscksp.h>

#include <optional>
#include <string>

#include "linalg/sparse_cholesky.hpp"
#include "linalg/sparse_operator.hpp"

namespace sonde {

/// Solves with a sparse symmetric positive definite M, and bounds their error. Vectors are each
/// rank's own part, and all is collective.
///
/// Rank 0 factors M. The KSP applies that factor, unless PETSc's options choose another
/// preconditioner.
class GramSolver {
 public:
  /// Rank 0 passes the symmetric matrix, of which this rank takes `rows` rows. Throws InputError,
  /// which starts with `origin`, unless it is positive definite beyond rounding and its factor
  /// takes at most `memory` bytes.
  GramSolver(Comm comm, SparseRows matrix, Index rows, std::string origin, double memory);
  GramSolver(const GramSolver&) = delete;
  GramSolver& operator=(const GramSolver&) = delete;
  ~GramSolver() = default;

  [[nodiscard]] const SparseOperator& matrix() const { return *matrix_; }
  /// The diagonal of M^-1. Not collective.
  [[nodiscard]] const std::vector<double>& diagonal() const { return diagonal_; }
  /// As inverse_forms, for this rank's functionals.
  [[nodiscard]] std::vector<double> forms(const SparseRows& functionals, Index group) const;

  /// M^-1 b. Throws InputError if the solver that the user chose does not converge.
  [[nodiscard]] std::vector<double> solve(std::span<const double> b) const;

  /// Bounds the error of u'Mv relative to |u|_M |v|_M. Not collective.
  [[nodiscard]] double product_error() const { return product_error_; }
  /// Bounds |x - M^-1 b|_M / |x|_M over all solves so far. Not collective.
  [[nodiscard]] double solve_error() const { return solve_error_; }

 private:
  void factor_on_root(const SparseRows& matrix);
  void bound_products(const SparseRows& local);
  void set_up_ksp();
  static PetscErrorCode apply_factor(PC preconditioner, Vec in, Vec out);
  void bound_solve(std::span<const double> b, std::span<const double> x) const;

  Comm comm_;
  std::string origin_;
  double memory_;
  std::unique_ptr<SparseCholesky> factor_;
  std::optional<SparseOperator> matrix_;
  std::vector<double> diagonal_;
  std::vector<double> deviations_;  ///< Its square roots.
  Owned<Vec, VecDestroy> root_vec_;
  Owned<VecScatter, VecScatterDestroy> to_root_;
  Owned<KSP, KSPDestroy> ksp_;
  double product_error_ = 0;
  mutable double solve_error_ = 0;
};

}  // namespace sonde
