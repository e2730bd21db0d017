#include <algorithm>
#include <cmath>
#include <limits>
#include <sonde/dictionary/generate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/l2/measure.hpp>

namespace sonde::l2 {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

Recurrence jacobi_recurrence(double a, double b, Index count) {
  Recurrence result{std::vector<double>(count), std::vector<double>(count)};
  result.diagonal[0] = (b - a) / (a + b + 2);
  for (Index j = 1; j < count; ++j) {
    const auto n = static_cast<double>(j);
    const double s = (2 * n) + a + b;
    result.diagonal[j] = (b - a) * (b + a) / (s * (s + 2));
    // At j = 1 both terms of this ratio vanish for Chebyshev's measure.
    const double ratio = j == 1 ? 1 : (n + a + b) / (s - 1);
    result.off[j] = 2 / s * std::sqrt(n * (n + a) * (n + b) * ratio / (s + 1));
  }
  return result;
}

/// Stieltjes's procedure on a Gauss-Legendre rule.
Recurrence truncated_gaussian_recurrence(Interval support, Index count) {
  const double peak = std::clamp(0.0, support.low, support.high);
  const double radius = (3.5 * std::sqrt(count)) + 10;
  const AxisRule rule =
      gauss_legendre({std::max(support.low, peak - radius), std::min(support.high, peak + radius)},
                     (4 * count) + 200);
  const std::vector<double>& t = rule.nodes;
  std::vector<double> current(t.size());
  std::vector<double> other(t.size());
  for (std::size_t i = 0; i < t.size(); ++i) {
    current[i] = std::sqrt(rule.weights[i]) * std::exp((peak - t[i]) * (peak + t[i]) / 4);
  }
  Recurrence result{std::vector<double>(count), std::vector<double>(count)};
  for (Index j = 0; j < count; ++j) {
    const double norm = std::sqrt(dot(current, current));
    scale(current, 1 / norm);
    if (j > 0) result.off[j] = norm;
    for (std::size_t i = 0; i < t.size(); ++i) {
      other[i] = (t[i] * current[i]) - (result.off[j] * other[i]);
    }
    result.diagonal[j] = dot(other, current);
    add_scaled(other, -result.diagonal[j], current);
    std::swap(current, other);
  }
  return result;
}

}  // namespace

AxisMeasure AxisMeasure::uniform(Interval bounds) { return jacobi(bounds, 0, 0); }

AxisMeasure AxisMeasure::jacobi(Interval bounds, double alpha, double beta) {
  return {.bounds = bounds,
          .low_exponent = beta,
          .high_exponent = alpha,
          .shift = (bounds.low / 2) + (bounds.high / 2),
          .stretch = (bounds.high / 2) - (bounds.low / 2)};
}

AxisMeasure AxisMeasure::gaussian(double mean, double deviation) {
  return {.family = Family::gaussian,
          .bounds = {-unbounded, unbounded},
          .shift = mean,
          .stretch = deviation};
}

AxisMeasure AxisMeasure::gamma(double shape, double scale) {
  return {.family = Family::gamma,
          .bounds = {0, unbounded},
          .low_exponent = shape - 1,
          .stretch = scale};
}

double AxisMeasure::to_standard(double x) const {
  return ((logarithmic ? std::log(x) : x) - shift) / stretch;
}

double AxisMeasure::from_standard(double t) const {
  const double x = shift + (stretch * t);
  return std::clamp(logarithmic ? std::exp(x) : x, bounds.low, bounds.high);
}

Interval AxisMeasure::support() const {
  if (family == Family::jacobi) return {-1, 1};
  return {to_standard(bounds.low), to_standard(bounds.high)};
}

Interval AxisMeasure::reach(Index degree) const {
  // Gershgorin's discs hold the zeros of a polynomial of much higher degree.
  const Index count = degree + 40;
  const Recurrence terms = recurrence(count + 1);
  Interval discs{unbounded, -unbounded};
  for (Index j = 0; j < count; ++j) {
    const double radius = terms.off[j] + terms.off[j + 1];
    discs.low = std::min(discs.low, terms.diagonal[j] - radius);
    discs.high = std::max(discs.high, terms.diagonal[j] + radius);
  }
  const Interval whole = support();
  const double slack = (discs.high - discs.low) / 4;
  return {discs.low - slack < whole.low ? whole.low : discs.low,
          discs.high + slack > whole.high ? whole.high : discs.high};
}

Index AxisMeasure::max_degree() const { return is_mild() ? limits::dimension : 150; }

Recurrence AxisMeasure::recurrence(Index count) const {
  if (family == Family::jacobi) return jacobi_recurrence(high_exponent, low_exponent, count);
  const Interval whole = support();
  if (family == Family::gaussian && (std::isfinite(whole.low) || std::isfinite(whole.high))) {
    return truncated_gaussian_recurrence(whole, count);
  }
  Recurrence result{std::vector<double>(count), std::vector<double>(count)};
  for (Index j = 0; j < count; ++j) {
    const auto n = static_cast<double>(j);
    const bool hermite = family == Family::gaussian;
    result.diagonal[j] = hermite ? 0 : (2 * n) + low_exponent + 1;
    result.off[j] = std::sqrt(hermite ? n : n * (n + low_exponent));
  }
  return result;
}

}  // namespace sonde::l2
