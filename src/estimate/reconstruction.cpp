#include <algorithm>
#include <cmath>
#include <sonde/estimate/reconstruction.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/noise.hpp>

// Block::kernel holds, variable after variable, k(y, y) and then the sensors' columns.
namespace sonde {
namespace {

class StoredKernelColumns final : public KernelColumns {
 public:
  explicit StoredKernelColumns(Index centres) : centres_(centres) {}
  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    const double* first = column(tile[Block::kernel], (reading * (centres_ + 1)) + 1);
    std::copy_n(column(first, columns.begin), columns.size() * tile_rows, out);
  }

 private:
  Index centres_;
};

/// Its only centres are all the sensors, and it knows no covariance between a cell's variables.
class StoredKernelSpace final : public Space {
 public:
  StoredKernelSpace(Index readings, Index centres, double rounding)
      : readings_(readings), centres_(centres), rounding_(rounding) {}
  [[nodiscard]] Index readings() const override { return readings_; }
  void diagonal(const Tile& tile, double* out) const override {
    std::fill_n(out, readings_ * readings_ * tile_rows, 0.0);
    for (Index a = 0; a < readings_; ++a) {
      std::copy_n(column(tile[Block::kernel], a * (centres_ + 1)), tile_rows,
                  column(out, a * (readings_ + 1)));
    }
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& /*sensors*/) const override {
    return std::make_unique<StoredKernelColumns>(centres_);
  }
  [[nodiscard]] double rounding() const override { return rounding_; }

 private:
  Index readings_;
  Index centres_;
  double rounding_;
};

class StoredBasis final : public Subspace {
 public:
  StoredBasis(Index dimension, const Reconstruction::Rounding& rounding)
      : dimension_(dimension), rounding_(rounding) {}
  [[nodiscard]] Index dimension() const override { return dimension_; }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    std::copy_n(column(tile[Block::basis], reading * dimension_), dimension_ * tile_rows, out);
  }
  [[nodiscard]] double rounding() const override { return rounding_.basis; }
  [[nodiscard]] double defect() const override { return rounding_.defect; }

 private:
  Index dimension_;
  Reconstruction::Rounding rounding_;
};

}  // namespace

Reconstruction::Reconstruction(const Dictionary& cells, std::vector<Part> parts,
                               std::span<const Index> sensors, std::vector<double> noise,
                               Rounding rounding)
    : parts_(std::move(parts)), rounding_(rounding), model_{.places = cells} {
  std::vector<Columns> kernels;
  std::vector<Columns> bases;
  std::vector<Columns> guesses;
  for (const Part& part : parts_) {
    kernels.insert(kernels.end(), {part.variance, part.columns});
    bases.push_back(part.basis);
    guesses.push_back(part.modes ? side_by_side({part.mean, part.modes}) : part.mean);
  }
  model_.places.attach(Block::kernel, side_by_side(kernels));
  model_.places.attach(Block::basis, side_by_side(bases));
  sensors_ = model_.places.find(sensors);

  const Index m = std::ssize(noise);
  Dictionary guessing = cells;
  guessing.attach(Block::basis, side_by_side(guesses));
  at_sensors_ =
      basis_matrix(*tabulated_subspace(guesses.front()->width()), guessing.find(sensors), m);
  const Index centres = sensors_.rows() * m;
  Matrix variances(sensors_.rows(), m);
  for (Index a = 0; a < m; ++a) std::ranges::fill(variances.col(a), noise[a]);
  sensors_.attach(Block::noise, variances);
  space_ = with_noise(std::make_shared<StoredKernelSpace>(m, centres, rounding.kernel), 0);
  model_.space = std::make_shared<StoredKernelSpace>(std::ssize(parts_), centres, rounding.kernel);
  model_.columns = model_.space->columns(sensors_);
  model_.subspace = std::make_shared<StoredBasis>(parts_.front().basis->width(), rounding);
}

Factorisation Reconstruction::factors() const {
  return factorise(*space_, *model_.subspace, sensors_);
}

Matrix Reconstruction::centred(Matrix readings) const {
  for (Index field = 0; field < readings.cols(); ++field) {
    add_scaled(readings.col(field), -1, at_sensors_.col(0));
  }
  return readings;
}

Matrix Reconstruction::remove_guess(Matrix& centred) const {
  if (!analogues_) return {};
  Matrix loads = analogues_->guess(centred);
  add_product(centred, -1, at_sensors_.block(0, 1, centred.rows(), loads.rows()), loads);
  return loads;
}

GuidedFit Reconstruction::fit(const Matrix& readings, Estimator estimator, Comm comm) const {
  Matrix rest = centred(readings);
  Matrix loads = remove_guess(rest);
  return {fit_fields(*space_, *model_.subspace, sensors_, rest, estimator, comm), std::move(loads)};
}

TileFunction Reconstruction::fields(const GuidedFit& fit, Index variable) const {
  return [departure = fitted_fields(model_, fit, variable), part = parts_[variable],
          loads = fit.loads](const Tile& tile, Range items, double* out) {
    departure(tile, items, out);
    if (!loads.empty()) {
      multiply({part.modes->tile(tile.number()), loads.rows()},
               {loads.col(items.begin).data(), loads.rows(), items.size()}, out, Into::add);
    }
    std::array<double, tile_rows> mean{};
    std::copy_n(part.mean->tile(tile.number()), tile_rows, mean.begin());
    for (Index j = 0; j < items.size(); ++j) {
      for (Index i = 0; i < tile_rows; ++i) column(out, j)[i] += mean[i];
    }
  };
}

TileFunction Reconstruction::error_maps(const Fit& fit, Index variable) const {
  return field_error_maps(model_, fit, variable);
}

TileFunction expected_errors(const Reconstruction& reconstruction, const Fit& fit, Index variable,
                             ErrorScale scale) {
  return [maps = reconstruction.error_maps(fit, variable),
          variances = reconstruction.parts()[variable].variance,
          scale](const Tile& tile, Range items, double* out) {
    maps(tile, items, out);
    const double* variance = variances->tile(tile.number());
    for (Index j = 0; j < items.size(); ++j) {
      for (Index i = 0; i < tile_rows; ++i) {
        const double power = column(out, j)[i] * column(out, j)[i];
        const double own = std::min(power, scale.nugget);
        const double local = std::max(variance[i] - scale.nugget, 0.0) / scale.mean_variance;
        column(out, j)[i] = scale.factor * std::sqrt(power - own + (own * local));
      }
    }
  };
}

std::vector<double> scaled_misfits(const Fit& fit) {
  std::vector<double> scaled = fit.misfit;
  for (Index field = 0; field < fit.fields(); ++field) {
    const GapPattern& pattern = fit.patterns[fit.pattern_of[field]];
    const Index fitted =
        pattern.estimator == Estimator::interpolation ? 0 : fit.coefficients.rows();
    const Index freedom = fit.weights.rows() - std::ssize(pattern.missing) - fitted;
    // The upper quantiles of a chi variable lie about 1 above the root of its degrees of freedom.
    scaled[field] = freedom > 0 ? scaled[field] / (1 + std::sqrt(static_cast<double>(freedom))) : 0;
  }
  return scaled;
}

}  // namespace sonde
