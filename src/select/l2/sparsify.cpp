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

  /// Each of `count` points pays for an equal share of the way to `next`.
  BarrierTerms(std::span<const double> values, Interval barriers, Interval next, double count) {
    double upper_slack = 0;
    double lower_rise = 0;
    for (const double value : values) {
      upper_slack +=
          (next.high - barriers.high) / count / ((barriers.high - value) * (next.high - value));
      lower_rise +=
          (next.low - barriers.low) / count / ((value - barriers.low) * (value - next.low));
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

/// A single step is sure to keep both potentials within their first values. Many steps at once
/// nearly always do, and need only one eigendecomposition, which also tells whether they did.
class BarrierWalk {
 public:
  BarrierWalk(Matrix whitened, std::span<const Index> offsets, Index steps)
      : rows_(std::move(whitened)),
        offsets_(offsets),
        root_(std::sqrt(static_cast<double>(steps) / static_cast<double>(rows_.cols()))),
        gramian_(rows_.cols(), rows_.cols()),
        spectrum_{std::vector<double>(rows_.cols()), Matrix::identity(rows_.cols())} {}

  [[nodiscard]] const std::vector<BarrierPick>& picks() const { return picks_; }

  /// False, with no step taken, if they were too many at once.
  bool advance(Index count) {
    const Interval next = barriers_after(std::ssize(picks_) + count);
    if (count > 1 && next.low >= spectrum_.values.front()) return false;
    const BarrierTerms terms(spectrum_.values, barriers_after(std::ssize(picks_)), next,
                             static_cast<double>(count));
    std::vector<BarrierPick> picks;
    Matrix gramian = gramian_;
    while (std::ssize(picks) < count) {
      const BarrierPick pick = picks.emplace_back(admissible(terms, count));
      if (pick.point < 0 && count > 1) return false;
      if (pick.point < 0) throw SolverError("the barrier method found no admissible point");
      const Index first = offsets_[pick.point];
      const Matrix own = rows_.block(first, 0, offsets_[pick.point + 1] - first, rows_.cols());
      add_product(gramian, pick.weight, own, own, Op::transposed);
    }
    Spectrum spectrum = eigen_decomposition(gramian);
    if (count > 1 && !contained(spectrum.values, next)) return false;
    gramian_ = std::move(gramian);
    spectrum_ = std::move(spectrum);
    picks_.insert(picks_.end(), picks.begin(), picks.end());
    return true;
  }

 private:
  [[nodiscard]] double upper_step() const { return (root_ + 1) / (root_ - 1); }
  [[nodiscard]] Interval barriers_after(Index steps) const {
    const double start = static_cast<double>(rows_.cols()) * root_;
    const auto done = static_cast<double>(steps);
    return {done - start, upper_step() * (done + start)};
  }
  [[nodiscard]] bool contained(std::span<const double> values, Interval barriers) const {
    double upper = 0;
    double lower = 0;
    for (const double value : values) {
      upper += 1 / (barriers.high - value);
      lower += 1 / (value - barriers.low);
    }
    return values.front() > barriers.low && values.back() < barriers.high && lower * root_ <= 1 &&
           upper * root_ * upper_step() <= 1;
  }

  /// For a single step some point is always admissible, and most batches hold one.
  BarrierPick admissible(const BarrierTerms& terms, Index count) {
    const Index size = std::ssize(offsets_) - 1;
    const Index batch = std::max<Index>(64, 512 / count);
    BarrierPick best;
    for (Index tried = 0; tried < (count > 1 ? 1 : size) && best.ratio < 1;) {
      const Range points{cursor_, std::min(cursor_ + batch, size)};
      cursor_ = points.end % size;
      tried += points.size();
      const BarrierPick pick = best_in_block(rows_, offsets_, points, spectrum_, terms);
      if (pick.ratio > best.ratio) best = pick;
    }
    return best;
  }

  Matrix rows_;
  std::span<const Index> offsets_;
  double root_;
  Matrix gramian_;
  Spectrum spectrum_;
  std::vector<BarrierPick> picks_;
  Index cursor_ = 0;
};

}  // namespace

Design sparsify(const Model& model, const Design& pool, Index steps, Monitor& monitor) {
  const System system = system_of(model, pool);
  const Matrix rows = system.block({0, pool.size()});
  const Matrix upper = whitening(gram_matrix(rows));
  if (upper.empty()) throw InputError("the pool of {} points is rank-deficient", pool.size());
  BarrierWalk walk(product(rows, upper), system.offsets, steps);
  // Single steps end better, so strides grow only as eigendecompositions become slow.
  const Index d = model.dimension();
  const Index longest = 1 + std::min(d / 16, d * d / 10'000);
  for (Index stride = longest; std::ssize(walk.picks()) < steps;) {
    const Index done = std::ssize(walk.picks());
    monitor.progress("bss", static_cast<double>(done), static_cast<double>(steps));
    stride = std::min(stride, steps - done);
    stride = walk.advance(stride) ? std::min(longest, stride + 1 + (stride / 4)) : stride / 2;
  }
  std::vector<double> weights(pool.size());
  std::vector<Index> picked;
  for (const BarrierPick& pick : walk.picks()) {
    if (weights[pick.point] == 0) picked.push_back(pick.point);
    weights[pick.point] += pick.weight * pool.weights[pick.point];
  }
  return Design{pool.points, pool.kinds, std::move(weights)}.subset(picked);
}

}  // namespace sonde::l2
