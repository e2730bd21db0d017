#include "estimate/folds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/space/noise.hpp>

namespace sonde {
namespace {

/// A spacing that parts the new points that share a place with another point; 0 if none does.
double parting_spacing(const Dictionary& cells, const Points& points, Index fixed) {
  const Matrix positions = cells.embedding()(points);
  double extent = 0;
  for (const double x : positions.values()) extent = std::max(extent, std::abs(x));
  const double spacing = std::max(1e-12 * extent, 1e-100);
  for (Index i = fixed; i < points.rows(); ++i) {
    for (Index j = 0; j < i; ++j) {
      if (std::ranges::equal(positions.col(i), positions.col(j),
                             [&](double a, double b) { return std::abs(a - b) < spacing; })) {
        return 16 * spacing;
      }
    }
  }
  return 0;
}

}  // namespace

Times thinned(const Times& times) {
  const Index count = std::min<Index>(std::ssize(times), 256);
  Times kept(count);
  for (Index i = 0; i < count; ++i) kept[i] = times[i * std::ssize(times) / count];
  return kept;
}

std::vector<Split> blocked_splits(const Times& times, bool interleaved) {
  const Index count = std::ssize(times);
  const Index blocks = interleaved ? count : std::min<Index>(count, 10);
  std::vector<Split> splits(std::min<Index>(count, 5));
  for (Index fold = 0; fold < std::ssize(splits); ++fold) {
    Split& split = splits[fold];
    for (Index i = 0; i < count; ++i) {
      (i * blocks / count % 5 == fold ? split.test : split.training).push_back(times[i]);
    }
    split.test = thinned(split.test);
  }
  return splits;
}

std::vector<Split> forward_splits(const Times& times) {
  const auto tenths = [&](Index count) { return times.begin() + (count * std::ssize(times) / 10); };
  std::vector<Split> splits;
  for (const Index cut : {6, 7, 8}) {
    splits.push_back({{times.begin(), tenths(cut)}, thinned({tenths(cut), tenths(cut + 2)})});
  }
  return splits;
}

Selection select_on_cells(const Problem& problem, Request request, const Method& method) {
  Points& fixed = request.constraints.fixed;
  if (fixed.rows() > 0) fixed = problem.dictionary.find(cell_indices(fixed));
  if (request.points == fixed.rows()) return {.points = fixed};
  return method(problem, request);
}

Selection pick_sensors(const Problem& problem, Request request, const Method& method) {
  Selection selection = select_on_cells(problem, request, method);
  if (request.constraints.spacing > 0) return selection;
  request.constraints.spacing =
      parting_spacing(problem.dictionary, selection.points, request.constraints.fixed.rows());
  if (request.constraints.spacing == 0) return selection;
  // A checkpoint belongs to the first selection.
  request.monitor = &Monitor::silent();
  return select_on_cells(problem, request, method);
}

Request quiet_request(Request request) {
  request.monitor = &Monitor::silent();
  request.mu.reset();
  request.effort = std::min(request.effort, 0.3);
  return request;
}

void add_sensor_noise(Problem& problem, const Snapshots& data) {
  const std::span observed = std::span(data.variables).first(data.observed);
  if (std::ranges::max(observed, {}, &SnapshotVariable::noise).noise == 0) return;
  problem.dictionary.attach(
      Block::noise, computed_block(data.observed, [variables = data.variables, m = data.observed](
                                                      Index /*number*/, double* out) {
        for (Index v = 0; v < m; ++v) std::fill_n(column(out, v), tile_rows, variables[v].noise);
      }));
  problem.space = with_noise(problem.space, 0);
}

std::vector<Index> dimension_ladder(Index most) {
  std::vector<Index> ladder;
  for (Index d = 1; d < most; d = std::max<Index>(d + 1, std::lround(d * std::numbers::sqrt2))) {
    ladder.push_back(d);
  }
  ladder.push_back(most);
  return ladder;
}

double snapshot_loss(double squared_error) { return std::sqrt(std::sqrt(squared_error)); }

std::vector<double> errors_and_loss(const Matrix& errors) {
  std::vector<double> sums = product(errors, std::vector<double>(errors.cols(), 1));
  sums.push_back(0);
  for (Index j = 0; j < errors.cols(); ++j) sums.back() += snapshot_loss(summed(errors.col(j)));
  return sums;
}

const Verdict& best_verdict(std::span<const Verdict> verdicts, Index most) {
  const Verdict* best = &*std::ranges::min_element(verdicts, {}, &Verdict::loss);
  const double about_as_good = loss_factor(1.002) * best->loss();
  for (const Verdict& verdict : verdicts) {
    const bool certified = verdict.estimator == Estimator::pbdw &&
                           verdict.dimension <= std::max(most, verdicts.front().dimension);
    if (certified && verdict.loss() <= about_as_good) best = &verdict;
  }
  return *best;
}

void adopt_verdict(Tuning& tuning, const Verdict& verdict, const Snapshots& data, Index tested,
                   double mean_error) {
  tuning.recipe.dimension = verdict.dimension;
  tuning.recipe.estimator = verdict.estimator;
  tuning.squared_errors.assign(verdict.errors.begin(), verdict.errors.end() - 1);
  tuning.error = std::sqrt(summed(tuning.squared_errors) / mean_error);
  const double weight = column_sums(data.cells, *squared_row_norms(data.root_weights)).front();

  for (Index v = 0; v < data.variable_count(); ++v) {
    tuning.squared_errors[v] *=
        std::pow(data.variables[v].scale, 2) / (weight * static_cast<double>(tested));
  }
  std::vector<double> misfits = verdict.misfits;
  std::ranges::sort(misfits);
  tuning.misfit_limit = 1.5 * misfits[misfits.size() * 95 / 100];
}

}  // namespace sonde
