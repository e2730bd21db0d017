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
  /// The budget keeps `reserve` back for each of the first `reserved` new points still to come.
  double reserve = 0;
  Index reserved = 0;

  /// Whether a pick can rule other candidates out.
  [[nodiscard]] bool interact() const {
    return spacing > 0 || budget < std::numeric_limits<double>::infinity();
  }
  /// The cost of the points of `design` that follow the fixed ones.
  [[nodiscard]] double spent(const Points& design) const;
  /// The most that the next point may cost after `count` new ones that cost `cost` together.
  [[nodiscard]] double affordable(Index count, double cost) const;
  /// The square of the spacing, as a straight distance in the embedding.
  [[nodiscard]] double squared_gap(const Embedding& embedding) const;
};

/// Collective. Sets the reserve, if the budget can pay for `points` points, fixed ones included.
[[nodiscard]] Constraints with_reserve(Constraints constraints, const Dictionary& dictionary,
                                       Index points);

/// The indices of the points of `design` that follow the fixed ones.
[[nodiscard]] std::vector<Index> new_indices(const Points& design, const Constraints& constraints);

}  // namespace sonde
