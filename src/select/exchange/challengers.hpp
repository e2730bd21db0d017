#pragma once
#include <sonde/select/constraints.hpp>

#include "select/exchange/goal.hpp"

namespace sonde {

/// Collective. One pass over the dictionary: for each new point of the design, the indices of the
/// `count` candidates that would replace it best.
[[nodiscard]] std::vector<Index> find_challengers(const Problem& problem,
                                                  const Constraints& constraints, const Goal& goal,
                                                  const Points& design, Index count);

}  // namespace sonde
