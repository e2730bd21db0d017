#include <algorithm>
#include <cfloat>
#include <cmath>
#include <sonde/space/radial.hpp>

namespace sonde {

namespace {

/// Turns a column of squared distances into kernel values.
SONDE_VECTORISED void apply_profile(RadialKernel kernel, double* __restrict values) {
  constexpr double vanished = 1e6;
  constexpr std::array<double, 4> stretch{1, 3, 5, 0.5};
  const double factor = stretch[static_cast<int>(kernel.shape)] / kernel.length / kernel.length;
  if (kernel.shape == Radial::gaussian) {
    for (Index i = 0; i < tile_rows; ++i) values[i] = -std::min(values[i] * factor, vanished);
    exponentiate(values, 1);
    return;
  }
  const double linear = kernel.shape == Radial::matern12 ? 0 : 1;
  const double quadratic = kernel.shape == Radial::matern52 ? 1. / 3 : 0;
  std::array<double, tile_rows> polynomial;
  for (Index i = 0; i < tile_rows; ++i) {
    const double r = std::sqrt(std::min(values[i] * factor, vanished));
    polynomial[i] = 1 + (r * (linear + (r * quadratic)));
    values[i] = -r;
  }
  exponentiate(values, 1);
  for (Index i = 0; i < tile_rows; ++i) values[i] *= polynomial[i];
}

class RadialColumns final : public KernelColumns {
 public:
  RadialColumns(RadialKernel kernel, const Embedding& embedding, const Points& centres)
      : kernel_(kernel), embedding_(embedding), centres_(embedding(centres)) {}

  void fill(const Tile& tile, Index /*reading*/, Range columns, double* out) const override {
    const double* positions = embedding_(tile);
    for (Index j = 0; j < columns.size(); ++j) {
      squared_distances(positions, centres_.col(columns.begin + j), column(out, j));
      apply_profile(kernel_, column(out, j));
    }
  }

 private:
  RadialKernel kernel_;
  Embedding embedding_;
  Matrix centres_;
};

class RadialSpace final : public Space {
 public:
  RadialSpace(RadialKernel kernel, Embedding embedding)
      : kernel_(kernel), embedding_(std::move(embedding)) {}

  [[nodiscard]] RadialKernel kernel() const { return kernel_; }
  void diagonal(const Tile& /*tile*/, double* out) const override {
    std::fill_n(out, tile_rows, 1.0);
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<RadialColumns>(kernel_, embedding_, centres);
  }
  [[nodiscard]] double rounding() const override {
    // Positions on the globe are rounded relative to its radius, however short the length is.
    const double placing = embedding_.geographic() ? 2 * earth_radius_km / kernel_.length : 0;
    return (4 + (static_cast<double>(embedding_.width()) / 2) + placing) * DBL_EPSILON;
  }

 private:
  RadialKernel kernel_;
  Embedding embedding_;
};

std::shared_ptr<const Space> make_radial(Radial shape, Settings& job,
                                         const Dictionary& dictionary) {
  if (dictionary.axes() == 0) job.fail("space.kind", "this space needs coordinates");
  return radial_space(shape, job.number("space.length", 1e-100, 1e100), dictionary.embedding());
}

std::shared_ptr<const Space> make_matern(Settings& job, Dictionary& dictionary) {
  const Value& smoothness = job.value("space.smoothness", 1.5);
  for (const int halves : {1, 3, 5}) {
    const auto* text = smoothness.as<std::string>();
    if (text != nullptr ? *text == fmt::format("{}/2", halves)
                        : smoothness.number() == halves / 2.0) {
      return make_radial(static_cast<Radial>(halves / 2), job, dictionary);
    }
  }
  job.fail("space.smoothness", "expected 0.5, 1.5 or 2.5, found {}", smoothness.describe());
}

std::shared_ptr<const Space> make_gaussian(Settings& job, Dictionary& dictionary) {
  return make_radial(Radial::gaussian, job, dictionary);
}

const JobKeys radial_keys{"space.length", "space.smoothness"};
const Registered<SpaceMaker> matern_entry("matern", make_matern);
const Registered<SpaceMaker> gaussian_entry("gaussian", make_gaussian);

}  // namespace

std::shared_ptr<const Space> radial_space(Radial shape, double length, const Embedding& embedding) {
  return std::make_shared<RadialSpace>(RadialKernel{shape, length}, embedding);
}

std::optional<RadialKernel> radial_kernel_of(const Space& space) {
  const auto* radial = dynamic_cast<const RadialSpace*>(&space);
  return radial != nullptr ? std::optional(radial->kernel()) : std::nullopt;
}

}  // namespace sonde
