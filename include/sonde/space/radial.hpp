#pragma once
#include <sonde/space/space.hpp>

namespace sonde {

enum class Radial : std::uint8_t { matern12, matern32, matern52, gaussian };

/// The kernel of unit variance that depends on distance / length alone.
[[nodiscard]] std::shared_ptr<const Space> radial_space(Radial shape, double length,
                                                        const Embedding& embedding);

struct RadialKernel {
  Radial shape;
  double length;
};
/// Nothing for any other kind of space.
[[nodiscard]] std::optional<RadialKernel> radial_kernel_of(const Space& space);

}  // namespace sonde
