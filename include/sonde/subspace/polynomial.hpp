#pragma once
#include <sonde/space/sobolev.hpp>
#include <sonde/subspace/tensor.hpp>

namespace sonde {

/// V-orthonormal polynomials over a lower set. In h10 each axis has a further factor 1 - x^2.
[[nodiscard]] std::shared_ptr<const Subspace> polynomials(const SobolevSpace& space,
                                                          const std::vector<MultiIndex>& indices);
/// Of total degree at most `degree`.
[[nodiscard]] std::shared_ptr<const Subspace> polynomials(const SobolevSpace& space, Index degree);

}  // namespace sonde
