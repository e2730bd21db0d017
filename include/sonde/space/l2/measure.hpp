#pragma once
#include <sonde/dictionary/geometry.hpp>
#include <sonde/parallel/settings.hpp>
#include <string>
#include <vector>

/// Weighted least squares in L2 of a probability measure. See docs/least-squares.md.
namespace sonde::l2 {

/// Of orthonormal polynomials: t p_j = off[j+1] p_{j+1} + diagonal[j] p_j + off[j] p_{j-1}.
struct Recurrence {
  std::vector<double> diagonal;
  std::vector<double> off;  ///< off[0] is 0.
};

/// The law of one input x, by that of a standard variable t: x, or log x, is shift + stretch t.
struct AxisMeasure {
  enum class Family : std::uint8_t {
    jacobi,    ///< (1 + t)^low_exponent (1 - t)^high_exponent
    gaussian,  ///< exp(-t^2 / 2) on the support
    gamma,     ///< t^low_exponent exp(-t)
  };

  std::string name;
  Family family = Family::jacobi;
  Interval bounds{-1, 1};  ///< Of x; may be infinite.
  double low_exponent = 0;
  double high_exponent = 0;
  double shift = 0;
  double stretch = 1;
  bool logarithmic = false;

  [[nodiscard]] static AxisMeasure uniform(Interval bounds);
  [[nodiscard]] static AxisMeasure jacobi(Interval bounds, double alpha, double beta);
  [[nodiscard]] static AxisMeasure gaussian(double mean, double deviation);
  [[nodiscard]] static AxisMeasure gamma(double shape, double scale);

  [[nodiscard]] bool is_uniform() const {
    return family == Family::jacobi && low_exponent == 0 && high_exponent == 0;
  }
  /// Bounded, and with no long tail of negligible mass.
  [[nodiscard]] bool is_mild() const {
    return family == Family::jacobi && low_exponent <= 20 && high_exponent <= 20;
  }
  [[nodiscard]] double to_standard(double x) const;
  [[nodiscard]] double from_standard(double t) const;
  /// dx / dt
  [[nodiscard]] double slope(double x) const { return logarithmic ? stretch * x : stretch; }
  /// The bounds of t.
  [[nodiscard]] Interval support() const;
  /// A finite part of the support, outside which p_j^2 has no mass to speak of for j <= degree.
  [[nodiscard]] Interval reach(Index degree) const;
  /// Past this degree the polynomials' squares overflow.
  [[nodiscard]] Index max_degree() const;
  /// For p_0 to p_{count-1}.
  [[nodiscard]] Recurrence recurrence(Index count) const;
};

/// The axes that `space.measure` and `space.domain` list; 0 if they fit any number.
[[nodiscard]] Index listed_axes(Settings& job);
/// `space.measure`, with `space.domain` as the default bounds. `names` are the default names.
[[nodiscard]] std::vector<AxisMeasure> read_measure(Settings& job,
                                                    const std::vector<std::string>& names);

}  // namespace sonde::l2
