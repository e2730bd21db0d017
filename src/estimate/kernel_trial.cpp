#include "estimate/kernel_trial.hpp"

#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/radial.hpp>

namespace sonde {

KernelTrial::KernelTrial(const Snapshots& sample, Split split, const Lesson& lesson,
                         std::vector<Index> sensors, Index most_spared, Random noise)
    : sample_(&sample),
      split_(std::move(split)),
      raw_readings_(simulated_readings(sample, sensors, split_.test, noise)) {
  const Index count = sample.variable_count();
  const Index m = sample.observed;
  const Matrix mix = lesson.pod.leading(std::min(most_spared, lesson.pod.rank()));
  std::vector<Columns> features;
  std::vector<Columns> modes;
  for (Index v = 0; v < count; ++v) {
    features.push_back(anomalies(sample, v, split_.training));
    modes.push_back(mixed_columns(features.back(), mix));
  }
  Dictionary cells = sample.cells;
  cells.attach(Block::kernel, side_by_side(features));
  cells.attach(Block::basis, side_by_side(modes));
  modes_ = basis_matrix(*tabulated_subspace(mix.cols()), cells, count);
  cells.attach(Block::extra, sample.root_weights);
  sensors_ = cells.find(sensors);
  const auto space = covariance_space(cells, m, std::vector<double>(count));
  covariances_ = kernel_matrix(*space->columns(sensors_), count, cells, {0, sensors_.rows() * m});
  for (Index row = 0; row < covariances_.rows(); ++row) {
    weights_.push_back(cells.value(Block::extra, row / count) /
                       sample.variables[row % count].scale);
  }
  for (Index j = 0; j < covariances_.cols(); ++j) {
    units_.push_back(1 / std::sqrt(lesson.mean_variances[j % m]));
    noises_.push_back(sample.variables[j % m].noise / lesson.mean_variances[j % m]);
    scale(covariances_.col(j), units_[j]);
    weights_[row_of_reading(j)] = 0;
  }
}

Index KernelTrial::row_of_reading(Index reading) const {
  const Index cell = sample_->cells.row_of(sensors_.index(reading / sample_->observed));
  return (cell * sample_->variable_count()) + (reading % sample_->observed);
}

void KernelTrial::centre(double half_life) {
  const Index count = sample_->variable_count();
  const Index tests = std::ssize(split_.test);
  truth_ = Matrix(covariances_.rows(), tests);
  std::vector<double> means(truth_.rows());
  for (Index v = 0; v < count; ++v) {
    const Columns mean = snapshot_mean(*sample_, v, split_.training, half_life);
    Dictionary cells = sample_->cells;
    cells.attach(Block::extra, side_by_side({departures(*sample_, v, split_.test, mean), mean}));
    const Matrix values = cells.matrix(Block::extra);
    for (Index i = 0; i < cells.rows(); ++i) {
      const Index row = (i * count) + v;
      for (Index t = 0; t < tests; ++t) truth_(row, t) = weights_[row] * values(i, t);
      means[row] = values(i, tests);
    }
  }
  readings_ = raw_readings_;
  for (Index j = 0; j < readings_.rows(); ++j) {
    const double mean = means[row_of_reading(j)];
    for (Index t = 0; t < tests; ++t) readings_(j, t) = units_[j] * (readings_(j, t) - mean);
  }
}

Matrix KernelTrial::tapered_columns(const Taper& taper) const {
  Matrix columns = covariances_;
  if (taper.share == 0) return columns;
  const Index count = sample_->variable_count();
  const Matrix spared = modes_.block(0, 0, modes_.rows(), std::min(taper.spared, modes_.cols()));
  Matrix loads(spared.cols(), columns.cols());
  for (Index j = 0; j < loads.cols(); ++j) {
    const Index row = row_of_reading(j);
    for (Index k = 0; k < loads.rows(); ++k) loads(k, j) = units_[j] * spared(row, k);
  }
  if (!loads.empty()) add_product(columns, -1, spared, loads);
  const auto radial = radial_space(Radial::matern32, taper.length, sample_->cells.embedding());
  const Matrix near =
      kernel_matrix(*radial->columns(sensors_), 1, sample_->cells, {0, sensors_.rows()});
  for (Index j = 0; j < columns.cols(); ++j) {
    const std::span correlations = near.col(j / sample_->observed);
    for (Index i = 0; i < near.rows(); ++i) {
      const double factor = 1 - (taper.share * (1 - correlations[i]));
      for (Index v = 0; v < count; ++v) columns((i * count) + v, j) *= factor;
    }
  }
  if (!loads.empty()) add_product(columns, 1, spared, loads);
  return columns;
}

std::vector<double> KernelTrial::losses(const Taper& taper, std::span<const double> nuggets) const {
  const LogEvent event("KernelTrial");
  const Index n = covariances_.cols();
  Matrix columns = tapered_columns(taper);
  Matrix kernel(n, n);
  for (Index i = 0; i < n; ++i) {
    const Index row = row_of_reading(i);
    for (Index j = 0; j < n; ++j) kernel(i, j) = units_[i] * columns(row, j);
    kernel(i, i) += noises_[i];
  }
  for (Index j = 0; j < n; ++j) {
    for (Index row = 0; row < columns.rows(); ++row) columns(row, j) *= weights_[row];
  }

  // In the kernel's eigenvectors a nugget only divides each coefficient.
  const Spectrum spectrum = eigen_decomposition(std::move(kernel));
  const Matrix functions = product(columns, spectrum.vectors);
  const Matrix loads = product(spectrum.vectors, readings_, Op::transposed);
  const Matrix linear = product(functions, truth_, Op::transposed);
  const Matrix quadratic = gram_matrix(functions);
  std::vector<double> squares(truth_.cols());
  for (Index t = 0; t < truth_.cols(); ++t) squares[t] = dot(truth_.col(t), truth_.col(t));

  std::vector<double> losses;
  for (const double nugget : nuggets) {
    Matrix filtered = loads;
    for (Index t = 0; t < loads.cols(); ++t) {
      for (Index i = 0; i < n; ++i) filtered(i, t) /= std::max(spectrum.values[i], 0.0) + nugget;
    }
    Matrix terms = product(quadratic, filtered);
    add_scaled(terms.values(), -2, linear.values());
    double& loss = losses.emplace_back();
    for (Index t = 0; t < loads.cols(); ++t) {
      loss += snapshot_loss(
          std::max(squares[t] + dot(filtered.col(t), terms.col(t)), 1e-14 * squares[t]));
    }
  }
  return losses;
}

}  // namespace sonde
