#include <lapacke.h>

#include <algorithm>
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
  return static_cast<double>((4 * system.rows() / std::max<Index>(blocks, 1)) + blocks +
                             system.cols + 16);
}

/// From computed singular values that are wrong by at most `error`.
Stability widened(const System& system, double least, double greatest, double error) {
  return {std::max(least - error, 0.0) / std::sqrt(1 + system.defect),
          (greatest + error) / std::sqrt(1 - system.defect)};
}

/// `trace` is that of the whole Gramian, of which `gramian` may be a part.
Stability bounds_from_gramian(const System& system, const Matrix& gramian, double trace) {
  const LogEvent event("l2 eigenvalues");
  const auto [least, greatest] = extreme_eigenvalues(gramian);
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

/// Nodes of different makes may round differently, so one rank decides.
Stability from_root(Comm comm, const std::function<Stability()>& compute) {
  Stability result;
  comm.agree([&] {
    if (comm.is_root()) result = compute();
  });
  comm.broadcast_bytes(std::as_writable_bytes(std::span(&result, 1)), 0);
  return result;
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
  const Stability bounds =
      from_root(system.comm, [&] { return bounds_from_gramian(system, gramian, trace); });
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
      return Stability{0, bounds_from_gramian(system, small, trace_of(small)).beta};
    });
  }
  const Matrix gramian = gramian_of(system);
  if (model.parts.empty()) return certify(system, gramian);
  return from_root(system.comm, [&] {
    Stability bounds{std::numeric_limits<double>::infinity(), 0};
    for (Index last = 0; last < std::ssize(model.parts); ++last) {
      for (const Matrix& span : model.spans(pair_sums(model.parts, last))) {
        const Matrix part = product(span, product(gramian, span), Op::transposed);
        bounds.cover(bounds_from_gramian(system, part, trace_of(gramian)));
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
