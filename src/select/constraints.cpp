#include <algorithm>
#include <cmath>
#include <queue>
#include <sonde/select/constraints.hpp>

namespace sonde {

double Constraints::spent(const Points& design) const {
  double sum = 0;
  for (Index i = fixed.rows(); i < design.rows(); ++i) {
    sum += design.has(Block::cost) ? design.value(Block::cost, i) : 1;
  }
  return sum;
}

double Constraints::affordable(Index count, double cost) const {
  // The slack lets three points at 0.1 fit a budget of 0.3.
  const auto to_come = static_cast<double>(std::max<Index>(reserved - count - 1, 0));
  return (budget * (1 + 1e-14)) - cost - (reserve * to_come);
}

double Constraints::squared_gap(const Embedding& embedding) const {
  // Positions on the sphere are rounded, and the spacing must hold along the surface.
  const double chord = embedding.to_chord(spacing);
  const double margin = embedding.geographic() && spacing > 0 ? 1e-9 : 0;
  return (chord + margin) * (chord + margin);
}

Constraints with_reserve(Constraints constraints, const Dictionary& dictionary, Index points) {
  const Index wanted = points - constraints.fixed.rows();
  if (std::isinf(constraints.budget) || !dictionary.has(Block::cost) || wanted < 2) {
    return constraints;
  }
  std::priority_queue<double> cheapest;
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    const Tile tile = dictionary.tile(t);
    const double* cost = tile[Block::cost];
    const double* allowed = tile[Block::allowed];
    for (Index i = 0; i < tile.rows(); ++i) {
      if (allowed != nullptr && allowed[i] == 0) continue;
      if (std::ssize(cheapest) < wanted || cost[i] < cheapest.top()) cheapest.push(cost[i]);
      if (std::ssize(cheapest) > wanted) cheapest.pop();
    }
  }
  std::vector<double> costs;
  for (; !cheapest.empty(); cheapest.pop()) costs.push_back(cheapest.top());
  costs = dictionary.comm().concatenate(costs);
  if (std::ssize(costs) < wanted) return constraints;
  // At this price enough candidates are always left. The least price is a weaker promise.
  std::ranges::sort(costs);
  for (const double price : {costs[wanted - 1], costs.front()}) {
    if (price * static_cast<double>(wanted) > constraints.affordable(0, 0)) continue;
    constraints.reserve = price;
    constraints.reserved = wanted;
    break;
  }
  return constraints;
}

std::vector<Index> new_indices(const Points& design, const Constraints& constraints) {
  std::vector<Index> indices;
  for (Index i = constraints.fixed.rows(); i < design.rows(); ++i)
    indices.push_back(design.index(i));
  return indices;
}

}  // namespace sonde
