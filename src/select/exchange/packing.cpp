#include "select/exchange/packing.hpp"

#include <algorithm>
#include <numeric>

#include "select/exchange/crowding.hpp"

namespace sonde {

Points pack_tightly(const Problem& problem, const Request& request) {
  constexpr Index most_candidates = 20'000;
  const Constraints& constraints = request.constraints;
  const Points sample =
      problem.dictionary.sample(most_candidates, request.random.stream(0x7061636b));
  const Crowding crowding(problem.dictionary, constraints);
  const Matrix places = crowding.positions(sample);

  std::vector<double> blocked(sample.tiles() * tile_rows);
  const TileBuffer diagonal(problem.space->readings() * problem.space->readings());
  for (Index t = 0; t < sample.tiles(); ++t) {
    const Tile tile = sample.tile(t);
    problem.space->diagonal(tile, diagonal.data());
    const double* allowed = tile[Block::allowed];
    for (Index i = 0; i < tile.rows(); ++i) {
      const bool open = diagonal[0][i] > 0 && (allowed == nullptr || allowed[i] != 0);
      blocked[tile.first_row() + i] = open ? 0 : 1;
    }
  }
  const auto stand = [&](std::span<const double> centre) {
    for (Index t = 0; t < sample.tiles(); ++t) {
      crowding.count(crowding.positions(sample.tile(t)), centre, 1, &blocked[t * tile_rows]);
    }
  };
  const Matrix fixed = crowding.positions(constraints.fixed);
  for (Index i = 0; i < fixed.cols(); ++i) stand(fixed.col(i));

  std::vector<Index> order(sample.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    return std::ranges::lexicographical_compare(places.col(a), places.col(b));
  });
  std::vector<Index> rows;
  double spent = 0;
  for (const Index row : order) {
    if (fixed.cols() + std::ssize(rows) >= most_points(problem, request)) break;
    const double cost = sample.has(Block::cost) ? sample.value(Block::cost, row) : 1;
    if (blocked[row] > 0 || cost > constraints.affordable(std::ssize(rows), spent)) continue;
    rows.push_back(row);
    spent += cost;
    stand(places.col(row));
  }
  return join(constraints.fixed, sample.subset(rows));
}

}  // namespace sonde
