#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/estimate/score.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>

namespace sonde {
namespace {

Columns weighted_departures(const Snapshots& data, Index variable, const Times& test,
                            Columns mean) {
  return data.weighted(departures(data, variable, test, std::move(mean)), variable);
}

std::vector<double> column_squares(const Dictionary& cells, const TileSource& columns) {
  const Index count = columns.width() * tile_rows;
  return column_sums(cells, *computed_block(columns.width(), [&](Index number, double* out) {
                       const double* values = columns.tile(number);
                       std::transform(values, values + count, out, [](double x) { return x * x; });
                     }));
}

}  // namespace

Matrix simulated_readings(const Snapshots& data, std::span<const Index> sensors, const Times& test,
                          Random random) {
  Dictionary cells = data.cells;
  cells.attach(Block::kernel, data.values);
  const Matrix series = cells.find(sensors).matrix(Block::kernel);
  Matrix readings(std::ssize(sensors) * data.observed, std::ssize(test));
  for (Index row = 0; row < readings.rows(); ++row) {
    const Index i = row / data.observed;
    const Index v = row % data.observed;
    const double deviation = std::sqrt(data.variables[v].noise);
    const Random noise = random.stream(sensors[i]).stream(v);
    for (Index j = 0; j < readings.cols(); ++j) {
      readings(row, j) =
          series(i, (v * data.count) + test[j]) + (deviation * noise.normal(test[j]));
    }
  }
  return readings;
}

Score::Score(const Snapshots& data, const Reconstruction& reconstruction, const Times& test,
             const Matrix& readings)
    : reconstruction_(reconstruction),
      factors_(reconstruction.factors()),
      readings_(reconstruction.centred(readings)) {
  const LogEvent event("Score");
  // In the Newton basis coefficients are of the size of the fields, so errors do not cancel.
  const Matrix to_newton = invert_lower(factors_.cholesky).transposed();
  for (Index v = 0; v < data.variable_count(); ++v) {
    const Reconstruction::Part& part = reconstruction.parts()[v];
    const Columns truth = departures(data, v, test, part.mean);
    std::vector<Columns> parts;
    parts.push_back(mixed_columns(part.columns, to_newton));
    parts.push_back(part.basis);
    if (part.modes) parts.push_back(part.modes);
    parts.push_back(truth);
    const Columns all = data.weighted(side_by_side(parts), v);
    const Index count = all->width() - truth->width();
    const Matrix both = cross_products(data.cells, *column_range(all, {0, count}), *all);
    products_.push_back({both.block(0, 0, count, count),
                         both.block(0, count, count, truth->width()),
                         column_squares(data.cells, *data.weighted(truth, v))});
  }
}

GuidedFit Score::fit(Index points, Index dimension, Estimator estimator) const {
  const Index rows = points * factors_.readings;
  Factorisation leading = factors_;
  leading.cholesky.resize(rows, rows);
  leading.whitened.resize(rows, dimension);
  leading.informative.resize(rows);
  Matrix rest = readings_.block(0, 0, rows, readings_.cols());
  Matrix loads = reconstruction_.remove_guess(rest);
  return {fit_fields(std::move(leading), rest, estimator), std::move(loads)};
}

Matrix Score::snapshot_errors(const GuidedFit& fit) const {
  const Matrix newton = product(fit.factors.cholesky, fit.weights, Op::transposed);
  Matrix stacked(products_.front().normal.rows(), fit.fields());
  for (Index j = 0; j < fit.fields(); ++j) {
    std::ranges::copy(newton.col(j), &stacked(0, j));
    std::ranges::copy(fit.coefficients.col(j), &stacked(readings_.rows(), j));
    if (!fit.loads.empty()) std::ranges::copy_backward(fit.loads.col(j), stacked.col(j).end());
  }
  Matrix errors(std::ssize(products_), fit.fields());
  for (Index v = 0; v < errors.rows(); ++v) {
    Matrix terms = product(products_[v].normal, stacked);
    add_scaled(terms.values(), -2, products_[v].data.values());
    for (Index j = 0; j < fit.fields(); ++j) {
      const double square = products_[v].squares[j];
      // What is left is known to the rounding of the whole.
      errors(v, j) = std::max(square + dot(stacked.col(j), terms.col(j)), 1e-15 * square);
    }
  }
  return errors;
}

std::vector<double> Score::errors(const GuidedFit& fit) const {
  return product(snapshot_errors(fit), std::vector<double>(fit.fields(), 1));
}

std::vector<double> errors_of_mean(const Snapshots& data, const Times& training,
                                   const Times& test) {
  std::vector<double> errors(data.variables.size());
  for (Index v = 0; v < data.variable_count(); ++v) {
    errors[v] = summed(column_squares(
        data.cells, *weighted_departures(data, v, test, snapshot_mean(data, v, training))));
  }
  return errors;
}

std::vector<double> projection_gains(const Snapshots& data, const Times& training, const Pod& pod,
                                     const Times& test, Index modes) {
  const Index known = std::min(modes, pod.rank());
  Matrix parts(known, std::ssize(test));
  for (Index v = 0; v < data.variable_count(); ++v) {
    const Columns basis =
        data.weighted(mixed_columns(anomalies(data, v, training), pod.leading(known)), v);
    const Columns truth = weighted_departures(data, v, test, snapshot_mean(data, v, training));
    add_scaled(parts.values(), 1, cross_products(data.cells, *basis, *truth).values());
  }
  const Matrix by_mode = parts.transposed();
  std::vector<double> gains(modes);
  for (Index j = 0; j < known; ++j)
    gains[j] = dot(by_mode.col(j), by_mode.col(j)) / pod.energies[j];
  std::partial_sum(gains.begin(), gains.end(), gains.begin());
  return gains;
}

double summed(std::span<const double> errors) {
  return std::accumulate(errors.begin(), errors.end(), 0.0);
}

}  // namespace sonde
