#pragma once
#include <sonde/select/select.hpp>

namespace sonde {

/// Collective. The fixed points, then as many as the request allows, each at the first place from
/// one side of the domain that the constraints leave open. Under a spacing that fits more points
/// than greedy's scattered ones.
[[nodiscard]] Points pack_tightly(const Problem& problem, const Request& request);

}  // namespace sonde
