#pragma once
#include <sonde/select/constraints.hpp>

namespace sonde {

/// Counts, for the rows of a tile, the points that stand nearer than the spacing.
class Crowding {
 public:
  Crowding(const Dictionary& dictionary, const Constraints& constraints)
      : embedding_(dictionary.embedding()), squared_gap_(constraints.squared_gap(embedding_)) {}

  [[nodiscard]] bool applies() const { return squared_gap_ > 0; }
  /// One column a point.
  [[nodiscard]] Matrix positions(const Points& points) const {
    return applies() ? embedding_(points) : Matrix(0, points.rows());
  }
  [[nodiscard]] const double* positions(const Tile& tile) const { return embedding_(tile); }

  /// Adds `change` to the counts of the rows near `centre`.
  void count(const double* positions, std::span<const double> centre, double change,
             double* counts) const {
    std::array<double, tile_rows> distances;
    squared_distances(positions, centre, distances.data());
    for (Index i = 0; i < tile_rows; ++i) counts[i] += distances[i] < squared_gap_ ? change : 0;
  }

 private:
  Embedding embedding_;
  double squared_gap_;
};

/// Each point's cost, and 0 for the fixed ones.
[[nodiscard]] inline std::vector<double> costs_of(const Points& design,
                                                  const Constraints& constraints) {
  std::vector<double> costs(design.rows());
  for (Index i = constraints.fixed.rows(); i < design.rows(); ++i) {
    costs[i] = design.has(Block::cost) ? design.value(Block::cost, i) : 1;
  }
  return costs;
}

}  // namespace sonde
