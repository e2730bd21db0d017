#include "select/exchange/swapper.hpp"

#include <algorithm>
#include <numeric>
#include <sonde/linalg/dense.hpp>

namespace sonde {
namespace {

/// `outputs` holds the next z and c, then the swap's v and R'Mg.
SONDE_VECTORISED void follow_swap(const double* outputs, std::array<double, 3> products,
                                  std::array<double, 3> correction, const double* z,
                                  const double* c, double* __restrict s, double* __restrict p) {
  const auto [uu, ug, gg] = products;
  const double* v = column(outputs, 2);
  const double* along_g = column(outputs, 3);
  for (Index i = 0; i < tile_rows; ++i) {
    const double along_u = c[i] + (z[i] * uu) - (v[i] * ug);
    s[i] += (z[i] * ((2 * c[i]) + (z[i] * uu))) - (v[i] * ((2 * along_g[i]) + (v[i] * gg))) -
            (along_u * ((correction[0] * along_u) + (2 * correction[1] * along_g[i]))) -
            (correction[2] * along_g[i] * along_g[i]);
    p[i] += (z[i] * z[i]) - (v[i] * v[i]);
  }
}

SONDE_VECTORISED void apply_luck(const double* luck, double* __restrict scores) {
  for (Index i = 0; i < tile_rows; ++i) scores[i] *= luck[i];
}

}  // namespace

Swapper::Swapper(const Problem& problem, const Dictionary& pool, const Constraints& constraints,
                 const Points& design, Index absent)
    : problem_(&problem),
      pool_(&pool),
      constraints_(&constraints),
      crowding_(pool, constraints),
      d_(problem.dimension()),
      width_(d_ + design.rows() - (absent >= 0 ? 1 : 0)),
      values_(pool.tiles() * width_),
      state_(pool.tiles() * column_count),
      costs_(costs_of(design, constraints)),
      map_(width_, 4) {
  std::vector<Index> rows(design.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (absent >= 0) {
    absent_cost_ = costs_[absent];
    costs_.erase(costs_.begin() + absent);
    rows.erase(rows.begin() + absent);
  }
  const Points present = design.subset(rows);
  for (Index i = 0; i < present.rows(); ++i) indices_.push_back(present.index(i));
  centres_ = crowding_.positions(present);
  basis_ = basis_matrix(*problem.subspace, present);
  const auto columns = problem.space->columns(present);
  kernel_ = kernel_matrix(*columns, 1, present, {0, present.rows()});

  const SwapBase base(*problem.space, constraints);
  for (Index t = 0; t < pool.tiles(); ++t) {
    const Tile tile = pool.tile(t);
    base.fill(tile, at(t, diagonal), at(t, floor), at(t, blocked), at(t, cost));
    const double* basis = problem.subspace->values(tile, 0, values(t));
    if (basis != values(t)) std::copy_n(basis, d_ * tile_rows, values(t));
    columns->fill(tile, 0, {0, present.rows()}, column(values(t), d_));
  }
  const Matrix all_centres = crowding_.positions(design);
  for (Index i = 0; i < design.rows(); ++i) {
    stand(all_centres.col(i), 1);
    occupy(design.index(i), 1);
  }
}

void Swapper::stand(std::span<const double> centre, double change) {
  for (Index t = 0; crowding_.applies() && t < pool_->tiles(); ++t) {
    crowding_.count(crowding_.positions(pool_->tile(t)), centre, change, at(t, blocked));
  }
}

void Swapper::occupy(Index index, double change) {
  const Index row = pool_->row_of(index);
  if (row >= 0) at(row / tile_rows, blocked)[row % tile_rows] += change;
}

double Swapper::spare() const {
  return constraints_->affordable(std::ssize(costs_),
                                  std::accumulate(costs_.begin(), costs_.end(), absent_cost_));
}

void Swapper::take_kernel_column(Index tile) const {
  pending_->columns->fill(pool_->tile(tile), 0, {0, 1}, column(values(tile), d_ + pending_->place));
}

double Swapper::refresh(const Goal& goal, double tightness) {
  const Factorisation factors = factorise(*problem_->space, *problem_->subspace, kernel_, basis_);
  metric_.emplace(goal, factors, tightness);
  factors_.emplace(factors);
  SwapTerms terms(factors, *metric_);
  for (Index t = 0; t < pool_->tiles(); ++t) {
    if (pending_) take_kernel_column(t);
    terms.assess(values(t), column(values(t), d_), at(t, diagonal), at(t, s), at(t, p));
  }
  pending_.reset();
  return metric_->merit;
}

void Swapper::set_temperature(double temperature, Random random) {
  random_ = random;
  luck_.clear();
  if (temperature <= 0) return;
  // The largest of score times these has the wanted law. A proposal reads them at random offsets.
  luck_.resize(std::min<Index>(8, pool_->tiles() + 1) * tile_rows);
  for (double& luck : luck_) luck = std::pow(-std::log(random_.uniform(draws_++)), -temperature);
}

std::optional<Index> Swapper::propose(Index place) {
  u_ = factors_->leave_out(place, map_.col(0));
  measured_u_ = metric_->times(u_);
  factors_->residual_along(measured_u_, map_.col(1));
  const double self = dot(u_, measured_u_);
  const double affordable = spare() + costs_[place];
  const auto some_luck = [&] {
    return &luck_[random_.below(std::ssize(luck_) - tile_rows, draws_++)];
  };

  stand(centres_.col(place), -1);
  const double staying = luck_.empty() ? 1 + 1e-7 : *some_luck();
  double best = staying;
  Index index = std::numeric_limits<Index>::max();
  double* scores = outputs_[4];
  for (Index t = 0; t < pool_->tiles(); ++t) {
    if (pending_) take_kernel_column(t);
    multiply({values(t), width_}, {map_.data(), width_, pending_ ? 4 : 2}, outputs_.data());
    if (pending_) {
      follow_swap(outputs_.data(), pending_->products, pending_->correction, at(t, z), at(t, c),
                  at(t, s), at(t, p));
    }
    std::copy_n(outputs_.data(), 2 * tile_rows, at(t, z));
    swap_scores(*metric_,
                {at(t, s), at(t, p), at(t, z), at(t, c), at(t, floor), at(t, blocked), at(t, cost)},
                self, affordable, scores);
    if (!luck_.empty()) apply_luck(some_luck(), scores);
    if (const double top = column_max(scores); top > best) {
      best = top;
      index = pool_->tile(t).index(std::find(scores, scores + tile_rows, top) - scores);
    }
  }
  pending_.reset();
  stand(centres_.col(place), 1);

  const Comm comm = pool_->comm();
  const double greatest = comm.max(best);
  if (greatest == staying) return {};
  return comm.min(best == greatest ? index : std::numeric_limits<Index>::max());
}

void Swapper::swap(Index place, Index index) {
  const Points point = pool_->find(std::span(&index, 1));
  // Its values at the places, then its cost, from the rank that has it.
  std::vector<double> known(width_ + 1);
  if (const Index row = pool_->row_of(index); row >= 0) {
    const Index t = row / tile_rows;
    for (Index j = 0; j < width_; ++j) known[j] = column(values(t), j)[row % tile_rows];
    known[d_ + place] = at(t, diagonal)[row % tile_rows];
    known.back() = at(t, cost)[row % tile_rows];
  }
  pool_->comm().reduce(known, MPI_SUM);
  const auto basis = std::span(known).first(d_);
  const auto kernel = std::span(known).subspan(d_, width_ - d_);
  for (Index j = 0; j < d_; ++j) basis_(place, j) = basis[j];
  for (Index j = 0; j < kernel_.rows(); ++j) kernel_(place, j) = kernel_(j, place) = kernel[j];
  costs_[place] = known.back();

  stand(centres_.col(place), -1);
  std::ranges::copy(crowding_.positions(point).values(), centres_.col(place).begin());
  stand(centres_.col(place), 1);
  occupy(std::exchange(indices_[place], index), -1);
  occupy(index, 1);

  const std::vector<double> g = factors_->replace(place, basis, kernel, map_.col(2));
  update_metric(g, pending_.emplace(Pending{place, problem_->space->columns(point), {}, {}}));
}

/// G has changed by g g' - u u', and the barrier follows by Woodbury's identity.
void Swapper::update_metric(std::span<const double> g, Pending& pending) {
  const std::vector<double> measured_g = metric_->times(g);
  factors_->residual_along(measured_g, map_.col(3));
  pending.products = {dot(u_, measured_u_), dot(u_, measured_g), dot(g, measured_g)};
  if (!metric_->is_barrier()) return;
  const auto [uu, ug, gg] = pending.products;
  const double determinant = ((uu - 1) * (1 + gg)) - (ug * ug);
  pending.correction = {(1 + gg) / determinant, -ug / determinant, (uu - 1) / determinant};
  for (const Index side : {0, 1}) {
    std::vector<double> mixed = measured_u_;
    scale(mixed, pending.correction[side]);
    add_scaled(mixed, pending.correction[side + 1], measured_g);
    add_outer(metric_->inverse, -1, side == 0 ? measured_u_ : measured_g, mixed);
  }
}

}  // namespace sonde
