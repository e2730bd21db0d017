#include <algorithm>
#include <sonde/estimate/l2/least_squares.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/subspace/l2/domain_basis.hpp>

namespace sonde::l2 {
namespace {

Index axes_in_use(const MultiIndex& index) {
  return std::ssize(index) - std::ranges::count(index, 0);
}

void add_sobol_indices(const Model& model, const Matrix& coefficients, Statistics& result) {
  result.sobol_first = result.sobol_total = Matrix(coefficients.cols(), std::ssize(model.axes));
  for (Index j = 0; j < coefficients.rows(); ++j) {
    const MultiIndex& index = model.indices[j];
    const bool alone = axes_in_use(index) == 1;
    for (Index k = 0; k < std::ssize(index); ++k) {
      for (Index f = 0; index[k] > 0 && f < coefficients.cols(); ++f) {
        // Below this the variance is the rounding of a constant field.
        if (result.variance[f] <= 1e-28 * result.mean[f] * result.mean[f]) continue;
        const double share = coefficients(j, f) * coefficients(j, f) / result.variance[f];
        result.sobol_total(f, k) += share;
        if (alone) result.sobol_first(f, k) += share;
      }
    }
  }
}

}  // namespace

Statistics statistics_of(const Model& model, const Matrix& coefficients) {
  // The constant's projection on the subspace, and the squared size of what that leaves.
  std::vector<double> means;
  means.reserve(model.indices.size());
  for (const MultiIndex& index : model.indices) means.push_back(axes_in_use(index) == 0 ? 1 : 0);
  if (model.domain) means = domain_means(*model.domain, *model.basis);
  const double outside = 1 - dot(means, means);

  Statistics result;
  for (Index f = 0; f < coefficients.cols(); ++f) {
    const double mean = result.mean.emplace_back(dot(means, coefficients.col(f)));
    std::vector<double> centred(coefficients.col(f).begin(), coefficients.col(f).end());
    add_scaled(centred, -mean, means);
    result.variance.push_back(dot(centred, centred) +
                              (outside > 1e-12 ? outside * mean * mean : 0));
  }
  if (!model.domain) add_sobol_indices(model, coefficients, result);
  return result;
}

}  // namespace sonde::l2
