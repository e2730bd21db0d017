#pragma once
#include <sonde/space/snapshots.hpp>
#include <sonde/subspace/subspace.hpp>

/// Proper orthogonal decomposition, and subspaces that mesh vectors span. All is collective.
namespace sonde {

/// Mode j is the vectors times column j of `mix`. Modes at rounding level are left out.
struct Pod {
  Matrix mix;                    ///< Orthonormal columns.
  std::vector<double> energies;  ///< The modes' squared norms, descending.

  [[nodiscard]] Index rank() const { return mix.cols(); }
  [[nodiscard]] Matrix leading(Index count) const { return mix.block(0, 0, mix.rows(), count); }
};

/// From the vectors' inner products. Not collective.
[[nodiscard]] Pod pod_of_products(const Matrix& products);

/// Of the vectors whose pieces `parts` hold, under the plain sum of squares. Up to 512 vectors give
/// all their modes; more give the leading max(256, 2 * wanted), by subspace iteration.
[[nodiscard]] Pod pod_of_vectors(const Dictionary& cells, const std::vector<Columns>& parts,
                                 Index wanted);

/// Of the anomalies of all variables together, with the cells' weights and the variables' scales.
[[nodiscard]] Pod pod_of_snapshots(const Snapshots& data, const Times& times, Index wanted);

/// In the inner product of `space` if it is a MeshProduct, and otherwise with the cells' weights.
[[nodiscard]] Pod pod_in_space(const Space& space, const Dictionary& cells, const Columns& vectors,
                               Index wanted);

/// The span of `vectors`, made V-orthonormal in their order and stored as the cells' Block::basis.
/// A space that is no MeshProduct gets their interpolants on `centres` well-spread cells.
/// Throws InputError, naming `origin`, if they are dependent to rounding.
[[nodiscard]] std::shared_ptr<const Subspace> mesh_subspace(
    const std::shared_ptr<const Space>& space, Dictionary& cells, const Columns& vectors,
    Index centres, const std::string& origin);

/// The share of the vectors, in the root mean square, that lies outside the cells' Block::basis.
[[nodiscard]] double basis_mismatch(const Dictionary& cells, const Columns& vectors);

}  // namespace sonde
