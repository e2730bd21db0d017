#pragma once
#include <sonde/certificate/certificate.hpp>
#include <sonde/subspace/problem.hpp>

namespace sonde {

/// What exchange improves.
struct Goal {
  /// If not empty, the expected error under these weights; otherwise mu.
  std::vector<double> weights;
  /// The mu that is left when the worst point fails.
  bool robust = false;
  /// A search may stop at this merit.
  double enough = std::numeric_limits<double>::infinity();

  /// Larger is better: 1 / mu^2, or minus the expected error.
  [[nodiscard]] double merit(const Factorisation& factors) const;
  /// Collective if the space solves for its columns.
  [[nodiscard]] double merit(const Problem& problem, const Points& design) const;
};

/// The matrix M in which swaps are measured. For mu it is (G - t I)^-1, so that a swap's score is
/// the factor by which it raises det(G - t I): a barrier that turns from det G into lambda_min as
/// t nears lambda_min. For the expected error it is the diagonal of the weights.
struct Metric {
  /// t is `tightness` times lambda_min.
  Metric(const Goal& goal, const Factorisation& factors, double tightness);

  [[nodiscard]] bool is_barrier() const { return weights.empty(); }
  [[nodiscard]] std::vector<double> times(std::span<const double> x) const;

  std::vector<double> weights;
  Matrix inverse;
  Matrix root;  ///< Upper triangular, with inverse = root root'.
  /// Turns a swap's gain into a score near 1.
  double unit = 1;
  /// The goal's merit, without regard to failures.
  double merit = 0;
};

}  // namespace sonde
