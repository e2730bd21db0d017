#pragma once
#include <limits>
#include <sonde/linalg/sparse.hpp>
#include <sonde/space/space.hpp>

namespace sonde {

/// Collective. Vectors of one value for each of `cells`, with the norm sqrt(u'Mu); the kernel is
/// M^-1. Rank 0 passes M, symmetric and in the order of the cells. The space is a MeshProduct, and
/// attaches its diagonal to the cells.
///
/// Columns come from a KSP, which reads PETSc's options. Throws InputError, starting with `origin`,
/// unless M is positive definite and its factor takes at most `memory` bytes.
[[nodiscard]] std::shared_ptr<const Space> gram_space(
    Dictionary& cells, SparseRows matrix, const std::string& origin = "the Gram matrix",
    double memory = std::numeric_limits<double>::infinity());

}  // namespace sonde
