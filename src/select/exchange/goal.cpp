#include "select/exchange/goal.hpp"

#include <algorithm>
#include <sonde/linalg/dense.hpp>

namespace sonde {
namespace {

double expected_error_left(std::span<const double> weights, const Matrix& whitened) {
  double error = 0;
  for (Index j = 0; j < whitened.cols(); ++j) {
    error += weights[j] * (1 - dot(whitened.col(j), whitened.col(j)));
  }
  return error;
}

double merit_of_mu(double mu) { return 1 / (mu * mu); }

}  // namespace

double Goal::merit(const Factorisation& factors) const {
  if (!weights.empty()) return -expected_error_left(weights, factors.whitened);
  if (robust) return merit_of_mu(std::ranges::max(mu_without_each(factors)));
  return merit_of_mu(factors.safe_mu(eigenvalues(gram_matrix(factors.whitened)).front()));
}

double Goal::merit(const Problem& problem, const Points& design) const {
  return merit(factorise(*problem.space, *problem.subspace, design));
}

Metric::Metric(const Goal& goal, const Factorisation& factors, double tightness)
    : weights(goal.weights) {
  if (!is_barrier()) {
    merit = goal.merit(factors);
    unit =
        static_cast<double>(factors.size()) / std::max(-merit, 1e-14 * std::ranges::max(weights));
    return;
  }
  Matrix shifted = gram_matrix(factors.whitened);
  const double least = eigenvalues(shifted).front();
  merit = merit_of_mu(factors.safe_mu(least));
  // The least gap keeps a singular G usable.
  const double shift = least - std::max((1 - tightness) * least, least > 1e-10 ? 1e-13 : 1e-8);
  for (Index i = 0; i < shifted.rows(); ++i) shifted(i, i) -= shift;
  if (!cholesky(shifted)) throw SolverError("the Gramian of a design is not finite");
  shifted = invert_lower(std::move(shifted));
  inverse = gram_matrix(shifted);
  root = shifted.transposed();
}

std::vector<double> Metric::times(std::span<const double> x) const {
  if (is_barrier()) return product(inverse, x);
  std::vector<double> y(x.size());
  std::ranges::transform(x, weights, y.begin(), std::multiplies());
  return y;
}

}  // namespace sonde
