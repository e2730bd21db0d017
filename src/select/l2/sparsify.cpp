#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/subspace/l2/domain_basis.hpp>

#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

/// For each eigenvalue, what a unit row along its eigenvector adds to the two bounds on a weight's
/// inverse. Any inverse between them lets the barriers move on with no rise in their potentials.
struct BarrierTerms {
  std::vector<double> upper;
  std::vector<double> lower;

  BarrierTerms(std::span<const double> values, Interval barriers, double upper_step) {
    const Interval next{barriers.low + 1, barriers.high + upper_step};
    double upper_slack = 0;
    double lower_rise = 0;
    for (const double value : values) {
      upper_slack += upper_step / ((barriers.high - value) * (next.high - value));
      lower_rise += 1 / ((value - barriers.low) * (value - next.low));
    }
    for (const double value : values) {
      const double above = 1 / (next.high - value);
      const double below = 1 / (value - next.low);
      upper.push_back((above * above / upper_slack) + above);
      lower.push_back((below * below / lower_rise) - below);
    }
  }
};

struct BarrierPick {
  Index point = -1;
  double ratio = 0;
  double weight = 0;
};

/// The point of `points` with the widest range of admissible weights.
BarrierPick best_in_block(const Matrix& rows, std::span<const Index> offsets, Range points,
                          const Spectrum& spectrum, const BarrierTerms& terms) {
  const Index first = offsets[points.begin];
  Matrix squares =
      product(rows.block(first, 0, offsets[points.end] - first, rows.cols()), spectrum.vectors);
  for (double& value : squares.values()) value *= value;
  const std::vector<double> uppers = product(squares, terms.upper);
  const std::vector<double> lowers = product(squares, terms.lower);
  BarrierPick best;
  for (Index point = points.begin; point < points.end; ++point) {
    double upper = 0;
    double lower = 0;
    for (Index r = offsets[point]; r < offsets[point + 1]; ++r) {
      upper += uppers[r - first];
      lower += lowers[r - first];
    }
    if (lower > best.ratio * upper * (1 + 1e-9)) best = {point, lower / upper, 2 / (lower + upper)};
  }
  return best;
}

}  // namespace

Design sparsify(const Model& model, const Design& pool, Index steps, Monitor& monitor) {
  const Index d = model.dimension();
  const System system = system_of(model, pool);
  Matrix rows = system.block({0, pool.size()});
  const Matrix upper = whitening(gram_matrix(rows));
  if (upper.empty()) throw InputError("the pool of {} points is rank-deficient", pool.size());
  rows = product(rows, upper);

  const double root = std::sqrt(static_cast<double>(steps) / static_cast<double>(d));
  const double upper_step = (root + 1) / (root - 1);
  Interval barriers{-static_cast<double>(d) * root, upper_step * static_cast<double>(d) * root};
  Matrix gramian(d, d);
  std::vector<double> weights(pool.size());
  std::vector<Index> picked;
  constexpr Index batch = 512;
  const Index batches = (pool.size() + batch - 1) / batch;
  for (Index step = 0, next = 0; step < steps; ++step) {
    monitor.progress("bss", static_cast<double>(step), static_cast<double>(steps));
    const Spectrum spectrum = eigen_decomposition(gramian);
    const BarrierTerms terms(spectrum.values, barriers, upper_step);
    // Some point is always admissible, and most batches hold one.
    BarrierPick best;
    for (Index tried = 0; tried < batches && best.ratio < 1; ++tried) {
      const Index first = (next++ % batches) * batch;
      const Range points{first, std::min(first + batch, pool.size())};
      const BarrierPick pick = best_in_block(rows, system.offsets, points, spectrum, terms);
      if (pick.ratio > best.ratio) best = pick;
    }
    if (best.point < 0) throw SolverError("the barrier method found no admissible point");
    const Index first = system.offsets[best.point];
    const Matrix own = rows.block(first, 0, system.offsets[best.point + 1] - first, d);
    add_product(gramian, best.weight, own, own, Op::transposed);
    if (weights[best.point] == 0) picked.push_back(best.point);
    weights[best.point] += best.weight * pool.weights[best.point];
    barriers = {barriers.low + 1, barriers.high + upper_step};
  }
  return Design{pool.points, pool.kinds, std::move(weights)}.subset(picked);
}

}  // namespace sonde::l2
