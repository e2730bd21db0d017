#pragma once
#include <sonde/select/l2/select.hpp>

namespace sonde::l2 {

/// Collective. The memory and time that a design will take, and what to ask Slurm for. `setup` is
/// the seconds that reading the job took.
[[nodiscard]] std::string describe_needs(const Model& model, const Method& method,
                                         const Request& request, double setup);

}  // namespace sonde::l2
