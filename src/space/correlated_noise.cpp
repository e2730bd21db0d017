#include <array>
#include <cfloat>
#include <cmath>
#include <sonde/space/correlated_noise.hpp>

namespace sonde {
namespace {

std::array<double, tile_rows> noise_levels(const Tile& tile, double variance) {
  std::array<double, tile_rows> levels{};
  const double* own = tile[Block::noise];
  for (Index row = 0; row < tile_rows; ++row) {
    levels[row] = std::sqrt(own != nullptr ? own[row] : variance);
  }
  return levels;
}

class CorrelatedNoiseColumns final : public KernelColumns {
 public:
  CorrelatedNoiseColumns(const Space& signal, const Space& noise, const Points& centres,
                         double variance)
      : signal_(signal.columns(centres)), noise_(noise.columns(centres)), variance_(variance) {
    for (Index number = 0; number < centres.tiles(); ++number) {
      const auto levels = noise_levels(centres.tile(number), variance);
      levels_.insert(levels_.end(), levels.begin(), levels.end());
    }
  }

  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    scratch_.reserve(columns.size());
    signal_->fill(tile, reading, columns, out);
    noise_->fill(tile, reading, columns, scratch_.data());
    const auto levels = noise_levels(tile, variance_);
    for (Index j = 0; j < columns.size(); ++j) {
      const double centre = levels_[columns.begin + j];
      for (Index row = 0; row < tile_rows; ++row) {
        column(out, j)[row] += (centre * levels[row]) * scratch_[j][row];
      }
    }
  }

 private:
  std::unique_ptr<KernelColumns> signal_;
  std::unique_ptr<KernelColumns> noise_;
  double variance_;
  std::vector<double> levels_;
  mutable TileBuffer scratch_;
};

class CorrelatedNoiseSpace final : public Space {
 public:
  CorrelatedNoiseSpace(std::shared_ptr<const Space> signal, std::shared_ptr<const Space> noise,
                       double variance)
      : signal_(std::move(signal)), noise_(std::move(noise)), variance_(variance) {}

  void diagonal(const Tile& tile, double* out) const override {
    signal_->diagonal(tile, out);
    noise_->diagonal(tile, scratch_.data());
    const auto levels = noise_levels(tile, variance_);
    for (Index row = 0; row < tile_rows; ++row) {
      out[row] += (levels[row] * levels[row]) * scratch_[0][row];
    }
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<CorrelatedNoiseColumns>(*signal_, *noise_, centres, variance_);
  }
  [[nodiscard]] bool solves_columns() const override {
    return signal_->solves_columns() || noise_->solves_columns();
  }
  [[nodiscard]] double rounding() const override {
    return std::max(signal_->rounding(), noise_->rounding()) + (4 * DBL_EPSILON);
  }
  [[nodiscard]] const Space& signal() const override { return signal_->signal(); }

 private:
  std::shared_ptr<const Space> signal_;
  std::shared_ptr<const Space> noise_;
  double variance_;
  TileBuffer scratch_{1};
};

}  // namespace

std::shared_ptr<const Space> with_correlated_noise(std::shared_ptr<const Space> signal,
                                                   std::shared_ptr<const Space> noise,
                                                   double variance) {
  return std::make_shared<CorrelatedNoiseSpace>(std::move(signal), std::move(noise), variance);
}

}  // namespace sonde
