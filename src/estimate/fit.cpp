#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <sonde/estimate/fit.hpp>
#include <sonde/linalg/qr.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {
namespace {

Fit group_by_gaps(Factorisation factors, const Matrix& readings) {
  Fit fit{.coefficients = Matrix(factors.dimension(), readings.cols()),
          .weights = Matrix(readings.rows(), readings.cols()),
          .misfit = std::vector<double>(readings.cols()),
          .factors = std::move(factors)};
  std::map<std::vector<Index>, Index> numbers;
  for (Index field = 0; field < readings.cols(); ++field) {
    std::vector<Index> missing;
    for (Index row = 0; row < readings.rows(); ++row) {
      if (std::isnan(readings(row, field)) && fit.factors.informative[row]) missing.push_back(row);
    }
    const auto [entry, is_new] = numbers.try_emplace(missing, std::ssize(fit.patterns));
    if (is_new) fit.patterns.push_back({.missing = std::move(missing)});
    fit.patterns[entry->second].fields.push_back(field);
    fit.pattern_of.push_back(entry->second);
  }
  return fit;
}

/// A reading at which the kernel vanishes drops out of the factors, and the others keep their rows.
Factorisation factorise_without(const Space& space, const Subspace& subspace, Matrix kernel,
                                Matrix basis, const std::vector<Index>& missing) {
  for (const Index row : missing) {
    for (Index j = 0; j < kernel.cols(); ++j) kernel(row, j) = kernel(j, row) = 0;
    for (Index j = 0; j < basis.cols(); ++j) basis(row, j) = 0;
  }
  return factorise(space, subspace, std::move(kernel), std::move(basis));
}

Matrix whitened_readings(const Factorisation& factors, const Matrix& readings,
                         const std::vector<Index>& fields) {
  Matrix chosen(readings.rows(), std::ssize(fields));
  for (Index j = 0; j < chosen.cols(); ++j) {
    for (Index row = 0; row < chosen.rows(); ++row) {
      if (factors.informative[row]) chosen(row, j) = readings(row, fields[j]);
    }
  }
  solve_lower(factors.cholesky, chosen);
  return chosen;
}

void scatter_fields(const Matrix& from, const std::vector<Index>& fields, Matrix& to) {
  for (Index j = 0; j < from.cols(); ++j) std::ranges::copy(from.col(j), to.col(fields[j]).begin());
}

Estimator defined_estimator(Estimator wanted, double mu) {
  return std::isinf(mu) ? Estimator::interpolation : wanted;
}

void fit_pattern(const Factorisation& factors, const Matrix& readings, Estimator wanted,
                 GapPattern& pattern, Fit& fit) {
  pattern.mu = certify(factors).mu;
  pattern.estimator = defined_estimator(wanted, pattern.mu);
  Matrix residuals = whitened_readings(factors, readings, pattern.fields);
  if (pattern.estimator != Estimator::interpolation) {
    // QR loses digits as mu; the normal equations would lose them as mu squared.
    const ThinQr qr = thin_qr(factors.whitened);
    Matrix coefficients = product(qr.q, residuals, Op::transposed);
    add_product(residuals, -1, qr.q, coefficients);
    solve_lower(qr.r.transposed(), coefficients, Op::transposed);
    scatter_fields(coefficients, pattern.fields, fit.coefficients);
  }
  for (Index j = 0; j < residuals.cols(); ++j) {
    fit.misfit[pattern.fields[j]] = std::sqrt(dot(residuals.col(j), residuals.col(j)));
  }
  if (pattern.estimator != Estimator::projection) {
    solve_lower(factors.cholesky, residuals, Op::transposed);
    scatter_fields(residuals, pattern.fields, fit.weights);
  }
}

/// Each pattern was fitted on one rank and is zero on the others, so the sums are exact.
void share_patterns(Comm comm, Estimator wanted, Fit& fit) {
  std::vector<double> mus;
  mus.reserve(fit.patterns.size());
  for (const GapPattern& pattern : fit.patterns) mus.push_back(pattern.mu);
  for (const std::span<double> part :
       {fit.coefficients.values(), fit.weights.values(), std::span(fit.misfit), std::span(mus)}) {
    comm.reduce(part, MPI_SUM);
  }
  for (Index i = 0; i < std::ssize(mus); ++i) {
    fit.patterns[i].mu = mus[i];
    fit.patterns[i].estimator = defined_estimator(wanted, mus[i]);
  }
}

}  // namespace

Fit fit_fields(const Space& space, const Subspace& subspace, const Points& points,
               const Matrix& readings, Estimator estimator, Comm comm) {
  const LogEvent event("SondeFit");
  const Matrix kernel = kernel_matrix(space, points);
  const Matrix basis = basis_matrix(subspace, points, space.readings());
  if (readings.rows() != kernel.rows()) {
    throw InputError("expected {} readings a field, found {}", kernel.rows(), readings.rows());
  }
  Fit fit = group_by_gaps(factorise(space, subspace, kernel, basis), readings);
  comm.agree([&] {
    const Range mine = comm.share(std::ssize(fit.patterns));
    for (Index i = mine.begin; i < mine.end; ++i) {
      GapPattern& pattern = fit.patterns[i];
      if (pattern.missing.empty()) {
        fit_pattern(fit.factors, readings, estimator, pattern, fit);
      } else {
        fit_pattern(factorise_without(space, subspace, kernel, basis, pattern.missing), readings,
                    estimator, pattern, fit);
      }
    }
  });
  share_patterns(comm, estimator, fit);
  return fit;
}

Fit fit_fields(Factorisation factors, const Matrix& readings, Estimator estimator) {
  Fit fit = group_by_gaps(std::move(factors), readings);
  for (GapPattern& pattern : fit.patterns) {
    if (!pattern.missing.empty()) throw InputError("field {} has a gap", pattern.fields.front());
    fit_pattern(fit.factors, readings, estimator, pattern, fit);
  }
  return fit;
}

}  // namespace sonde
