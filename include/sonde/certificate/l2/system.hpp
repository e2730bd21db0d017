#pragma once
#include <functional>
#include <sonde/subspace/l2/model.hpp>

namespace sonde::l2 {

/// Weighted points, which every rank holds alike.
struct Design {
  Points points;
  std::vector<Index> kinds;     ///< Into the model's measurements.
  std::vector<double> weights;  ///< w(x)

  [[nodiscard]] Index size() const { return points.rows(); }
  [[nodiscard]] Design subset(std::span<const Index> rows) const;
  [[nodiscard]] Design first(Index count) const;
};
[[nodiscard]] Design join(const Design& first, const Design& second);

/// A tall matrix that is computed in blocks and never stored. Each point has consecutive rows.
struct System {
  Comm comm;
  Index cols = 0;
  std::vector<Index> offsets;  ///< The first row of each point, then the row count.
  /// Not collective. The rows of these points.
  std::function<Matrix(Range points)> block;
  double rounding = 0;  ///< Of the matrix, relative to its Frobenius norm.
  double defect = 0;    ///< Of the basis.

  [[nodiscard]] Index points() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Index rows() const { return offsets.back(); }
  /// Not collective. Calls `use(points, block)` for this rank's share of the rows.
  void for_each_block(const std::function<void(Range, Matrix&)>& use) const;
};

/// A_ij = sqrt(w_i / n) times the readings of function j at point i. `model` must outlive it.
[[nodiscard]] System system_of(const Model& model, const Design& design);
/// The matrix times `span`, which has orthonormal columns.
[[nodiscard]] System restricted(System system, Matrix span);
/// The matrix with zeros in the given rows, which ascend.
[[nodiscard]] System without_rows(System system, std::vector<Index> rows);

/// Collective. A'A.
[[nodiscard]] Matrix gramian_of(const System& system);

struct Triangularised {
  Matrix upper;    ///< R of A = Q R.
  Matrix reduced;  ///< Q' times the right-hand sides.
};
/// Collective. By Householder reflections, block by block and then up a tree of ranks.
[[nodiscard]] Triangularised triangularise(const System& system, const Matrix& sides = {});

}  // namespace sonde::l2
