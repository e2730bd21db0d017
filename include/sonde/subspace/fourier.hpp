#pragma once
#include <sonde/space/sobolev.hpp>
#include <sonde/subspace/tensor.hpp>

namespace sonde {

/// V-orthonormal products of waves. With an angle t from 0 to pi along an axis, its functions are
/// 1, cos t, cos 2t, ... in h1, and sin t, sin 2t, ... in h10. `periodic`, in h1 only, makes them
/// 1, cos 2t, sin 2t, cos 4t, ... Throws InputError for any other space.
[[nodiscard]] std::shared_ptr<const Subspace> fourier_modes(const SobolevSpace& space,
                                                            const std::vector<MultiIndex>& indices,
                                                            bool periodic = false);

}  // namespace sonde
