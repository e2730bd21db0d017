// Sites that read a value and its gradient. For a kernel f(|x - y|), with delta = x - y,
//
//     dk/dx_a = -g delta_a      dk/dy_b = g delta_b      d2k/dx_a dy_b = g [a = b] - h delta_a
//     delta_b
//
// where g = -f'/r and h = -g'/r.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <sonde/space/radial.hpp>
#include <sonde/subspace/expansion.hpp>

#include "subspace/sensor_parts.hpp"

namespace sonde {
namespace {

using TileColumn = std::array<double, tile_rows>;

struct RadialTerms {
  TileColumn f;
  TileColumn g;
  TileColumn h;
};

/// `decay` is exp(-rate r), or the kernel itself if that is Gaussian.
SONDE_VECTORISED void radial_terms(Radial shape, double rate, const double* decay,
                                   const double* squared_distance, RadialTerms& __restrict out) {
  const double curvature = rate * rate;
  for (Index i = 0; i < tile_rows; ++i) {
    const double t = rate * std::sqrt(squared_distance[i]);
    double f = 1;
    double g = 1;
    double h = 1;
    if (shape == Radial::matern32) {
      f = 1 + t;
      h = 1 / std::max(t, DBL_EPSILON);
    } else if (shape == Radial::matern52) {
      f = 1 + t + (t * t / 3);
      g = (1 + t) / 3;
      h = 1.0 / 3;
    }
    out.f[i] = f * decay[i];
    out.g[i] = g * decay[i] * curvature;
    out.h[i] = h * decay[i] * curvature * curvature;
  }
}

/// Reading a of the rows at `x` against reading b of `centre`. Reading 0 is the value.
SONDE_VECTORISED void differentiate_kernel(const RadialTerms& terms, const double* x,
                                           const double* centre, Index a, Index b,
                                           double* __restrict out) {
  if (a == 0 && b == 0) {
    std::ranges::copy(terms.f, out);
    return;
  }
  const Index axis = std::max(a, b) - 1;
  const double* along = column(x, axis);
  if (a == 0 || b == 0) {
    const double sign = a == 0 ? 1 : -1;
    for (Index i = 0; i < tile_rows; ++i) out[i] = sign * terms.g[i] * (along[i] - centre[axis]);
    return;
  }
  const Index other = std::min(a, b) - 1;
  const double* across = column(x, other);
  const double same = a == b ? 1 : 0;
  for (Index i = 0; i < tile_rows; ++i) {
    out[i] = (same * terms.g[i]) -
             (terms.h[i] * (along[i] - centre[axis]) * (across[i] - centre[other]));
  }
}

class GradientSpace final : public Space {
 public:
  GradientSpace(RadialKernel kernel, const Embedding& embedding)
      : shape_(kernel.shape),
        rate_(std::sqrt(shape_ == Radial::gaussian ? 1 : (shape_ == Radial::matern32 ? 3 : 5)) /
              kernel.length),
        axes_(embedding.width()),
        decay_(radial_space(shape_ == Radial::gaussian ? shape_ : Radial::matern12, 1 / rate_,
                            embedding)) {}

  [[nodiscard]] Index readings() const override { return 1 + axes_; }
  [[nodiscard]] double rounding() const override { return 8 * decay_->rounding(); }

  void diagonal(const Tile& /*tile*/, double* out) const override {
    const double slope = rate_ * rate_ / (shape_ == Radial::matern52 ? 3 : 1);
    std::fill_n(out, readings() * readings() * tile_rows, 0.0);
    for (Index a = 0; a < readings(); ++a) {
      std::fill_n(column(out, a * (readings() + 1)), tile_rows, a == 0 ? 1 : slope);
    }
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<Columns>(*this, centres, readings());
  }
  /// One column a centre: that of its value.
  [[nodiscard]] std::unique_ptr<KernelColumns> value_columns(const Points& centres) const {
    return std::make_unique<Columns>(*this, centres, 1);
  }

 private:
  class Columns final : public KernelColumns {
   public:
    Columns(const GradientSpace& space, const Points& centres, Index each)
        : space_(space),
          decay_(space.decay_->columns(centres)),
          centres_(centres.matrix(Block::coordinates).transposed()),
          each_(each) {}

    void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
      const double* x = tile[Block::coordinates];
      RadialTerms terms;
      for (Index j = columns.begin; j < columns.end; ++j) {
        const Index centre = j / each_;
        if (j == columns.begin || j % each_ == 0) {
          decay_->fill(tile, 0, {centre, centre + 1}, scratch_[0]);
          squared_distances(x, centres_.col(centre), scratch_[1]);
          radial_terms(space_.shape_, space_.rate_, scratch_[0], scratch_[1], terms);
        }
        differentiate_kernel(terms, x, centres_.col(centre).data(), reading, j % each_,
                             column(out, j - columns.begin));
      }
    }

   private:
    const GradientSpace& space_;
    std::unique_ptr<KernelColumns> decay_;
    Matrix centres_;
    Index each_;
    TileBuffer scratch_{2};
  };

  Radial shape_;
  double rate_;
  Index axes_;
  std::shared_ptr<const Space> decay_;
};

/// Kernel expansions, with their derivatives.
class GradientSubspace final : public Subspace {
 public:
  GradientSubspace(std::shared_ptr<const GradientSpace> space,
                   std::shared_ptr<const Subspace> values)
      : space_(std::move(space)),
        values_(std::move(values)),
        expansion_(*expansion_of(*values_)),
        columns_(space_->value_columns(expansion_.centres)),
        kernel_(expansion_.centres.rows()) {}

  [[nodiscard]] Index dimension() const override { return values_->dimension(); }
  [[nodiscard]] bool costly() const override { return true; }
  [[nodiscard]] double rounding() const override { return 8 * values_->rounding(); }
  [[nodiscard]] double defect() const override { return values_->defect(); }
  [[nodiscard]] std::vector<double> variances() const override { return values_->variances(); }

  void evaluate(const Tile& tile, Index reading, double* out) const override {
    columns_->fill(tile, reading, {0, kernel_.width()}, kernel_.data());
    multiply({kernel_.data(), kernel_.width()}, expansion_.coefficients, out);
  }

 private:
  std::shared_ptr<const GradientSpace> space_;
  std::shared_ptr<const Subspace> values_;
  const Expansion& expansion_;
  std::unique_ptr<KernelColumns> columns_;
  TileBuffer kernel_;
};

}  // namespace

Problem with_gradients(const Problem& mesh) {
  const std::optional<RadialKernel> kernel = radial_kernel_of(*mesh.space);
  if (!kernel || kernel->shape == Radial::matern12) {
    throw InputError(
        "a gradient needs a kernel that is smooth enough: gaussian, or matern of smoothness 1.5 or "
        "2.5; on a mesh, give difference quotients as sensors.matrix");
  }
  if (mesh.dictionary.geometry().geographic) {
    throw InputError("a gradient needs Cartesian coordinates, not longitude and latitude");
  }
  if (expansion_of(*mesh.subspace) == nullptr) {
    throw InputError("a gradient needs a subspace of kernel expansions, such as eigen");
  }
  const auto space = std::make_shared<GradientSpace>(*kernel, mesh.dictionary.embedding());
  Problem problem{mesh.dictionary, space, std::make_shared<GradientSubspace>(space, mesh.subspace)};
  problem.dictionary.attach(Block::basis, nullptr);
  return problem;
}

}  // namespace sonde
