#include <algorithm>
#include <cmath>
#include <map>
#include <sonde/estimate/held_out.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {
namespace {

constexpr Index most_curve_entries = 64;

/// A shorter prefix gets fewer dimensions in proportion, and with none it is interpolated.
std::vector<double> error_curve(const Score& score, Index points, Index dimension,
                                Estimator estimator, double mean_error) {
  std::vector<double> curve(points, std::nan(""));
  const Index step = (points + most_curve_entries - 1) / most_curve_entries;
  for (Index n = points; n > 0; n -= step) {
    const Index d = dimension * n / points;
    const GuidedFit fit =
        d > 0 ? score.fit(n, d, estimator) : score.fit(n, 1, Estimator::interpolation);
    curve[n - 1] = std::sqrt(summed(score.errors(fit)) / mean_error);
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
    // Random sensors may hardly see a subspace that was chosen for good ones.
    const auto plain =
        error_curve(score, std::ssize(sites), 1, Estimator::interpolation, mean_error);
    std::ranges::transform(curves[trial], plain, curves[trial].begin(),
                           [](double a, double b) { return std::min(a, b); });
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

std::optional<Index> fewest_that_meet(Range counts, double target,
                                      const std::function<double(Index)>& error) {
  // Errors fall about as a power of the count.
  struct Trial {
    Index count;
    double error;
  };
  Trial low{counts.begin - 1, HUGE_VAL};
  Trial high{counts.begin, error(counts.begin)};
  while (high.error > target) {
    if (high.count + 1 >= counts.end) return std::nullopt;
    const auto most = static_cast<double>(counts.end - 1);
    const double doublings = std::log2(most / static_cast<double>(high.count));
    const bool remote =
        high.count >= 16 && high.error * std::pow(high.error / low.error, 2 * doublings) > target;
    low = high;
    high.count =
        remote ? counts.end - 1 : std::min(counts.end - 1, std::max<Index>(2 * high.count, 6));
    high.error = error(high.count);
  }
  while (low.count + 1 < high.count) {
    const double share = std::log(low.error / target) / std::log(low.error / high.error);
    const double ratio = static_cast<double>(high.count) / static_cast<double>(low.count);
    const Index guess =
        std::lround(static_cast<double>(low.count) * std::pow(ratio, std::clamp(share, 0.2, 0.8)));
    const Index count = std::clamp(guess, low.count + 1, high.count - 1);
    const Trial middle{count, error(count)};
    (middle.error <= target ? high : low) = middle;
  }
  return high.count;
}

SizedTuning fewest_sensors(Learner& learner, Request request, double target) {
  std::map<Index, Tuning> tunings;
  const Range counts{std::max<Index>(request.constraints.fixed.rows(), 1), *request.points + 1};
  const auto fewest = fewest_that_meet(counts, target, [&](Index points) {
    request.points = points;
    request.monitor->progress("sensors for the target", static_cast<double>(points), 0);
    return (tunings[points] = learner.tune(request, Trials::thorough)).typical_error;
  });
  if (fewest) return {*fewest, tunings[*fewest]};
  const auto error_of = [](const auto& entry) { return entry.second.typical_error; };
  const double least = error_of(*std::ranges::min_element(tunings, {}, error_of));
  const auto enough = std::ranges::find_if(
      tunings, [&](const auto& entry) { return error_of(entry) <= 1.05 * least; });
  return {enough->first, enough->second};
}

}  // namespace sonde
