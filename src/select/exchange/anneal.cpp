#include <algorithm>
#include <cmath>

#include "select/exchange/search.hpp"
#include "select/exchange/swapper.hpp"

namespace sonde {
namespace {

// The barrier stands this share of lambda_min below it. Results vary little with these three.
constexpr double first_gap = 0.25;
constexpr double last_gap = 0.06;
constexpr double last_temperature = 0.07;

/// Goes from `first` to `last` in equal ratios as `progress` goes from 0 to 1.
double in_ratios(double first, double last, double progress) {
  return first * std::pow(last / first, progress);
}

}  // namespace

Found anneal(const SearchSpace& space, const Points& start, const Schedule& schedule) {
  const Index first = space.constraints.fixed.rows();
  Swapper swapper(space.problem, space.pool, space.constraints, start);
  Found best{{}, -std::numeric_limits<double>::infinity()};
  const auto refresh = [&](double gap) {
    const double merit = swapper.refresh(space.goal, 1 - gap);
    if (merit > best.merit)
      best = {{swapper.indices().begin() + first, swapper.indices().end()}, merit};
  };
  const auto sweep = [&] {
    bool changed = false;
    for (Index place = first; place < start.rows(); ++place) {
      const auto index = swapper.propose(place);
      if (index) swapper.swap(place, *index);
      changed = changed || index;
    }
    return changed;
  };

  const Index cold = schedule.temperature > 0 ? std::min(schedule.sweeps, 3 + (schedule.sweeps / 8))
                                              : schedule.sweeps;
  const Index hot = schedule.sweeps - cold;
  if (schedule.restarts) {
    // Among few candidates the barrier may leave no way out of the start.
    refresh(1);
    swapper.set_temperature(1.5, schedule.random);
    sweep();
  }
  for (Index done = 0; done < hot; ++done) {
    const double progress = static_cast<double>(done) / static_cast<double>(hot);
    refresh(in_ratios(first_gap, last_gap, progress));
    if (best.merit >= space.goal.enough) break;
    swapper.set_temperature(in_ratios(schedule.temperature, last_temperature, progress),
                            schedule.random);
    sweep();
  }
  swapper.set_temperature(0, schedule.random);
  double gap = 0.1;
  for (Index done = 0; done < cold; ++done) {
    refresh(gap);
    const bool changed = sweep();
    if (!changed && (gap < 0.01 || !space.goal.weights.empty())) break;
    gap = std::max(0.005, gap * (changed ? 0.8 : 0.3));
  }
  if (!space.goal.weights.empty()) {
    refresh(1);
    return best;
  }
  // Against the barrier a swap must raise lambda_min itself, but t has to follow each one.
  constexpr double touching = 1e-4;
  refresh(touching);
  const Index count = start.rows() - first;
  for (Index turn = 0, idle = 0, left = 2 * cold; idle < count && left > 0; ++turn, ++idle) {
    const Index place = first + (turn % count);
    const auto index = swapper.propose(place);
    if (!index) continue;
    swapper.swap(place, *index);
    refresh(touching);
    idle = 0;
    --left;
  }
  return best;
}

}  // namespace sonde
