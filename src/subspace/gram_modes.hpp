#pragma once
#include <sonde/subspace/subspace.hpp>

#include "space/gram_space.hpp"

namespace sonde {

/// Collective. The eigenvectors of M u = lambda W u with the least lambda, where W holds the cells'
/// weights: the kernel's leading eigenfunctions. Attaches them to the cells.
[[nodiscard]] std::shared_ptr<const Subspace> gram_modes(const GramSpace& space, Dictionary& cells,
                                                         Index dimension);

}  // namespace sonde
