#pragma once
#include <sonde/subspace/subspace.hpp>
#include <vector>

namespace sonde {

/// A design's kernel matrix and basis values, factored afresh from its points.
///
/// K's diagonal is raised by a bound on its rounding. That can only shrink G = B'K^-1 B, and lets
/// repeated points and kernels of low numerical rank factor like any other. A reading at which the
/// kernel vanishes or overflows gets a unit row in `cholesky` and zeros in `whitened`.
struct Factorisation {
  Matrix cholesky;                ///< L, with K = L L'; (n m) x (n m).
  Matrix whitened;                ///< L^-1 B, so that G = whitened' whitened; (n m) x d.
  std::vector<bool> informative;  ///< For each reading.
  Index readings = 1;
  /// Rounding moves the singular values of `whitened` by at most this.
  double singular_error = 0;
  double defect = 0;  ///< Of the basis.

  [[nodiscard]] Index size() const { return cholesky.rows() / readings; }
  [[nodiscard]] Index dimension() const { return whitened.cols(); }
  /// mu from a computed least eigenvalue of G, on the safe side of rounding.
  [[nodiscard]] double safe_mu(double lambda_min) const;
};

/// Collective if the space solves for its columns. All ranks pass the same points.
[[nodiscard]] Factorisation factorise(const Space& space, const Subspace& subspace,
                                      const Points& points);
/// The same from K and B, with the rounding bounds of `space` and `subspace`.
[[nodiscard]] Factorisation factorise(const Space& space, const Subspace& subspace, Matrix kernel,
                                      Matrix basis);

struct Certificate {
  double mu = 0;   ///< 1 / sqrt(lambda_min); at least 1; infinite if G may be singular.
  double eta = 0;  ///< The trace of G; at most the dimension.
  double lambda_min = 0;
  double tau = 0;  ///< min(|I - G|_F + |I - G|_2, 1). A diagnostic, never a bound.
  Index dimension = 0;
};

/// By SLEPc. Not collective. Throws SolverError if the solve does not converge.
[[nodiscard]] Certificate certify(const Factorisation& factors);
[[nodiscard]] Certificate certify(const Space& space, const Subspace& subspace,
                                  const Points& points);

/// mu and eta of the first 1, 2, ... points. The ranks of `comm` share the work.
struct History {
  std::vector<double> mu;
  std::vector<double> eta;
};
[[nodiscard]] History prefix_history(const Factorisation& factors, Comm comm = {});

/// For each point, the mu that is left if it fails. The ranks of `comm` share the work.
[[nodiscard]] std::vector<double> mu_without_each(const Factorisation& factors, Comm comm = {});

/// The most leading basis functions for which the points give at most `target_mu`.
[[nodiscard]] Index supported_dimension(const Factorisation& factors, double target_mu);

}  // namespace sonde
