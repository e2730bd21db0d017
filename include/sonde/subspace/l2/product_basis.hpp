#pragma once
#include <sonde/dictionary/generate.hpp>
#include <sonde/space/l2/measure.hpp>
#include <sonde/subspace/tensor.hpp>

/// Orthonormal bases of product measures. Reading 0 of a basis is its value, and reading 1 + k its
/// derivative in the standard variable of axis k.
namespace sonde::l2 {

/// The orthonormal functions of one axis: polynomials in its standard variable t, or if `periodic`
/// 1, cos(pi t), sin(pi t), cos(2 pi t), ... under a uniform law.
struct Axis {
  AxisMeasure measure;
  bool periodic = false;

  /// A rule in x that integrates products of the first `count` functions; for polynomials, Gauss's.
  [[nodiscard]] AxisRule rule(Index count) const;
};

[[nodiscard]] std::shared_ptr<const Subspace> product_basis(const std::vector<Axis>& axes,
                                                            const std::vector<MultiIndex>& indices);

/// The mean, under the measure, of the products of the basis's readings `reading`.
[[nodiscard]] Matrix product_gramian(const std::vector<Axis>& axes,
                                     const std::vector<MultiIndex>& indices, Index reading);

/// The laws with density f_j^2 against an axis's measure, for its functions up to `highest`.
class InducedLaws {
 public:
  InducedLaws(Axis axis, int highest);
  /// For each i, the quantile `levels[i]` of the law of function `functions[i]`, as x.
  [[nodiscard]] std::vector<double> quantiles(std::span<const int> functions,
                                              std::span<const double> levels) const;

 private:
  /// The reach is cut into cells that are equal in angle, as Chebyshev points are.
  struct Place {
    double t;
    double log_density;  ///< Per unit of the position within the cell, up to a constant.
  };
  [[nodiscard]] Place place(Index cell, double within) const;
  [[nodiscard]] double invert(std::span<const double> roots, std::span<const double> masses,
                              double level) const;

  Axis axis_;
  Recurrence recurrence_;
  Interval reach_;
  Index cells_;
  std::vector<double> nodes_;  ///< Two Gauss nodes a cell.
  std::vector<double> roots_;  ///< The square root of the density there.
};

}  // namespace sonde::l2
