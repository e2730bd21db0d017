#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <sonde/subspace/l2/product_basis.hpp>

namespace sonde::l2 {

InducedLaws::InducedLaws(Axis axis, int highest)
    : axis_(std::move(axis)),
      recurrence_(axis_.measure.recurrence(highest + 1)),
      reach_(axis_.measure.reach(highest)),
      cells_(1024 + (Index{16} * highest)) {
  for (Index cell = 0; cell < cells_; ++cell) {
    for (const double side : {-0.5, 0.5}) {
      const Place node = place(cell, 0.5 + (side * std::numbers::inv_sqrt3));
      nodes_.push_back(node.t);
      roots_.push_back(node.log_density);
    }
  }
  const double peak = std::ranges::max(roots_);
  for (double& root : roots_) root = std::exp((root - peak) / 2);
}

InducedLaws::Place InducedLaws::place(Index cell, double within) const {
  const AxisMeasure& measure = axis_.measure;
  const bool upper = 2 * cell >= cells_;
  // The position in cells, from the nearer end.
  double position =
      upper ? static_cast<double>(cells_ - cell) - within : static_cast<double>(cell) + within;
  double log_density = 0;
  const double power = 2 + (2 * (upper ? measure.high_exponent : measure.low_exponent));
  if (power < 1 && (cell == 0 || cell == cells_ - 1)) {
    // This substitution removes the density's singularity at the end.
    log_density = ((1 / power) - 1) * std::log(position) - std::log(power);
    position = std::pow(position, 1 / power);
  }
  const double half_angle = std::numbers::pi / 2 * position / static_cast<double>(cells_);
  const double width = reach_.high - reach_.low;
  const double near = width * std::pow(std::sin(half_angle), 2);
  const double above_low = upper ? width - near : near;
  const double below_high = upper ? near : width - near;
  const double t = upper ? reach_.high - near : reach_.low + near;

  log_density += std::log(std::sin(2 * half_angle));
  if (measure.family == AxisMeasure::Family::gaussian) return {t, log_density - (t * t / 2)};
  const Interval support = measure.support();
  log_density += measure.low_exponent * std::log(reach_.low - support.low + above_low);
  if (measure.family == AxisMeasure::Family::gamma) return {t, log_density - t};
  return {
      t, log_density + (measure.high_exponent * std::log(support.high - reach_.high + below_high))};
}

double InducedLaws::invert(std::span<const double> roots, std::span<const double> masses,
                           double level) const {
  const double target = level * masses.back();
  const Index cell =
      std::min<Index>(std::ranges::upper_bound(masses, target) - masses.begin(), cells_) - 1;
  // Within a cell the density is taken as linear.
  const double left = roots[2 * cell] * roots[2 * cell];
  const double right = roots[(2 * cell) + 1] * roots[(2 * cell) + 1];
  const double share = std::clamp((target - masses[cell]) / (left + right), 0.0, 1.0);
  const double tilt = std::clamp(std::numbers::sqrt3 * (right - left) / (left + right), -1.0, 1.0);
  const double divisor = 1 - tilt + std::sqrt(((1 - tilt) * (1 - tilt)) + (4 * tilt * share));
  return place(cell, share > 0 ? std::min(2 * share / divisor, 1.0) : 0).t;
}

std::vector<double> InducedLaws::quantiles(std::span<const int> functions,
                                           std::span<const double> levels) const {
  std::vector<Index> order(functions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return functions[i]; });

  // One run of the recurrence serves all draws, so no table is kept for each function.
  std::vector<double> before(roots_.size());
  std::vector<double> current = roots_;
  int reached = 0;
  const auto advance_to = [&](int function) {
    for (; !axis_.periodic && reached < function; ++reached) {
      const double a = recurrence_.diagonal[reached];
      const double b = recurrence_.off[reached];
      const double inverse = 1 / recurrence_.off[reached + 1];
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        before[i] = (((nodes_[i] - a) * current[i]) - (b * before[i])) * inverse;
      }
      std::swap(before, current);
    }
    const int frequency = (function + 1) / 2;
    for (std::size_t i = 0; axis_.periodic && function > 0 && i < nodes_.size(); ++i) {
      const double angle = std::numbers::pi * frequency * nodes_[i];
      current[i] = roots_[i] * (function % 2 == 1 ? std::cos(angle) : std::sin(angle));
    }
  };

  std::vector<double> masses(cells_ + 1);
  std::vector<double> result(functions.size());
  int tabulated = -1;
  for (const Index i : order) {
    if (functions[i] != tabulated) {
      tabulated = functions[i];
      advance_to(tabulated);
      for (Index cell = 0; cell < cells_; ++cell) {
        const double left = current[2 * cell];
        const double right = current[(2 * cell) + 1];
        masses[cell + 1] = masses[cell] + ((left * left) + (right * right));
      }
    }
    const bool flat = tabulated == 0 && axis_.measure.is_uniform();
    result[i] = axis_.measure.from_standard(flat ? (2 * levels[i]) - 1
                                                 : invert(current, masses, levels[i]));
  }
  return result;
}

}  // namespace sonde::l2
