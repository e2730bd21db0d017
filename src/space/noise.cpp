#include <algorithm>
#include <cfloat>
#include <sonde/space/noise.hpp>

namespace sonde {

namespace {

double noise_at(const double* block, double otherwise, Index reading, Index row) {
  return block != nullptr ? column(block, reading)[row] : otherwise;
}

class NoisyColumns final : public KernelColumns {
 public:
  NoisyColumns(const Space& signal, double variance, const Points& centres)
      : signal_(signal.columns(centres)),
        readings_(signal.readings()),
        variance_(variance),
        centres_(centres) {}

  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    signal_->fill(tile, reading, columns, out);
    std::array<Index, tile_rows> storage{};
    const auto indices = std::span(storage).first(tile.rows());
    for (Index i = 0; i < tile.rows(); ++i) indices[i] = tile.index(i);
    const auto [lowest, highest] = std::ranges::minmax(indices);
    for (Index j = columns.begin; j < columns.end; ++j) {
      const Index centre = centres_.index(readings_ == 1 ? j : j / readings_);
      if (centre < lowest || centre > highest || j % readings_ != reading) continue;
      for (Index i = 0; i < tile.rows(); ++i) {
        if (indices[i] != centre) continue;
        column(out, j - columns.begin)[i] += noise_at(tile[Block::noise], variance_, reading, i);
      }
    }
  }

 private:
  std::unique_ptr<KernelColumns> signal_;
  Index readings_;
  double variance_;
  Points centres_;
};

class NoisySpace final : public Space {
 public:
  NoisySpace(std::shared_ptr<const Space> signal, double variance)
      : signal_(std::move(signal)), variance_(variance) {}

  [[nodiscard]] Index readings() const override { return signal_->readings(); }
  void diagonal(const Tile& tile, double* out) const override {
    signal_->diagonal(tile, out);
    const double* block = tile[Block::noise];
    for (Index reading = 0; reading < readings(); ++reading) {
      double* own = column(out, reading * (readings() + 1));
      for (Index i = 0; i < tile_rows; ++i) own[i] += noise_at(block, variance_, reading, i);
    }
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<NoisyColumns>(*signal_, variance_, centres);
  }
  [[nodiscard]] bool solves_columns() const override { return signal_->solves_columns(); }
  [[nodiscard]] bool cheap() const override { return signal_->cheap(); }
  [[nodiscard]] double rounding() const override { return signal_->rounding() + DBL_EPSILON; }
  [[nodiscard]] const Space& signal() const override { return signal_->signal(); }

 private:
  std::shared_ptr<const Space> signal_;
  double variance_;
};

}  // namespace

std::shared_ptr<const Space> with_noise(std::shared_ptr<const Space> signal, double variance) {
  return std::make_shared<NoisySpace>(std::move(signal), variance);
}

}  // namespace sonde
