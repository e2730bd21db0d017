#pragma once
#include <sonde/select/constraints.hpp>

#include "select/scores.hpp"

namespace sonde {

/// The candidates that each of some picks rules out: itself, those within the spacing, and those
/// that the budget can no longer pay for.
class Exclusions {
 public:
  /// For the rows `points` of `picked`. The arguments must outlive it.
  Exclusions(const Dictionary& dictionary, const Constraints& constraints, const Points& picked,
             Range points);

  /// What holds before any pick.
  void start(const Tile& tile, const Scores& scores) const;
  /// Call it for each tile before after().
  void enter(const Tile& tile);
  void after(Index point, const Tile& tile, const Scores& scores) const;

 private:
  static void keep_affordable(const Tile& tile, const Scores& scores, double most);

  const Constraints* constraints_;
  Index first_;
  std::vector<Index> rows_;
  std::vector<double> affordable_;
  std::optional<Embedding> embedding_;
  Matrix centres_;
  double squared_gap_ = 0;
  const double* positions_ = nullptr;
};

}  // namespace sonde
