#pragma once
#include <sonde/dictionary/dictionary.hpp>

/// A mesh vector has one value for each cell of a dictionary; a TileSource holds one a column.
namespace sonde {

/// What a Space also derives from if it can take inner products of mesh vectors. The subspaces
/// `pod` and `file` then lie in it exactly; in any other space they are interpolated.
class MeshProduct {
 public:
  virtual ~MeshProduct() = default;
  /// Collective. The matrix of (u_i, u_j)_V, the same on every rank.
  [[nodiscard]] virtual Matrix inner_products(const Dictionary& cells,
                                              const TileSource& vectors) const = 0;
  /// A bound on the error of such a product, relative to |u_i|_V |u_j|_V.
  [[nodiscard]] virtual double product_rounding() const { return 1e-13; }
};

/// This rank's part of `total` cells. On a dictionary that is spread this way, the sums below have
/// the same bits on any rank count; on any other they agree to rounding.
[[nodiscard]] Range cell_share(Comm comm, Index total);

/// Collective. Entry (i, j) is the sum over all cells of a_i b_j. Rows past the last cell are
/// ignored. `a` and `b` may be the same source, which halves the work.
[[nodiscard]] Matrix cross_products(const Dictionary& cells, const TileSource& a,
                                    const TileSource& b);

/// Collective. The sum of each column over all cells.
[[nodiscard]] std::vector<double> column_sums(const Dictionary& cells, const TileSource& columns);

}  // namespace sonde
