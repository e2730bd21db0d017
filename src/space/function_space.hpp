#pragma once
#include <functional>
#include <sonde/space/space.hpp>

namespace sonde {

/// The space whose kernel is a function of two points' coordinates, called pair by pair.
[[nodiscard]] std::shared_ptr<const Space> function_space(
    std::function<double(std::span<const double>, std::span<const double>)> kernel,
    double rounding);

}  // namespace sonde
