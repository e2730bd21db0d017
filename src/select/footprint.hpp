#pragma once
#include <sonde/select/select.hpp>

namespace sonde {

/// How many of a rank's candidates a greedy method shortlists after `points` picks.
[[nodiscard]] Index shortlist_rows(const Problem& problem, Storage storage, Index points);

/// With fewer points, the request's mu is infinite.
[[nodiscard]] Index fewest_points(const Problem& problem, const Request& request);

}  // namespace sonde
