#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/picks.hpp>

namespace sonde {

Picks::Picks(const Problem& problem, std::unique_ptr<Rule> rule)
    : space_(problem.space),
      subspace_(problem.subspace),
      rule_(std::move(rule)),
      bases_(problem.dimension(), 0),
      gains_(problem.dimension(), 0),
      gramian_(problem.dimension(), problem.dimension()) {
  empty_ = {0, rule_->clone(), gramian_};
}

void Picks::add(const Points& points) {
  if (points.rows() == 0) return;
  const Index first = size();
  const Index m = space_->readings();
  const Matrix basis = basis_matrix(*subspace_, points, m).transposed();
  points_ = first == 0 ? points : join(points_, points);
  columns_ = space_->columns(points_);
  if (cholesky_.rows() < size() * m) {
    const Index room = std::max(size() * m, (cholesky_.rows() * 3 / 2) + 32);
    cholesky_.resize(room, room);
  }
  std::vector<double> kernel;
  for (Index t = first / tile_rows; t < points_.tiles(); ++t) {
    const Tile tile = points_.tile(t);
    const Index width = (tile.first_row() + tile.rows()) * m;
    scratch_.reserve(width * m);
    for (Index a = 0; a < m; ++a) columns_->fill(tile, a, {0, width}, scratch_[a * width]);
    for (Index step = std::max(first, tile.first_row()) * m; step < width; ++step) {
      const double* row = scratch_[step % m * width] + ((step / m) - tile.first_row());
      kernel.resize(step + 1);
      for (Index j = 0; j <= step; ++j) kernel[j] = *column(row, j);
      add_step(kernel, basis.col(step - (first * m)));
    }
  }
}

void Picks::add_step(std::span<double> kernel, std::span<const double> basis) {
  const Index k = std::ssize(steps_);
  const auto newton = kernel.first(k);
  solve_lower(cholesky_, newton);
  for (Index i = 0; i < k; ++i) {
    if (steps_[i].inverse_pivot == 0) newton[i] = 0;
  }
  const double power = kernel[k] - dot(newton, newton);
  // Half the floor, so that rounding does not undo a pick that a pass found just above it.
  const bool informative = power > kernel[k] * power_floor / 2 && kernel[k] > 1e-290;
  for (Index i = 0; i < k; ++i) cholesky_(k, i) = informative ? newton[i] : 0;
  cholesky_(k, k) = informative ? std::sqrt(power) : 1;
  Step step{informative ? 1 / cholesky_(k, k) : 0, {}, {}};

  const std::vector<double> explained = product(gains_, newton);
  bases_.resize(bases_.rows(), k + 1);
  gains_.resize(gains_.rows(), k + 1);
  for (Index j = 0; informative && j < gains_.rows(); ++j) {
    bases_(j, k) = basis[j];
    gains_(j, k) = (basis[j] - explained[j]) * step.inverse_pivot;
  }
  step.update = apply_rule(k);
  if (!step.update.from_basis) {
    step.couplings = product(gains_, step.update.direction, Op::transposed);
  }
  step.couplings.resize(k);
  steps_.push_back(std::move(step));
}

Update Picks::apply_rule(Index step) {
  add_outer(gramian_, 1, gains_.col(step), gains_.col(step));
  Update update = rule_->after({bases_.col(step), gains_.col(step), gramian_});
  restarted_ = restarted_ || !update.restart.empty();
  return update;
}

void Picks::truncate(Index count) {
  if (count >= size()) return;
  const Index kept = count * space_->readings();
  if (kept < settled_.steps) settled_ = {};
  const Settled& from = settled_.rule ? settled_ : empty_;
  rule_ = from.rule->clone();
  gramian_ = from.gramian;
  restarted_ = from.restarted;
  for (Index step = from.steps; step < kept; ++step) static_cast<void>(apply_rule(step));
  steps_.resize(kept);
  bases_.resize(bases_.rows(), kept);
  gains_.resize(gains_.rows(), kept);
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  points_ = points_.subset(rows);
}

void Picks::settle() { settled_ = {std::ssize(steps_), rule_->clone(), gramian_, restarted_}; }

bool Picks::reaches(double mu) const {
  if (std::ssize(steps_) < gramian_.rows()) return false;
  // A little beyond the target, since the certificate gives way to rounding.
  const double least = (1 + 1e-7) / (mu * mu);
  Matrix shifted = gramian_;
  for (Index i = 0; i < shifted.rows(); ++i) {
    shifted(i, i) -= least;
    if (shifted(i, i) <= 0) return false;
  }
  return sonde::cholesky(shifted);
}

}  // namespace sonde
