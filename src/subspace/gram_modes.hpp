#pragma once
#include <sonde/subspace/expansion.hpp>

#include "space/gram_space.hpp"

namespace sonde {

/// A gram space that finds its eigenfunctions on the whole mesh, where each landmark would cost a
/// solve.
class ModalGramSpace final : public GramSpace, public OwnEigenfunctions {
 public:
  using GramSpace::GramSpace;

  /// Collective. The eigenvectors of M u = lambda W u with the least lambda, where W holds the
  /// cells' weights. Attaches them to the cells.
  [[nodiscard]] std::shared_ptr<const Subspace> eigenfunctions(Dictionary& cells,
                                                               Index dimension) const override;
};

}  // namespace sonde
