#include <algorithm>
#include <cmath>
#include <sonde/estimate/held_out.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {
namespace {

constexpr Index most_curve_entries = 64;

/// A shorter prefix gets fewer dimensions in proportion.
std::vector<double> error_curve(const Score& score, Index points, Index dimension,
                                Estimator estimator, double mean_error) {
  std::vector<double> curve(points, std::nan(""));
  const Index step = (points + most_curve_entries - 1) / most_curve_entries;
  for (Index n = points; n > 0; n -= step) {
    const Index d = ((dimension * n) + points - 1) / points;
    curve[n - 1] = std::sqrt(summed(score.errors(score.fit(n, d, estimator))) / mean_error);
  }
  return curve;
}

/// `count` allowed cells, or all if there are fewer, in random order.
std::vector<Index> random_sites(const Dictionary& cells, Index count, Random random) {
  struct Ticket {
    double draw;
    Index index;
  };
  const auto keep_least = [count](std::vector<Ticket>& tickets) {
    const auto end = tickets.begin() + std::min(count, std::ssize(tickets));
    std::ranges::partial_sort(tickets, end, {}, &Ticket::draw);
    tickets.erase(end, tickets.end());
  };
  std::vector<Ticket> tickets;
  for (Index row = 0; row < cells.rows(); ++row) {
    if (cells.has(Block::allowed) && cells.value(Block::allowed, row) == 0) continue;
    tickets.push_back({random.uniform(cells.index(row)), cells.index(row)});
  }
  keep_least(tickets);
  tickets = cells.comm().concatenate(tickets);
  keep_least(tickets);
  std::vector<Index> indices(tickets.size());
  std::ranges::transform(tickets, indices.begin(), &Ticket::index);
  return indices;
}

std::vector<double> random_curve(const Snapshots& data, const Recipe& recipe, const Model& model,
                                 Index points, const Times& test, double mean_error,
                                 Random random) {
  const bool costly = data.cells.size() > 30'000 || points > 100 || model.fields->solves_columns();
  std::vector<std::vector<double>> curves(costly ? 1 : 5);
  for (Index trial = 0; trial < std::ssize(curves); ++trial) {
    const std::vector<Index> sites = random_sites(data.cells, points, random.stream(trial));
    if (sites.empty()) break;
    const Score score(data, reconstruct(model, data, sites), test,
                      simulated_readings(data, sites, test, random));
    curves[trial] = error_curve(score, std::ssize(sites), model.problem.dimension(),
                                recipe.estimator, mean_error);
  }
  std::vector<double> medians(points, std::nan(""));
  for (Index i = 0; i < std::ssize(curves.front()); ++i) {
    if (std::isnan(curves.front()[i])) continue;
    std::vector<double> errors(curves.size());
    std::ranges::transform(curves, errors.begin(), [i](const auto& curve) { return curve[i]; });
    std::ranges::sort(errors);
    medians[i] = errors[errors.size() / 2];
  }
  return medians;
}

}  // namespace

HeldOut held_out_errors(Learner& learner, const Recipe& recipe, const Model& model,
                        const Reconstruction& reconstruction, const Times& test, Random random) {
  const LogEvent event("HeldOut");
  const Snapshots& data = learner.data();
  const std::vector<Index> sensors = cell_indices(reconstruction.sensors());
  const Index points = std::ssize(sensors);
  const Index d = reconstruction.dimension();
  const std::vector<double> of_mean = errors_of_mean(data, learner.times(), test);
  const double total = summed(of_mean);
  if (total == 0) {
    throw InputError(
        "{}: the held-out snapshots equal the mean of the others, so they show no error",
        data.cells.geometry().origin);
  }
  const Score score(data, reconstruction, test, simulated_readings(data, sensors, test, random));
  HeldOut held{.errors = error_curve(score, points, d, recipe.estimator, total),
               .random_errors = random_curve(data, recipe, model, points, test, total, random),
               .by_variable = score.errors(score.fit(points, d, recipe.estimator))};
  for (Index v = 0; v < data.variable_count(); ++v) {
    held.by_variable[v] = std::sqrt(held.by_variable[v] / of_mean[v]);
  }
  const Index modes = points * data.observed;
  const auto gains = projection_gains(data, learner.times(), learner.pod(modes), test, modes);
  for (Index n = 1; n <= points; ++n) {
    held.projection_errors.push_back(
        std::sqrt(std::max(1 - (gains[(n * data.observed) - 1] / total), 1e-15)));
  }
  return held;
}

SizedTuning fewest_sensors(Learner& learner, Request request, double target) {
  const Index most = *request.points;
  const auto tuned = [&](Index points) {
    request.points = points;
    request.monitor->progress("sensors for the target", static_cast<double>(points), 0);
    return SizedTuning{points, learner.tune(request)};
  };
  Index too_few = std::max<Index>(request.constraints.fixed.rows(), 1) - 1;
  SizedTuning best = tuned(std::min(most, std::max<Index>(too_few + 1, 8)));
  for (Index points = best.points; best.tuning.error > target;) {
    if (points == most) return best;
    too_few = points;
    points = std::min(most, 2 * points);
    SizedTuning next = tuned(points);
    if (next.tuning.error < best.tuning.error) best = std::move(next);
  }
  while (too_few + 1 < best.points) {
    SizedTuning middle = tuned((too_few + best.points) / 2);
    if (middle.tuning.error <= target) {
      best = std::move(middle);
    } else {
      too_few = middle.points;
    }
  }
  return best;
}

}  // namespace sonde
