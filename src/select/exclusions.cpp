#include "select/exclusions.hpp"

#include <algorithm>
#include <cmath>

namespace sonde {

Exclusions::Exclusions(const Dictionary& dictionary, const Constraints& constraints,
                       const Points& picked, Range points)
    : constraints_(&constraints), first_(points.begin) {
  for (Index i = points.begin; i < points.end; ++i) {
    rows_.push_back(dictionary.row_of(picked.index(i)));
  }
  if (constraints.spacing > 0) {
    embedding_ = dictionary.embedding();
    centres_ = (*embedding_)(picked);
    squared_gap_ = constraints.squared_gap(*embedding_);
  }
  if (std::isinf(constraints.budget)) return;
  double spent = 0;
  for (Index i = 0; i < points.end; ++i) {
    const Index bought = std::max<Index>(i + 1 - constraints.fixed.rows(), 0);
    if (bought > 0) spent += picked.has(Block::cost) ? picked.value(Block::cost, i) : 1;
    affordable_.push_back(constraints.affordable(bought, spent));
  }
}

void Exclusions::keep_affordable(const Tile& tile, const Scores& scores, double most) {
  if (const double* cost = tile[Block::cost]) {
    scores.keep_within(cost, 0, most);
  } else if (most < 1) {
    std::fill_n(scores.p, tile_rows, -INFINITY);
  }
}

void Exclusions::start(const Tile& tile, const Scores& scores) const {
  std::fill(scores.p + tile.rows(), scores.p + tile_rows, -INFINITY);
  if (const double* allowed = tile[Block::allowed]) {
    for (Index i = 0; i < tile_rows; ++i) scores.p[i] = allowed[i] != 0 ? scores.p[i] : -INFINITY;
  }
  if (std::isfinite(constraints_->budget)) {
    keep_affordable(tile, scores, constraints_->affordable(0, 0));
  }
}

void Exclusions::enter(const Tile& tile) {
  if (embedding_) positions_ = (*embedding_)(tile);
}

void Exclusions::after(Index point, const Tile& tile, const Scores& scores) const {
  const Index row = rows_[point - first_] - tile.first_row();
  if (row >= 0 && row < tile_rows) scores.spend(row);
  if (embedding_) {
    std::array<double, tile_rows> distances;
    squared_distances(positions_, centres_.col(point), distances.data());
    scores.keep_within(distances.data(), squared_gap_, INFINITY);
  }
  if (!affordable_.empty()) keep_affordable(tile, scores, affordable_[point]);
}

}  // namespace sonde
