#include <array>
#include <cmath>
#include <numbers>
#include <sonde/parallel/limits.hpp>
#include <sonde/subspace/fourier.hpp>

namespace sonde {
namespace {

using Angles = std::array<double, tile_rows>;

/// Taylor's series, which is exact to rounding up to pi/2, and vectorises where std::sin does not.
inline double quadrant_sine(double angle) {
  double sum = 1;
#pragma GCC unroll 11
  for (int k = 11; k > 0; --k) sum = 1 - (sum * angle * angle * (1.0 / (2 * k * ((2 * k) + 1))));
  return sum * angle;
}

/// Of an angle that runs from 0 to pi along the interval. It is measured from the nearer end, so
/// that the sine keeps its relative accuracy at both.
SONDE_VECTORISED void half_turn(Interval interval, const double* x, Angles& cosine, Angles& sine) {
  const double rate = std::numbers::pi / (interval.high - interval.low);
  for (Index row = 0; row < tile_rows; ++row) {
    const double left = x[row] - interval.low;
    const double right = interval.high - x[row];
    const double angle = rate * (left < right ? left : right);
    const double magnitude = quadrant_sine((std::numbers::pi / 2) - angle);
    sine[row] = quadrant_sine(angle);
    cosine[row] = left < right ? magnitude : -magnitude;
  }
}

SONDE_VECTORISED void rotate_by(const Angles& step_cosine, const Angles& step_sine, Angles& cosine,
                                Angles& sine) {
  for (Index row = 0; row < tile_rows; ++row) {
    const double next = (cosine[row] * step_cosine[row]) - (sine[row] * step_sine[row]);
    sine[row] = (sine[row] * step_cosine[row]) + (cosine[row] * step_sine[row]);
    cosine[row] = next;
  }
}

SONDE_VECTORISED void store_scaled(const Angles& wave, double factor, double* out) {
  for (Index row = 0; row < tile_rows; ++row) out[row] = factor * wave[row];
}

class FourierAxis final : public AxisBasis {
 public:
  FourierAxis(Interval interval, bool sines, bool periodic)
      : interval_(interval), sines_(sines), periodic_(periodic) {}

  [[nodiscard]] bool starts_with_one() const override { return !sines_; }

  void fill(const double* x, Index count, double* out) const override {
    Angles step_cosine;
    Angles step_sine;
    half_turn(interval_, x, step_cosine, step_sine);
    Angles cosine = step_cosine;
    Angles sine = step_sine;
    Index next = 0;
    if (!sines_) std::fill_n(column(out, next++), tile_rows, 1.0);
    for (Index half_waves = 1; next < count; ++half_waves) {
      const double frequency = static_cast<double>(half_waves) * std::numbers::pi / 2;
      const double factor = std::sqrt(2 / ((sines_ ? 0 : 1) + (frequency * frequency)));
      if (!periodic_) {
        store_scaled(sines_ ? sine : cosine, factor, column(out, next++));
      } else if (half_waves % 2 == 0) {
        store_scaled(cosine, factor, column(out, next++));
        if (next < count) store_scaled(sine, factor, column(out, next++));
      }
      rotate_by(step_cosine, step_sine, cosine, sine);
    }
  }

 private:
  Interval interval_;
  bool sines_;
  bool periodic_;
};

/// Each frequency above 0 stands for a cosine and a sine.
std::vector<MultiIndex> with_both_phases(Settings& job,
                                         const std::vector<MultiIndex>& frequencies) {
  std::vector<MultiIndex> functions;
  for (const MultiIndex& frequency : frequencies) {
    const std::size_t first = functions.size();
    functions.emplace_back(frequency.size());
    for (std::size_t axis = 0; axis < frequency.size(); ++axis) {
      if (frequency[axis] == 0) continue;
      for (std::size_t i = first, end = functions.size(); i < end; ++i) {
        functions[i][axis] = (2 * frequency[axis]) - 1;
        MultiIndex sine = functions[i];
        ++sine[axis];
        functions.push_back(std::move(sine));
      }
      if (std::ssize(functions) > limits::dimension) {
        job.fail("subspace.degree", "gives more than the limit of {} functions", limits::dimension);
      }
    }
  }
  return functions;
}

std::shared_ptr<const Subspace> make_fourier(Settings& job, Dictionary& dictionary,
                                             const std::shared_ptr<const Space>& space) {
  const auto* sobolev = dynamic_cast<const SobolevSpace*>(space.get());
  if (sobolev == nullptr || sobolev->kind() == Sobolev::h1_gauss) {
    job.fail(
        "subspace.kind",
        "fourier needs the box of space.kind = \"h1\" or \"h10\"; \"eigen\" gives the waves of "
        "another kernel");
  }
  const bool periodic = job.flag("subspace.periodic", false);
  if (periodic && sobolev->kind() == Sobolev::h10) {
    job.fail("subspace.periodic", "h10 is zero on the boundary, so it holds no cosines; use h1");
  }
  const bool by_degree = !job.has("subspace.dimension");
  std::vector<MultiIndex> indices = read_total_degree(job, dictionary.axes());
  if (periodic && by_degree) indices = with_both_phases(job, indices);
  return fourier_modes(*sobolev, indices, periodic);
}

const JobKeys fourier_keys{"subspace.periodic"};
const Registered<SubspaceMaker> fourier_entry("fourier", make_fourier);

}  // namespace

std::shared_ptr<const Subspace> fourier_modes(const SobolevSpace& space,
                                              const std::vector<MultiIndex>& indices,
                                              bool periodic) {
  const bool sines = space.kind() == Sobolev::h10;
  if (space.kind() == Sobolev::h1_gauss || (sines && periodic)) {
    throw InputError("Fourier modes need h1, or h10 if they are not periodic");
  }
  std::vector<std::shared_ptr<const AxisBasis>> axes;
  for (const Interval& interval : space.box()) {
    axes.push_back(std::make_shared<FourierAxis>(interval, sines, periodic));
  }
  return tensor_subspace(std::move(axes), indices);
}

}  // namespace sonde
