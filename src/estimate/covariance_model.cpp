#include "estimate/covariance_model.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>

#include "estimate/folds.hpp"

namespace sonde {
namespace {

/// The rounding of a mode's values adds at most this to its norm, down to the least mode kept.
constexpr double mode_defect = 1e-7;

Matrix inverse_factor_of(Matrix products) {
  if (!cholesky(products)) throw SolverError("the snapshots' modes are dependent to rounding");
  return invert_lower(std::move(products));
}

}  // namespace

Dictionary cells_with_anomalies(const Snapshots& data, const Times& times) {
  std::vector<Columns> parts;
  parts.reserve(data.variables.size());
  for (Index v = 0; v < data.variable_count(); ++v) parts.push_back(anomalies(data, v, times));
  Dictionary cells = data.cells;
  cells.attach(Block::kernel, side_by_side(parts));
  return cells;
}

Matrix orthonormal_modes(const Snapshots& data, const Lesson& lesson, const Recipe& recipe) {
  const Index d = std::min(recipe.dimension, lesson.pod.rank());
  const Matrix mix = lesson.pod.leading(d);
  Matrix plain(d, d);
  for (Index v = 0; v < data.variable_count(); ++v) {
    const Columns modes = mixed_columns(anomalies(data, v, lesson.times), mix);
    add_scaled(plain.values(), 1 / (recipe.nugget * lesson.mean_variances[v]),
               cross_products(data.cells, *modes, *modes).values());
  }
  // By Woodbury's formula the modes' V-products are (plain^-1 + (1 - share) I)^-1.
  Matrix inverse = gram_matrix(inverse_factor_of(plain));
  for (Index j = 0; j < d; ++j) inverse(j, j) += 1 - recipe.taper.share;
  const Matrix products = gram_matrix(inverse_factor_of(inverse));
  return product(mix, inverse_factor_of(products), Op::plain, Op::transposed);
}

Model covariance_model(const Snapshots& data, const Lesson& lesson, const Recipe& recipe,
                       const Matrix& modes) {
  Dictionary cells = cells_with_anomalies(data, lesson.times);
  const Index count = std::ssize(lesson.times);
  Model model;
  std::vector<Columns> bases;
  std::vector<double> nuggets;
  for (Index v = 0; v < data.variable_count(); ++v) {
    bases.push_back(mixed_columns(
        column_range(cells.source(Block::kernel), {v * count, (v + 1) * count}), modes));
    nuggets.push_back(recipe.nugget * lesson.mean_variances[v]);
    model.means.push_back(snapshot_mean(data, v, lesson.times, recipe.half_life));
    model.error_scales.push_back({nuggets.back(), lesson.mean_variances[v]});
  }
  cells.attach(Block::basis, side_by_side(bases));
  const auto energies = std::span(lesson.pod.energies).first(modes.cols());
  model.problem = {
      cells, covariance_space(cells, data.observed, nuggets, recipe.taper),
      tabulated_subspace(modes.cols(), {energies.begin(), energies.end()}, mode_defect)};
  model.fields = covariance_space(cells, data.variable_count(), nuggets, recipe.taper);
  add_sensor_noise(model.problem, data);
  return model;
}

PickingModes::PickingModes(const Snapshots& data, const Lesson& lesson, Index points)
    : cells_(data.cells), energies_(lesson.pod.energies) {
  const LogEvent event("PickingModes");
  const double total = summed(energies_);
  const Index count = std::min(lesson.pod.rank(), std::max<Index>(128, 3 * points * data.observed));
  tail_ = summed(std::span(energies_).subspan(count)) / total;
  energies_.resize(count);
  scale(energies_, 1 / total);

  std::vector<Columns> parts;
  for (Index v = 0; v < data.observed; ++v) {
    const SnapshotVariable& variable = data.variables[v];
    // In multiples of the variable's own spread, which single precision always holds.
    Matrix mix = lesson.pod.leading(count);
    scale(mix.values(), 1 / std::sqrt(lesson.mean_variances[v]));
    parts.push_back(mixed_columns(anomalies(data, v, lesson.times), std::move(mix)));
    noises_.push_back(variable.noise / lesson.mean_variances[v]);
  }
  const Columns modes = side_by_side(parts);
  const auto stored = std::make_shared<PackedTiles>(cells_.rows(), modes->width(), true);
  for (Index number = 0; number < cells_.tiles(); ++number) {
    stored->store_tile(number, modes->tile(number));
  }
  cells_.attach(Block::kernel, stored);
  cells_.attach(Block::basis, stored);
}

Problem PickingModes::problem(double nugget) const {
  std::vector<double> nuggets = noises_;
  for (double& each : nuggets) each += nugget + tail_;
  return {cells_, covariance_space(cells_, std::ssize(nuggets), nuggets),
          tabulated_subspace(std::ssize(energies_), energies_)};
}

}  // namespace sonde
