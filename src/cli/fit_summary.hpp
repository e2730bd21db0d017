#pragma once
#include "cli/fit.hpp"

namespace sonde {

/// "p3, p7 and 2 more": the points of these rows of the readings.
[[nodiscard]] std::string name_readings(const DesignKeys& design, const std::vector<Index>& rows);

/// The first of the patterns with the greatest mu.
[[nodiscard]] const GapPattern& worst_pattern(const Fit& fit);

/// What was fitted, and what mu and the misfit say of it. `noise_kernel` is empty without noise.
[[nodiscard]] std::string summarise_fit(const Fit& fit, const Values& values,
                                        const DesignKeys& design, const std::string& noise_kernel);

}  // namespace sonde
