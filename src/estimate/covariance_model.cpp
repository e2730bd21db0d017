#include "estimate/covariance_model.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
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

/// The modes that `mix` gives, and then what they leave of the anomalies. Products of rows stay.
Columns with_modes_apart(Columns anomalies, const Matrix& mix) {
  if (mix.cols() == 0) return anomalies;
  Matrix back = mix.transposed();
  scale(back.values(), -1);
  return computed_block(mix.cols() + mix.rows(), [anomalies, mix, back](Index number, double* out) {
    const double* values = anomalies->tile(number);
    double* rest = column(out, mix.cols());
    multiply({values, mix.rows()}, mix, out);
    std::copy_n(values, mix.rows() * tile_rows, rest);
    multiply({out, mix.cols()}, back, rest, Into::add);
  });
}

/// A snapshot is the mean plus the modes times its loads.
Matrix mode_loads(const Lesson& lesson, const Times& times, Index modes) {
  const double root = std::sqrt(static_cast<double>(lesson.times.size()));
  Matrix loads(modes, std::ssize(times));
  for (Index j = 0; j < loads.cols(); ++j) {
    const Index t = std::ranges::lower_bound(lesson.times, times[j]) - lesson.times.begin();
    for (Index k = 0; k < modes; ++k) loads(k, j) = root * lesson.pod.mix(t, k);
  }
  return loads;
}

}  // namespace

Dictionary with_features(Dictionary cells, std::vector<Columns> anomalies, const Pod& pod,
                         const Taper& taper) {
  // Zeros stand for modes that the snapshots lack.
  Matrix mix = pod.mix;
  mix.resize(mix.rows(), taper.spared);
  for (Columns& part : anomalies) part = with_modes_apart(part, mix);
  cells.attach(Block::kernel, side_by_side(std::move(anomalies)));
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
  // By Woodbury's formula the modes' V-products are (plain^-1 + the shares that stay)^-1.
  Matrix inverse = gram_matrix(inverse_factor_of(plain));
  for (Index j = 0; j < d; ++j)
    inverse(j, j) += j < recipe.taper.spared ? 1 : 1 - recipe.taper.share;
  const Matrix products = gram_matrix(inverse_factor_of(inverse));
  return product(mix, inverse_factor_of(products), Op::plain, Op::transposed);
}

Model covariance_model(const Snapshots& data, const Lesson& lesson, const Recipe& recipe,
                       const Matrix& modes) {
  const Taper& taper = recipe.taper;
  const Index guessed = std::min(recipe.guessed_modes, lesson.pod.rank());
  Model model{.analogue_times = thinned(lesson.times)};
  model.analogues = {.loads = mode_loads(lesson, model.analogue_times, guessed),
                     .likeness = recipe.likeness};
  std::vector<Columns> features;
  std::vector<Columns> bases;
  std::vector<double> nuggets;
  for (Index v = 0; v < data.variable_count(); ++v) {
    const Columns departures = anomalies(data, v, lesson.times);
    features.push_back(departures);
    bases.push_back(mixed_columns(departures, modes));
    if (guessed > 0) model.modes.push_back(mixed_columns(departures, lesson.pod.leading(guessed)));
    if (v < data.observed) model.analogues.spreads.push_back(std::sqrt(lesson.mean_variances[v]));
    nuggets.push_back(recipe.nugget * lesson.mean_variances[v]);
    model.means.push_back(snapshot_mean(data, v, lesson.times, recipe.half_life));
    model.error_scales.push_back({nuggets.back(), lesson.mean_variances[v]});
  }
  Dictionary cells = with_features(data.cells, features, lesson.pod, taper);
  cells.attach(Block::basis, side_by_side(bases));
  const auto energies = std::span(lesson.pod.energies).first(modes.cols());
  model.problem = {
      cells, covariance_space(cells, data.observed, nuggets, taper),
      tabulated_subspace(modes.cols(), {energies.begin(), energies.end()}, mode_defect)};
  model.fields = covariance_space(cells, data.variable_count(), nuggets, taper);
  add_sensor_noise(model.problem, data);
  return model;
}

}  // namespace sonde
