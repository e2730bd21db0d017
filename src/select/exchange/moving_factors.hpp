#pragma once
#include <sonde/certificate/certificate.hpp>

namespace sonde {

/// A design's factors while its points are replaced, at n (n + d) operations each. A point keeps
/// its place in the design, but a new one goes last in the factors.
class MovingFactors {
 public:
  explicit MovingFactors(const Factorisation& factors);

  /// A function of a candidate, as coefficients of its basis values, then of its kernel at each
  /// place. `out` has d + n entries.
  void residual_along(std::span<const double> direction, std::span<double> out) const;
  /// Writes z likewise, and returns u.
  [[nodiscard]] std::vector<double> leave_out(Index place, std::span<double> out) const;
  /// Puts at `place` the point with these basis values, and this kernel at each place, its own
  /// included. Writes its Newton function v likewise, and returns its g.
  std::vector<double> replace(Index place, std::span<const double> basis,
                              std::span<const double> kernel, std::span<double> out);

 private:
  void remove(Index position);
  /// From coefficients of the Newton values, which it overwrites.
  void on_kernel(std::span<double> newton, std::span<double> out) const;

  Matrix cholesky_;
  Matrix gains_;  ///< One g a column.
  std::vector<Index> places_;
};

}  // namespace sonde
