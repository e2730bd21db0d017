#pragma once
#include <sonde/select/select.hpp>

namespace sonde {

/// How many of a rank's candidates a greedy method shortlists after `points` picks.
[[nodiscard]] Index shortlist_rows(const Problem& problem, Storage storage, Index points);

}  // namespace sonde
