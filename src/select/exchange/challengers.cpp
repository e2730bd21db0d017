#include "select/exchange/challengers.hpp"

#include <algorithm>
#include <sonde/parallel/petsc.hpp>

#include "select/exchange/crowding.hpp"
#include "select/exchange/swaps.hpp"

namespace sonde {
namespace {

struct Challenger {
  Index place;
  double score;
  Index index;
};

/// Within a place, the better comes first.
bool comes_before(const Challenger& a, const Challenger& b) {
  return std::tie(a.place, b.score, a.index) < std::tie(b.place, a.score, b.index);
}

/// A heap of the best so far, with the worst of them on top.
void offer_challengers(const Tile& tile, const double* scores, Index place, Index count,
                       std::vector<Challenger>& heap) {
  const auto bar = [&] { return std::ssize(heap) < count ? 0 : heap.front().score; };
  if (column_max(scores) <= bar()) return;
  for (Index i = 0; i < tile.rows(); ++i) {
    if (scores[i] <= bar()) continue;
    heap.push_back({place, scores[i], tile.index(i)});
    std::ranges::push_heap(heap, comes_before);
    if (std::ssize(heap) <= count) continue;
    std::ranges::pop_heap(heap, comes_before);
    heap.pop_back();
  }
}

std::vector<Index> best_of_all_ranks(Comm comm, const std::vector<std::vector<Challenger>>& heaps,
                                     Index count) {
  // A rank with a full list sets a bar below which no rank needs to speak.
  std::vector<double> bars;
  bars.reserve(heaps.size());
  for (const auto& heap : heaps) bars.push_back(std::ssize(heap) < count ? 0 : heap.front().score);
  comm.reduce(bars, MPI_MAX);
  std::vector<Challenger> all;
  for (const auto& heap : heaps) {
    std::ranges::copy_if(heap, std::back_inserter(all),
                         [&](const Challenger& c) { return c.score >= bars[c.place]; });
  }
  all = comm.concatenate(all);
  std::ranges::sort(all, comes_before);
  std::vector<Index> taken(heaps.size());
  std::vector<Index> indices;
  for (const Challenger& challenger : all) {
    if (taken[challenger.place]++ < count) indices.push_back(challenger.index);
  }
  return indices;
}

}  // namespace

std::vector<Index> find_challengers(const Problem& problem, const Constraints& constraints,
                                    const Goal& goal, const Points& design, Index count) {
  const LogEvent event("SondeChallenge");
  const Index n = design.rows();
  const Index first = constraints.fixed.rows();
  const Factorisation factors = factorise(*problem.space, *problem.subspace, design);
  const Metric metric(goal, factors, 0.8);
  SwapTerms terms(factors, metric);
  const std::vector<double> self = terms.self_terms();
  const auto columns = problem.space->columns(design);
  const SwapBase base(*problem.space, constraints);
  const Crowding crowding(problem.dictionary, constraints);
  const Matrix centres = crowding.positions(design);
  const std::vector<double> costs = costs_of(design, constraints);
  const double spare = constraints.affordable(n, constraints.spent(design));

  enum Column : std::uint8_t { diagonal, floor, blocked, cost, s, p, scores, column_count };
  const TileBuffer own(column_count);
  const TileBuffer basis(problem.dimension());
  const TileBuffer z(n);
  const TileBuffer kernel(n);
  const TileBuffer& c = kernel;
  std::vector<std::vector<Challenger>> heaps(n - first);
  for (Index t = 0; t < problem.dictionary.tiles(); ++t) {
    const Tile tile = problem.dictionary.tile(t);
    base.fill(tile, own[diagonal], own[floor], own[blocked], own[cost]);
    columns->fill(tile, 0, {0, n}, kernel.data());
    terms.assess(problem.subspace->values(tile, 0, basis.data()), kernel.data(), own[diagonal],
                 own[s], own[p]);
    terms.per_point(first, z.data(), c.data());
    const double* positions = crowding.applies() ? crowding.positions(tile) : nullptr;
    const auto stand = [&](Index point, double change) {
      if (positions != nullptr) crowding.count(positions, centres.col(point), change, own[blocked]);
    };
    for (Index j = 0; j < n; ++j) stand(j, 1);
    for (Index j = first; j < n; ++j) {
      stand(j, -1);
      swap_scores(metric,
                  {own[s], own[p], z[j - first], c[j - first], own[floor], own[blocked], own[cost]},
                  self[j], spare + costs[j], own[scores]);
      stand(j, 1);
      offer_challengers(tile, own[scores], j - first, count, heaps[j - first]);
    }
  }
  return best_of_all_ranks(problem.comm(), heaps, count);
}

}  // namespace sonde
