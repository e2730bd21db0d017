#pragma once
#include <sonde/certificate/l2/stability.hpp>

namespace sonde::l2 {

/// Field f is the model's `basis` times column f of the coefficients. Errors are in the norm of the
/// model's measurements.
struct Fit {
  Matrix coefficients;
  std::vector<double> misfit;  ///< |A c - b|
  /// The same with each point left out of its own fit; infinite where no point can be spared.
  std::vector<double> leave_one_out;
  /// Of the rows that the field has, on the subspace in which it was fitted. A field with
  /// alpha = 0 is not fitted, and has zero coefficients.
  std::vector<Stability> stability;
  std::vector<Index> part;  ///< For a union of subspaces, the one that fits best.
  /// For a union or a sparse model, the functions that each field uses.
  std::vector<std::vector<Index>> support;
  double leave_one_out_seconds = 0;
};

struct FitOptions {
  bool leave_one_out = true;
  /// The design's own A'A and certificate, where they are at hand.
  Matrix gramian;
  Stability stability;
};

/// Collective. Weighted least squares for each column of `readings`, which has the rows of the
/// design's system, in the user's units, with NaN for a gap.
[[nodiscard]] Fit fit_fields(const Model& model, const Design& design, Matrix readings,
                             const FitOptions& options = {});

/// The coefficients of a tabulated basis's own columns, or else of the model's `basis`.
[[nodiscard]] Matrix own_coefficients(const Model& model, const Fit& fit);

/// Not collective. At most `terms` columns of `matrix`, ascending, that explain `side`: by
/// orthogonal matching pursuit, with as many as give the least leave-one-out error.
[[nodiscard]] std::vector<Index> sparse_support(const Matrix& matrix, std::span<const double> side,
                                                Index terms);

/// Of each field under the measure.
struct Statistics {
  std::vector<double> mean;
  std::vector<double> variance;
  /// fields x axes; empty unless the measure is a product. Zeros for a constant field.
  Matrix sobol_first;
  Matrix sobol_total;
};
/// Collective.
[[nodiscard]] Statistics statistics_of(const Model& model, const Matrix& coefficients);

}  // namespace sonde::l2
