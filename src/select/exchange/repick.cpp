#include <sonde/select/residuals.hpp>

#include "select/exchange/search.hpp"

namespace sonde {
namespace {

/// Goes round until nothing changes. A swap stands if it raises the merit, or if it is `trusted`.
void repick_under(RuleMaker rule, bool trusted, const SearchSpace& space, Index sweeps,
                  Found& best) {
  Picks picks(space.problem, rule(*space.problem.subspace));
  picks.add(space.constraints.fixed);
  picks.settle();
  // The budget bars candidates here, and does not weigh their gains.
  Constraints unpriced = space.constraints;
  unpriced.budget = std::numeric_limits<double>::infinity();
  Residuals residuals(space.pool, picks, unpriced, Storage::stored);

  std::vector<Index> indices = best.indices;
  const Index count = std::ssize(indices);
  for (Index turn = 0, idle = 0; turn < sweeps * count && idle < count; ++turn, ++idle) {
    std::vector<Index> changed = indices;
    changed.erase(changed.begin() + (turn % count));
    picks.truncate(space.constraints.fixed.rows());
    picks.add(space.pool.find(changed));
    residuals.rewind();
    residuals.catch_up();
    const Index index = residuals.choose().index;
    if (index < 0 || index == indices[turn % count]) continue;
    changed.insert(changed.begin() + (turn % count), index);
    const Points design = space.design(changed);
    if (space.constraints.affordable(design.rows(), space.constraints.spent(design)) < 0) continue;
    const double merit = space.goal.merit(space.problem, design);
    if (merit > best.merit) {
      best = {changed, merit};
    } else if (!trusted) {
      continue;
    }
    indices = std::move(changed);
    idle = 0;
  }
}

}  // namespace

Found repick(const SearchSpace& space, const Points& start, const Schedule& schedule) {
  Found best{new_indices(start, space.constraints), space.goal.merit(space.problem, start)};
  if (space.goal.weights.empty()) {
    const Index half = (schedule.sweeps + 1) / 2;
    repick_under(logdet_rule, true, space, half, best);
    repick_under(worst_case_rule, false, space, half, best);
  } else {
    const bool own = space.goal.weights == space.problem.subspace->variances();
    repick_under(own ? variance_rule : eta_rule, false, space, schedule.sweeps, best);
  }
  return best;
}

}  // namespace sonde
