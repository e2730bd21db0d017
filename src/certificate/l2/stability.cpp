#include <lapacke.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <set>
#include <sonde/certificate/l2/stability.hpp>
#include <sonde/linalg/slepc.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde::l2 {
namespace {

double trace_of(const Matrix& square) {
  double sum = 0;
  for (Index j = 0; j < square.rows(); ++j) sum += square(j, j);
  return sum;
}

/// How many roundings an entry of A'A or R goes through: within a block, then over the blocks.
double summation_depth(const System& system) {
  const Index blocks = tiles_for(system.points());
  const Index block_rows = 4 * system.rows() / std::max<Index>(blocks, 1);
  return static_cast<double>(block_rows + blocks + system.cols + 16);
}

/// From computed singular values that are wrong by at most `error`.
Stability widened(const System& system, double least, double greatest, double error) {
  return {std::max(least - error, 0.0) / std::sqrt(1 + system.defect),
          (greatest + error) / std::sqrt(1 - system.defect)};
}

/// Nodes of different makes may round differently, so one rank decides.
template <class Compute>
auto from_root(Comm comm, const Compute& compute) {
  decltype(compute()) result{};
  comm.agree([&] {
    if (comm.is_root()) result = compute();
  });
  comm.broadcast_bytes(std::as_writable_bytes(std::span(&result, 1)), 0);
  return result;
}

/// A bound on the eigenvalues of `sign` times the Gramian, from Krylov-Schur's largest. That can
/// miss an eigenvalue, so a Cholesky factorisation must confirm the bound; infinite if it does not.
double confirmed_top(Matrix matrix, double sign) {
  const Index d = matrix.rows();
  // An allowance for the rounding of the factorisation, and for the solver's tolerance.
  const double slack = 4 * static_cast<double>(d) * DBL_EPSILON * trace_of(matrix);
  scale(matrix.values(), sign);
  double top = 0;
  try {
    top = leading_eigenpairs(matrix, 1).values.front() + slack;
  } catch (const SolverError&) {
    return HUGE_VAL;
  }
  scale(matrix.values(), -1);
  for (Index j = 0; j < d; ++j) matrix(j, j) += top;
  const double rounding = static_cast<double>(d + 2) * DBL_EPSILON * trace_of(matrix);
  return cholesky(matrix) ? top + rounding : HUGE_VAL;
}

/// Collective. Bounds on the spectrum. The ends of a large one are far quicker to find than all of
/// it, and two ranks find one each.
ExtremeEigenvalues spectrum_ends(Comm comm, const Matrix& gramian) {
  const LogEvent event("l2 eigenvalues");
  std::array tops{-HUGE_VAL, -HUGE_VAL};
  if (gramian.rows() > 400) {
    if (comm.is_root()) tops[0] = confirmed_top(gramian, -1);
    if (comm.rank() == comm.size() - 1) tops[1] = confirmed_top(gramian, 1);
    comm.reduce(tops, MPI_MAX);
    if (std::isfinite(tops[0] + tops[1])) return {-tops[0], tops[1]};
  }
  return from_root(comm, [&] { return extreme_eigenvalues(gramian); });
}

/// `trace` is that of the whole Gramian, of which these may be the ends of a part.
Stability bounds_from_ends(const System& system, ExtremeEigenvalues ends, double trace) {
  const auto [least, greatest] = ends;
  const double error = summation_depth(system) * DBL_EPSILON * trace;
  return widened(system, std::sqrt(std::max(least - error, 0.0)), std::sqrt(greatest + error),
                 system.rounding * std::sqrt(trace));
}

Stability bounds_from_triangle(const System& system, Matrix upper, double trace) {
  const auto d = static_cast<int>(upper.rows());
  std::vector<double> values(d);
  if (LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'N', d, d, upper.data(), d, values.data(), nullptr, 1,
                     nullptr, 1) != 0) {
    throw SolverError("the singular values of the least-squares matrix did not converge");
  }
  const double error = system.rounding + (summation_depth(system) * DBL_EPSILON);
  return widened(system, values.back(), values.front(), error * std::sqrt(trace));
}

std::vector<std::vector<Index>> pair_sums(const std::vector<std::vector<Index>>& parts,
                                          Index last) {
  std::vector<std::vector<Index>> sums;
  for (Index k = 0; k <= last; ++k) {
    std::set<Index> both(parts[k].begin(), parts[k].end());
    both.insert(parts[last].begin(), parts[last].end());
    sums.emplace_back(both.begin(), both.end());
  }
  return sums;
}

}  // namespace

double Stability::deviation() const { return std::max(1 - (alpha * alpha), (beta * beta) - 1); }

void Stability::cover(const Stability& other) {
  alpha = std::min(alpha, other.alpha);
  beta = std::max(beta, other.beta);
}

Stability certify(const System& system, const Matrix& gramian) {
  const double trace = trace_of(gramian);
  if (!std::isfinite(trace)) {
    throw InputError("the basis overflows at a point that lies far out in the measure's tail");
  }
  const Stability bounds = bounds_from_ends(system, spectrum_ends(system.comm, gramian), trace);
  if (system.rows() < system.cols) return {0, bounds.beta};
  if (bounds.alpha * bounds.alpha > 1e5 * summation_depth(system) * DBL_EPSILON * trace) {
    return bounds;
  }
  const Matrix upper = triangularise(system).upper;
  return from_root(system.comm, [&] { return bounds_from_triangle(system, upper, trace); });
}

Stability certify(const Model& model, const Design& design) {
  const System system = system_of(model, design);
  if (model.sparsity > 0 && system.rows() < system.cols) {
    // A A' has the same largest eigenvalue as A'A, and is smaller.
    return from_root(system.comm, [&] {
      const Matrix small = gram_matrix(system.block({0, system.points()}), Op::transposed);
      return Stability{
          0, bounds_from_ends(system, spectrum_ends(Comm(), small), trace_of(small)).beta};
    });
  }
  const Matrix gramian = gramian_of(system);
  if (model.parts.empty()) return certify(system, gramian);
  return from_root(system.comm, [&] {
    Stability bounds{std::numeric_limits<double>::infinity(), 0};
    for (Index last = 0; last < std::ssize(model.parts); ++last) {
      for (const Matrix& span : model.spans(pair_sums(model.parts, last))) {
        const Matrix part = product(span, product(gramian, span), Op::transposed);
        bounds.cover(bounds_from_ends(system, spectrum_ends(Comm(), part), trace_of(gramian)));
      }
    }
    return bounds;
  });
}

double chernoff_points(double kappa, Index dimension, double delta, double risk,
                       double log_subspaces) {
  const double logarithm = std::log(2 * static_cast<double>(dimension) / risk) + log_subspaces;
  return std::ceil(kappa * logarithm / (((1 + delta) * std::log1p(delta)) - delta));
}

}  // namespace sonde::l2
