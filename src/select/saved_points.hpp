#pragma once
#include <sonde/select/select.hpp>

namespace sonde {

/// The indices of a design's new points.
[[nodiscard]] inline SavedState save_points(const Points& design, const Constraints& constraints) {
  SavedState state;
  for (const Index index : new_indices(design, constraints)) {
    state["indices"].push_back(static_cast<double>(index));
  }
  return state;
}

/// Collective. The fixed points, then the saved ones.
[[nodiscard]] inline Points restore_points(SavedState state, const Problem& problem,
                                           const Constraints& constraints) {
  const std::vector<Index> indices(state["indices"].begin(), state["indices"].end());
  if (indices.empty()) return constraints.fixed;
  return join(constraints.fixed, problem.dictionary.find(indices));
}

}  // namespace sonde
