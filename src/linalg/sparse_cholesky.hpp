#pragma once
#include <memory>
#include <sonde/linalg/sparse.hpp>

namespace sonde {

/// Consecutive columns of a Cholesky factor that share their rows, as one dense block.
struct Supernode {
  Index first;  ///< Its first column.
  int cols;
  int height;            ///< Its own columns, then the rows below them.
  const Index* rows;     ///< `height` of them, ascending.
  const double* values;  ///< height x cols, in column order.

  [[nodiscard]] int below() const { return height - cols; }
};

/// P M P' = L L' on one rank, by CHOLMOD. Supernodes are numbered in a postorder of their tree.
class SparseCholesky {
 public:
  /// Orders the symmetric `matrix`, and leaves the arithmetic to factor().
  explicit SparseCholesky(const SparseRows& matrix);
  SparseCholesky(const SparseCholesky&) = delete;
  SparseCholesky& operator=(const SparseCholesky&) = delete;
  ~SparseCholesky();

  /// What the factor and its selected inversion will take.
  [[nodiscard]] double bytes() const;
  /// False if the matrix is not positive definite.
  [[nodiscard]] bool factor(const SparseRows& matrix);

  /// x = M^-1 x. A sparse x skips most of the forward substitution.
  void solve(std::span<double> x) const;

  [[nodiscard]] Index size() const { return static_cast<Index>(order().size()); }
  /// The row of M that each column of L stands for.
  [[nodiscard]] std::span<const Index> order() const;
  [[nodiscard]] Index supernodes() const;
  [[nodiscard]] Supernode supernode(Index number) const;

 private:
  struct Cholmod;
  std::unique_ptr<Cholmod> cholmod_;
  mutable std::vector<double> permuted_;
};

/// The diagonal of M^-1, by Takahashi's recurrences on the supernodes, at about twice the cost of
/// the factor.
[[nodiscard]] std::vector<double> inverse_diagonal(const SparseCholesky& factor);

/// F M^-1 F' for each run F of `group` rows of `functionals`: group * group values a run.
[[nodiscard]] std::vector<double> inverse_forms(const SparseCholesky& factor,
                                                const SparseRows& functionals, Index group);

}  // namespace sonde
