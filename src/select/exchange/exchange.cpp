#include "select/exchange/exchange.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/parallel/petsc.hpp>
#include <sonde/select/density.hpp>

#include "select/exchange/challengers.hpp"

namespace sonde {
namespace {

/// Enough to stand for a dictionary, and few enough to stay in cache for small designs.
Index planned_pool_rows(const Problem& problem, Index points) {
  constexpr Index most_values = 5'000'000;
  const Index m = problem.space->readings();
  const Index fitting = most_values / (m * ((points * m) + problem.dimension()));
  return std::max(std::min<Index>(5000, fitting), 3 * points);
}

}  // namespace

Exchange::Exchange(const Problem& problem, const Request& request, const Goal& goal,
                   const Points& greedy, Journal& journal)
    : problem_(problem),
      request_(request),
      goal_(goal),
      journal_(journal),
      pool_rows_(planned_pool_rows(problem, greedy.rows())),
      whole_(problem.dictionary.size() <= pool_rows_),
      base_(new_indices(greedy, request.constraints)) {
  const Points sample = problem.dictionary.sample(whole_ ? pool_rows_ : pool_rows_ * 3 / 5,
                                                  request.random.stream(0x706f6f6c));
  for (Index i = 0; i < sample.rows(); ++i) base_.push_back(sample.index(i));
  set_pool(base_);
}

/// Every rank holds the whole pool, unless kernel columns exist on each rank's own candidates only.
void Exchange::set_pool(std::span<const Index> indices) {
  const Dictionary& all = problem_.dictionary;
  const std::vector<Index> rows = own_rows(all, indices);
  pool_ = problem_.space->solves_columns() ? part_of(all, rows)
                                           : Dictionary(MPI_COMM_SELF, all.gather(rows),
                                                        {.geographic = all.geometry().geographic});
}

Found Exchange::assess(std::vector<Index> indices) const {
  const double merit = goal_.merit(problem_, space().design(indices));
  return {std::move(indices), problem_.comm().min(merit)};
}

std::vector<Index> Exchange::greedy(RuleMaker rule, Index points) const {
  Problem within = problem_;
  within.dictionary = pool_;
  const Request request{.points = points, .constraints = request_.constraints};
  return new_indices(select_greedy(within, request, rule).points, request_.constraints);
}

Index Exchange::sweeps_for(Index points, double share) const {
  // Work is in values that a pass over the pool reads; a second has several billions.
  const auto n = static_cast<double>(points * problem_.space->readings());
  const auto free = static_cast<double>(points - request_.constraints.fixed.rows());
  const double width = n + static_cast<double>(problem_.dimension());
  const auto pass = [&](Index rows) { return static_cast<double>(rows) * (width + 30); };
  const double work = std::max(6e9, 0.3 * n * pass(problem_.dictionary.size()));
  // Factoring and assessing afresh costs about as much as offering n / 6 points.
  const double offers = swaps_fast() ? free + (n / 6) : free * n / 2;
  const double sweep = offers * (pass(pool_.size()) + (12 * n * width));
  // Each swap is a solve in some spaces, and the expected error has few poor local optima.
  double useful = std::max(64 + (16 * free), std::min(400.0, 2e7 / sweep));
  if (!goal_.weights.empty() || !swaps_fast()) useful = 24;
  if (problem_.space->solves_columns()) useful = 4;
  // Near n = d a few sweeps gain much, and are worth their cost. Far beyond it they gain little.
  const double least =
      6 * std::pow(std::min(1.0, static_cast<double>(problem_.dimension()) / n), 2);
  const double sweeps = request_.effort * std::min(useful, std::max(work / sweep, least));
  return sweeps < 0.5 ? 0 : static_cast<Index>(std::ceil(share * sweeps));
}

bool Exchange::worthwhile(const Found& found) const {
  return !found.indices.empty() &&
         sweeps_for(request_.constraints.fixed.rows() + std::ssize(found.indices), 1) > 0;
}

Found Exchange::search(const Points& start, const Schedule& schedule) const {
  if (!swaps_fast()) return repick(space(), start, schedule);
  if (!goal_.robust) return anneal(space(), start, schedule);
  // A design that is good as a whole is the start for one that survives a failure.
  const Goal plain;
  Schedule half = schedule;
  half.sweeps = (schedule.sweeps + 1) / 2;
  const Points good =
      space().design(anneal({problem_, pool_, request_.constraints, plain}, start, half).indices);
  const bool better = goal_.merit(problem_, good) >= goal_.merit(problem_, start);
  return harden(space(), better ? good : start, half);
}

Found Exchange::best_of_chains(const Found& start, double share, bool warm, Random random) const {
  const Points first = design(start);
  const Index sweeps = sweeps_for(first.rows(), share);
  if (problem_.space->solves_columns()) return search(first, {sweeps});

  const bool hot = swaps_fast() && goal_.weights.empty();
  // Among few candidates, many short chains do better than a few long ones.
  const Index length = 6 + std::min(3 * std::ssize(start.indices), pool_.size() / 6);
  const Index chains =
      hot && sweeps >= 24 ? std::clamp<Index>(sweeps / length / 2 * 2, 2, 4096) : 1;
  const Comm comm = problem_.comm();
  Found best{start.indices, -std::numeric_limits<double>::infinity()};
  Index best_chain = chains;
  comm.agree([&] {
    for (Index chain = comm.rank(); chain < chains && best.merit < goal_.enough;
         chain += comm.size()) {
      const double temperature = warm ? 0.1 : 0.4;
      Found found = search(first, {sweeps / chains, hot ? temperature : 0, random.stream(chain),
                                   chain > 0 && !warm});
      if (found.merit <= best.merit) continue;
      best = std::move(found);
      best_chain = chain;
    }
  });
  // The first chain that is good enough wins, so no rank needs to run later ones.
  const double standing = std::min(best.merit, goal_.enough);
  const Index winner = comm.min(standing == comm.max(standing) ? best_chain : chains);
  comm.broadcast(best.indices, static_cast<int>(winner % comm.size()));
  return best;
}

Found Exchange::improve(const Found& start, double share, bool warm) {
  const LogEvent event("SondeExchange");
  const Random random = request_.random.stream(0x73776170).stream(searches_++);
  if (!worthwhile(start)) return start;
  request_.monitor->progress("exchange", static_cast<double>(searches_), 0);
  const Found found =
      assess(journal_.run([&] { return best_of_chains(start, share, warm, random).indices; }));
  const Found& better = found.merit > start.merit ? found : start;
  // The caller may come back to it after the challengers have changed.
  base_.insert(base_.end(), better.indices.begin(), better.indices.end());
  return better;
}

void Exchange::enrich(const Found& found) {
  if (whole_ || !swaps_fast() || !worthwhile(found)) return;
  const Index count = std::max<Index>(2, pool_rows_ * 2 / 5 / std::ssize(found.indices));
  std::vector<Index> indices = journal_.run([&] {
    return find_challengers(problem_, request_.constraints, goal_, design(found), count);
  });
  base_.insert(base_.end(), found.indices.begin(), found.indices.end());
  indices.insert(indices.end(), base_.begin(), base_.end());
  set_pool(indices);
}

Found Exchange::prune(const Found& found) const {
  const std::vector<double> mu = mu_without_each(
      factorise(*problem_.space, *problem_.subspace, design(found)), problem_.comm());
  const auto own = std::span(mu).last(found.indices.size());
  std::vector<Index> indices = found.indices;
  indices.erase(indices.begin() + (std::ranges::min_element(own) - own.begin()));
  return assess(std::move(indices));
}

}  // namespace sonde
