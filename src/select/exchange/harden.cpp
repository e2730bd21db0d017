#include <algorithm>
#include <cmath>

#include "select/exchange/search.hpp"
#include "select/exchange/swapper.hpp"

namespace sonde {
namespace {

/// A smooth stand-in for the largest mu, which lets the second worst point improve too.
double soft_worst(const std::vector<double>& mu) {
  constexpr double power = 24;
  const double worst = std::ranges::max(mu);
  double sum = 0;
  for (const double own : mu) sum += std::pow(own / worst, power);
  return std::isfinite(worst) ? worst * std::pow(sum, 1 / power) : worst;
}

/// One of the points whose failure hurts most.
Index critical_point(const std::vector<double>& mu, Random random) {
  std::vector<double> odds(mu.size());
  for (std::size_t i = 0; i < mu.size(); ++i) {
    odds[i] = std::min(mu[i], 1e100) * std::pow(-std::log(random.uniform(i)), -0.05);
  }
  return std::ranges::max_element(odds) - odds.begin();
}

}  // namespace

/// Proposals are swaps that help the design without a critical point; the true mu decides.
Found harden(const SearchSpace& space, const Points& start, const Schedule& schedule) {
  const Problem& problem = space.problem;
  const Index first = space.constraints.fixed.rows();
  const auto failures = [&](const Points& design) {
    return mu_without_each(factorise(*problem.space, *problem.subspace, design));
  };
  std::vector<Index> indices = new_indices(start, space.constraints);
  std::vector<double> mu = failures(start);
  Found best{indices, std::pow(std::ranges::max(mu), -2)};
  // A trial factors the design, which for many points costs more than a pass over the pool.
  const auto width = static_cast<double>(start.rows() + problem.dimension());
  const auto trials = static_cast<Index>(
      static_cast<double>(schedule.sweeps * std::ssize(indices)) * std::min(1.0, 100 / width));
  for (Index trial = 0; trial < trials && best.merit < space.goal.enough && start.rows() > 1;) {
    const Random random = schedule.random.stream(trial++);
    const Index absent = critical_point(mu, random.stream(0));
    Swapper swapper(problem, space.pool, space.constraints, space.design(indices), absent);
    swapper.refresh({}, 0.5);
    swapper.set_temperature(schedule.temperature * random.uniform(0), random.stream(1));
    for (Index offer = 1; offer <= std::ssize(indices); ++offer, ++trial) {
      const Index point = first + random.below(std::ssize(indices), offer);
      const auto index =
          point != absent ? swapper.propose(point - (point > absent ? 1 : 0)) : std::nullopt;
      if (!index) continue;
      std::vector<Index> changed = indices;
      changed[point - first] = *index;
      std::vector<double> changed_mu = failures(space.design(changed));
      if (!(soft_worst(changed_mu) < soft_worst(mu))) continue;
      indices = std::move(changed);
      mu = std::move(changed_mu);
      const double merit = std::pow(std::ranges::max(mu), -2);
      if (merit > best.merit) best = {indices, merit};
      break;
    }
  }
  return best;
}

}  // namespace sonde
