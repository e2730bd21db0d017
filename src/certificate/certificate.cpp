#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <ranges>
#include <sonde/certificate/certificate.hpp>
#include <sonde/linalg/least_eigen.hpp>
#include <sonde/linalg/slepc.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {

namespace {

constexpr double no_bound = std::numeric_limits<double>::infinity();

double frobenius_norm(const Matrix& a) { return std::sqrt(dot(a.values(), a.values())); }

/// Scales K to a unit diagonal, and B with it. Returns the readings' norms, 0 for useless ones.
std::vector<double> normalise_readings(Matrix& kernel, Matrix& basis) {
  std::vector<double> norms(kernel.rows());
  std::vector<double> inverses(kernel.rows());
  for (Index i = 0; i < kernel.rows(); ++i) {
    if (!(kernel(i, i) > 1e-290 && kernel(i, i) < 1e290)) continue;
    norms[i] = std::sqrt(kernel(i, i));
    inverses[i] = 1 / norms[i];
  }
  const auto scaled = [](double value, double factor) { return factor > 0 ? value * factor : 0; };
  for (Index j = 0; j < kernel.cols(); ++j) {
    for (Index i = j; i < kernel.rows(); ++i) {
      kernel(i, j) = scaled(kernel(i, j), inverses[i] * inverses[j]);
    }
  }
  for (Index j = 0; j < basis.cols(); ++j) {
    for (Index i = 0; i < basis.rows(); ++i) basis(i, j) = scaled(basis(i, j), inverses[i]);
  }
  return norms;
}

/// The part of G that each point alone provides is u u', for its columns u of the result.
Matrix sole_contributions(const Factorisation& factors) {
  const Index m = factors.readings;
  const Matrix duals = invert_lower(factors.cholesky);
  Matrix shares = product(factors.whitened, duals, Op::transposed);
  for (Index first = 0; first < duals.cols(); first += m) {
    Matrix norm = gram_matrix(duals.block(0, first, duals.rows(), m));
    if (!cholesky(norm)) throw SolverError("the readings of point {} are dependent", first / m);
    Matrix own = shares.block(0, first, shares.rows(), m).transposed();
    solve_lower(norm, own);
    std::ranges::copy(own.transposed().values(), shares.col(first).begin());
  }
  return shares;
}

}  // namespace

double Factorisation::safe_mu(double lambda_min) const {
  const double solve_error = static_cast<double>(cholesky.rows() + dimension()) * DBL_EPSILON;
  const double least = (lambda_min - solve_error) / (1 + defect);
  const double singular = least > 0 ? std::sqrt(least) - singular_error : 0;
  return singular > 0 ? std::max(1.0, 1 / singular) : no_bound;
}

Factorisation factorise(const Space& space, const Subspace& subspace, const Points& points) {
  return factorise(space, subspace, kernel_matrix(space, points),
                   basis_matrix(subspace, points, space.readings()));
}

Factorisation factorise(const Space& space, const Subspace& subspace, Matrix kernel, Matrix basis) {
  const auto n = static_cast<double>(kernel.rows());
  const std::vector<double> norms = normalise_readings(kernel, basis);
  const double jitter = n * (space.rounding() + (2 * DBL_EPSILON));
  for (Index i = 0; i < kernel.rows(); ++i) kernel(i, i) = norms[i] > 0 ? 1 + jitter : 1;
  if (!cholesky(kernel)) {
    throw InputError("space: the kernel is not positive semi-definite on the design's points");
  }
  solve_lower(kernel, basis);

  Factorisation factors;
  factors.readings = space.readings();
  factors.defect = subspace.defect();
  const double magnification =
      std::min(frobenius_norm(invert_lower(kernel)), std::sqrt(2 / jitter));
  factors.singular_error = magnification * std::sqrt(n) * subspace.rounding();
  for (Index j = 0; j < kernel.cols(); ++j) {
    factors.informative.push_back(norms[j] > 0);
    for (Index i = j; i < kernel.rows(); ++i) kernel(i, j) *= norms[i] > 0 ? norms[i] : 1;
  }
  factors.cholesky = std::move(kernel);
  factors.whitened = std::move(basis);
  return factors;
}

Certificate certify(const Factorisation& factors) {
  const LogEvent event("SondeCertify");
  Matrix gramian = gram_matrix(factors.whitened);
  Certificate certificate{.mu = no_bound, .dimension = factors.dimension()};
  for (Index i = 0; i < gramian.rows(); ++i) certificate.eta += gramian(i, i);
  if (!std::isfinite(certificate.eta)) throw SolverError("the basis is not finite at the points");
  if (factors.cholesky.rows() >= factors.dimension()) {
    const auto [least, greatest] = extreme_eigenvalues(gramian);
    // No eigenvalue of a true G passes 1: this catches a basis that does not fit its kernel.
    if (greatest > std::pow(1.001 + factors.defect + factors.singular_error, 2)) {
      throw InputError("subspace: the basis is not orthonormal in this space: G has eigenvalue {}",
                       greatest);
    }
    certificate.mu = factors.safe_mu(least);
  }
  certificate.eta = std::min(certificate.eta, static_cast<double>(certificate.dimension));
  certificate.lambda_min = 1 / (certificate.mu * certificate.mu);
  for (Index i = 0; i < gramian.rows(); ++i) gramian(i, i) -= 1;
  certificate.tau = std::min(frobenius_norm(gramian) + 1 - certificate.lambda_min, 1.0);
  return certificate;
}

Certificate certify(const Space& space, const Subspace& subspace, const Points& points) {
  return certify(factorise(space, subspace, points));
}

History prefix_history(const Factorisation& factors, Comm comm) {
  const Index d = factors.dimension();
  const Index m = factors.readings;
  const Matrix gains = factors.whitened.transposed();
  History history{std::vector<double>(factors.size(), no_bound), {}};
  Matrix gramian(d, d);
  double trace = 0;
  // Runs of fixed length make the values independent of the rank count.
  constexpr Index run = 16;
  RisingLeastEigenvalue least;
  for (Index i = 0; i < factors.size(); ++i) {
    for (Index j = i * m; j < (i + 1) * m; ++j) {
      add_outer(gramian, 1, gains.col(j), gains.col(j));
      trace += dot(gains.col(j), gains.col(j));
    }
    history.eta.push_back(std::min(trace, static_cast<double>(d)));
    if ((i + 1) * m < d || i / run % comm.size() != comm.rank()) continue;
    if (i % run == 0) least = {};
    history.mu[i] = factors.safe_mu(least.next(gramian, gains.block(0, i * m, d, m)));
  }
  comm.reduce(history.mu, MPI_MIN);
  // The true mu never rises, so a prefix's bound holds for all that follow.
  for (Index i = 1; i < factors.size(); ++i) {
    history.mu[i] = std::min(history.mu[i], history.mu[i - 1]);
  }
  return history;
}

std::vector<double> mu_without_each(const Factorisation& factors, Comm comm) {
  const Index m = factors.readings;
  std::vector<double> mu(factors.size(), no_bound);
  if ((factors.size() - 1) * m < factors.dimension()) return mu;
  const Spectrum spectrum = eigen_decomposition(gram_matrix(factors.whitened));
  const Matrix shares = product(spectrum.vectors, sole_contributions(factors), Op::transposed);
  for (Index i = comm.rank(); i < factors.size(); i += comm.size()) {
    const double least =
        least_after_downdate(spectrum.values, shares.block(0, i * m, shares.rows(), m));
    // Subtracting from G loses absolute accuracy, where forming it afresh would not.
    mu[i] = factors.safe_mu(least - factors.singular_error);
  }
  comm.reduce(mu, MPI_MIN);
  return mu;
}

Index supported_dimension(const Factorisation& factors, double target_mu) {
  const Matrix gramian = gram_matrix(factors.whitened);
  Range unknown{1, std::min(factors.dimension(), factors.cholesky.rows()) + 1};
  while (unknown.size() > 0) {
    const Index d = unknown.begin + (unknown.size() / 2);
    const bool holds = factors.safe_mu(eigenvalues(gramian.block(0, 0, d, d)).front()) <= target_mu;
    unknown = holds ? Range{d + 1, unknown.end} : Range{unknown.begin, d};
  }
  return unknown.begin - 1;
}

}  // namespace sonde
