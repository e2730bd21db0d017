#pragma once
#include <sonde/certificate/certificate.hpp>
#include <vector>

/// Fields from their readings. docs/fit.md has the formulas and what each estimator guarantees.
namespace sonde {

enum class Estimator : std::uint8_t {
  pbdw,           ///< The projection, plus the kernel interpolant of what it leaves.
  projection,     ///< The element of the subspace that fits the readings best.
  interpolation,  ///< The kernel interpolant, which makes no use of the subspace.
};

/// The fields that lack the same readings.
struct GapPattern {
  std::vector<Index> missing;  ///< Rows of the readings, ascending.
  std::vector<Index> fields;   ///< Ascending.
  double mu = 0;               ///< Of the readings that are left.
  /// The one asked for, or interpolation where mu is infinite and no other is defined.
  Estimator estimator = Estimator::pbdw;
};

/// Field f is b(y) coefficients.col(f) + k(y, x) weights.col(f).
struct Fit {
  Matrix coefficients;  ///< d x fields; zeros for interpolation.
  Matrix weights;       ///< (n m) x fields; zeros for the projection, and at gaps.
  /// |u(x) - B c| in the norm of K^-1: at most the field's distance from the subspace, or for
  /// interpolation its norm.
  std::vector<double> misfit;
  std::vector<GapPattern> patterns;  ///< In the order of their first fields.
  std::vector<Index> pattern_of;     ///< For each field.
  Factorisation factors;             ///< Of the whole design.

  [[nodiscard]] Index fields() const { return weights.cols(); }
};

/// Fits each column of `readings`, which is (n m) x fields with NaN for a gap. The ranks of `comm`
/// pass the same arguments, share the patterns, and get the same result.
[[nodiscard]] Fit fit_fields(const Space& space, const Subspace& subspace, const Points& points,
                             const Matrix& readings, Estimator estimator, Comm comm = {});

/// The same from factors at hand, for readings with no gaps. Not collective.
[[nodiscard]] Fit fit_fields(Factorisation factors, const Matrix& readings, Estimator estimator);

}  // namespace sonde
