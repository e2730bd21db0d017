#include "select/l2/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <set>
#include <sonde/linalg/dense.hpp>

namespace sonde::l2 {

namespace {

/// The least comes first.
struct Prominence {
  float rank;
  std::uint64_t lot;  ///< Decides ties, which may span a whole grid.
  Index index;
  auto operator<=>(const Prominence&) const = default;
};

}  // namespace

Design prominent_candidates(const Model& model, Index count) {
  const Dictionary& candidates = model.candidates.value();
  const Index kinds = std::ssize(model.measurements);
  const ChristoffelFunction christoffel(model);
  const TileBuffer values(kinds);
  std::priority_queue<Prominence> kept;
  for (Index t = 0; t < candidates.tiles(); ++t) {
    const Tile tile = candidates.tile(t);
    christoffel(tile, values.data());
    const double* allowed = tile[Block::allowed];
    for (Index i = 0; i < tile.rows(); ++i) {
      if (allowed != nullptr && allowed[i] == 0) continue;
      Prominence own{0, Random(0).bits(tile.index(i)), tile.index(i)};
      for (Index kind = 0; kind < kinds; ++kind) own.rank -= static_cast<float>(values[kind][i]);
      if (std::ssize(kept) < count || own < kept.top()) kept.push(own);
      if (std::ssize(kept) > count) kept.pop();
    }
  }
  std::vector<Prominence> best;
  for (; !kept.empty(); kept.pop()) best.push_back(kept.top());
  best = model.comm.concatenate(best);
  std::ranges::sort(best, std::less());
  std::vector<Index> indices(std::min(count, std::ssize(best)));
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = best[i].index;
  const Points points = candidates.find(indices);
  Design all;
  for (Index kind = 0; kind < kinds; ++kind) {
    all = join(all, {points, std::vector(points.rows(), kind), std::vector(points.rows(), 1.0)});
  }
  return all;
}

Design shuffled(const Design& design, Index count, Random random) {
  std::vector<Index> order(design.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return random.bits(i); });
  order.resize(std::min(count, design.size()));
  return design.subset(order);
}

Design without_repeats(const Design& design, Index kept) {
  std::set<std::pair<Index, Index>> seen;
  std::vector<Index> rows;
  for (Index i = 0; i < design.size(); ++i) {
    const Index index = design.points.index(i);
    if (index < 0 || seen.emplace(index, design.kinds[i]).second || i < kept) rows.push_back(i);
  }
  return std::ssize(rows) == design.size() ? design : design.subset(rows);
}

SavedState save_design(const Design& design) {
  return {{"points", pack(design.points)},
          {"kinds", {design.kinds.begin(), design.kinds.end()}},
          {"weights", design.weights}};
}

Design restore_design(const SavedState& state) {
  const std::vector<double>& kinds = state.at("kinds");
  return {unpack(state.at("points")), {kinds.begin(), kinds.end()}, state.at("weights")};
}

Design on_root(Comm comm, const std::function<Design()>& search) {
  Design found;
  comm.agree([&] {
    if (comm.is_root()) found = search();
  });
  SavedState state = save_design(found);
  for (auto& entry : state) comm.broadcast(entry.second);
  return restore_design(state);
}

Index least_points(const Model& model, const Request& request) {
  const Index readings = model.most_readings();
  return std::max((model.local_dimension() + readings - 1) / readings, request.fixed.size());
}

Selection search_size(const Model& model, const Request& request, Index most,
                      const std::function<Selection(Index)>& attempt) {
  most = request.points.value_or(std::min(most, most_design_points));
  if (!request.condition) return attempt(most);
  const auto meets = [&](const Selection& selection) {
    const double condition = certify(model, selection.design).condition();
    return condition <= *request.condition;
  };
  Index size = std::min(least_points(model, request), most);
  Index failed = size - 1;
  Selection best = attempt(size);
  for (Index step = std::max<Index>(1, size / 8); !meets(best); step *= 2) {
    if (size == most) return best;
    failed = std::exchange(size, std::min(size + step, most));
    best = attempt(size);
  }
  while (size - failed > 1) {
    const Index middle = (failed + size) / 2;
    Selection smaller = attempt(middle);
    if (meets(smaller)) {
      size = middle;
      best = std::move(smaller);
    } else {
      failed = middle;
    }
  }
  return best;
}

void balance_weights(const Model& model, Design& design) {
  const auto [alpha, beta] = certify(model, design);
  if (beta > 0) scale(design.weights, 2 / ((alpha * alpha) + (beta * beta)));
}

}  // namespace sonde::l2
