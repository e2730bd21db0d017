#pragma once
#include <limits>
#include <sonde/certificate/l2/system.hpp>

namespace sonde::l2 {

/// Bounds on the extreme singular values of a least-squares matrix, on the safe side of rounding.
struct Stability {
  double alpha = 0;  ///< At most the least; 0 if the matrix may be rank-deficient.
  double beta = 0;   ///< At least the greatest.

  [[nodiscard]] double condition() const {
    return alpha > 0 ? beta / alpha : std::numeric_limits<double>::infinity();
  }
  /// A bound on |A'A - I|_2.
  [[nodiscard]] double deviation() const;
  /// Widens the bounds so that they hold for `other` too.
  void cover(const Stability& other);
};

// All that takes a system is collective, and gives every rank the same result.

/// By SLEPc from A'A, or where that cannot resolve alpha, from the R of A = Q R.
[[nodiscard]] Stability certify(const System& system, const Matrix& gramian);

/// For a union of subspaces the bounds hold on the sum of any two, where the difference of two of
/// its members lies. For a sparse model they are those of the whole matrix.
[[nodiscard]] Stability certify(const Model& model, const Design& design);

/// Independent draws with sup w K = `kappa` give |A'A - I|_2 <= `delta` from this many points on,
/// except with probability `risk`. `log_subspaces` is the logarithm of how many must be served.
[[nodiscard]] double chernoff_points(double kappa, Index dimension, double delta, double risk,
                                     double log_subspaces = 0);

}  // namespace sonde::l2
