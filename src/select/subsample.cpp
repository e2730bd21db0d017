#include <algorithm>
#include <cmath>
#include <sonde/parallel/limits.hpp>
#include <sonde/select/density.hpp>
#include <sonde/select/sampler.hpp>

namespace sonde {

Selection subsample_greedily(const Problem& problem, const Request& request, const Points& pool) {
  const std::vector<Index> rows =
      own_rows(problem.dictionary, new_indices(pool, request.constraints));
  Problem within = problem;
  within.dictionary = part_of(problem.dictionary, rows);
  return select_greedy(within, request, eta_rule);
}

Selection select_sivs_greedy(const Problem& problem, const Request& request, double beta) {
  // The greedy stage sees to the spacing and the budget.
  Request wide = request;
  wide.constraints = {.fixed = request.constraints.fixed};
  wide.points.reset();
  wide.mu = 1 + ((request.mu.value_or(2) - 1) / beta);
  SamplerOptions options;
  if (request.points) {
    options.least_points = static_cast<Index>(
        std::min<double>(std::ceil(beta * static_cast<double>(*request.points)), limits::points));
  }
  Selection pool = Sampler(problem, wide, options).draw(request.random);
  // Selection from a pool is quick, and a resumed run repeats it.
  Request narrow = request;
  narrow.monitor = wide.monitor = &Monitor::silent();
  Selection selection = subsample_greedily(problem, narrow, pool.points);
  // A spacing rules out much of a small pool.
  constexpr Index largest_thickened = 500;
  while (request.constraints.spacing > 0 && !selection.shortfall.empty() &&
         pool.shortfall.empty() && pool.points.rows() <= largest_thickened) {
    options.least_points = 4 * pool.points.rows();
    pool = Sampler(problem, wide, options).draw(request.random);
    selection = subsample_greedily(problem, narrow, pool.points);
  }
  if (!selection.shortfall.empty()) {
    selection.shortfall =
        pool.shortfall.empty() || request.constraints.interact()
            ? fmt::format("{} (among the {} points that sivs drew; see design.beta)",
                          selection.shortfall, pool.points.rows())
            : pool.shortfall;
  }
  selection.storage = pool.storage;
  selection.passes = pool.passes;
  return selection;
}

}  // namespace sonde
