#pragma once
#include <limits>
#include <sonde/dictionary/dictionary.hpp>

namespace sonde {

/// What binds new points, besides the dictionary's Block::allowed and Block::cost.
struct Constraints {
  /// Points that the design starts with, wherever they stand. They cost nothing.
  Points fixed;
  /// The least distance from a new point to any other.
  double spacing = 0;
  /// The most that the new points may cost together.
  double budget = std::numeric_limits<double>::infinity();

  /// Whether a pick can rule other candidates out.
  [[nodiscard]] bool interact() const {
    return spacing > 0 || budget < std::numeric_limits<double>::infinity();
  }
  /// The cost of the points of `design` that follow the fixed ones.
  [[nodiscard]] double spent(const Points& design) const;
};

}  // namespace sonde
