#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>

#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

/// Against a Gramian near the identity. It lets designs of too few points be compared.
constexpr double exchange_ridge = 1e-3;
/// Scores this close count as equal, so that rounding decides no tie on a symmetric grid.
constexpr double exchange_tie = 1e-7;

SONDE_VECTORISED void shift_scores(const double* p, const double* q, double gamma, double square,
                                   double* __restrict first, double* __restrict second) {
  for (Index i = 0; i < tile_rows; ++i) {
    first[i] -= gamma * p[i] * p[i];
    second[i] += gamma * p[i] * ((gamma * square * p[i]) - (2 * q[i]));
  }
}

}  // namespace

Exchange::Exchange(const Model& model, const Design& pool, Index fixed, Index chosen, Index size)
    : dimension_(model.dimension()), fixed_(fixed), members_(chosen), taken_(pool.size()) {
  System system = system_of(model, pool);
  system.comm = Comm();
  offsets_ = system.offsets;
  rows_.reserve(tiles_for(system.rows()) * dimension_);
  const double factor = std::sqrt(static_cast<double>(pool.size()) / static_cast<double>(size));
  system.for_each_block([&](Range points, const Matrix& block) {
    for (Index i = 0, count = 0; i < block.rows(); i += count) {
      const Index to = offsets_[points.begin] + i;
      count = std::min(block.rows() - i, tile_rows - (to % tile_rows));
      for (Index j = 0; j < dimension_; ++j) {
        double* out = rows_[(to / tile_rows * dimension_) + j] + (to % tile_rows);
        for (Index r = 0; r < count; ++r) out[r] = factor * block(i + r, j);
      }
    }
  });
  std::iota(members_.begin(), members_.end(), 0);
  std::fill_n(taken_.begin(), chosen, true);
  refresh();
}

std::vector<double> Exchange::row(Index number) const {
  std::vector<double> values(dimension_);
  const double* first = rows_[number / tile_rows * dimension_] + (number % tile_rows);
  for (Index j = 0; j < dimension_; ++j) values[j] = *column(first, j);
  return values;
}

void Exchange::refresh() {
  std::vector<double> chosen;
  for (const Index point : members_) {
    for (Index r = offsets_[point]; r < offsets_[point + 1]; ++r) {
      std::ranges::copy(row(r), std::back_inserter(chosen));
    }
  }
  Matrix columns(dimension_, (std::ssize(chosen) / dimension_) + 1);
  std::ranges::copy(chosen, columns.data());
  Matrix gramian = gram_matrix(columns, Op::transposed);
  for (Index j = 0; j < dimension_; ++j) gramian(j, j) += exchange_ridge;
  if (!cholesky(gramian)) throw SolverError("the Gramian of the exchange is not finite");
  state_.inverse = gram_matrix(invert_lower(std::move(gramian)));

  const Index tiles = rows_.width() / dimension_;
  state_.first.resize(tiles * tile_rows);
  state_.second.resize(tiles * tile_rows);
  const TileBuffer images(dimension_);
  for (Index t = 0; t < tiles_for(offsets_.back()); ++t) {
    const double* tile = rows_[t * dimension_];
    multiply({tile, dimension_}, state_.inverse, images.data());
    row_products(tile, images.data(), dimension_, &state_.first[t * tile_rows]);
    row_products(images.data(), images.data(), dimension_, &state_.second[t * tile_rows]);
  }
}

double Exchange::update(Index point, double sign) {
  double change = 0;
  const TileBuffer products(2);
  Matrix directions(dimension_, 2);
  for (Index r = offsets_[point]; r < offsets_[point + 1]; ++r) {
    const std::vector<double> a = row(r);
    const std::vector<double> u = product(state_.inverse, a);
    std::ranges::copy(u, directions.data());
    std::ranges::copy(product(state_.inverse, u), directions.col(1).begin());
    const double gamma = sign / (1 + (sign * dot(a, u)));
    const double square = dot(u, u);
    for (Index t = 0; t < tiles_for(offsets_.back()); ++t) {
      multiply({rows_[t * dimension_], dimension_}, directions, products.data());
      shift_scores(products[0], products[1], gamma, square, &state_.first[t * tile_rows],
                   &state_.second[t * tile_rows]);
    }
    add_outer(state_.inverse, -gamma, u, u);
    change -= gamma * square;
  }
  return change;
}

double Exchange::estimate(Index point, double sign) const {
  double change = 0;
  for (Index r = offsets_[point]; r < offsets_[point + 1]; ++r) {
    change -= sign * state_.second[r] / (1 + (sign * state_.first[r]));
  }
  return change;
}

Index Exchange::best_candidate() const {
  Index best = -1;
  double bar = std::numeric_limits<double>::infinity();
  for (Index point = 0; point < std::ssize(taken_); ++point) {
    const double change = estimate(point, 1);
    if (change >= bar || taken_[point]) continue;
    best = point;
    bar = change - (exchange_tie * std::abs(change));
  }
  return best;
}

bool Exchange::add_best() {
  const Index best = best_candidate();
  if (best < 0) return false;
  update(best, 1);
  taken_[best] = true;
  members_.push_back(best);
  return true;
}

Index Exchange::remove_worst() {
  auto worst = members_.begin() + fixed_;
  for (auto member = worst; member != members_.end(); ++member) {
    if (estimate(*member, -1) < estimate(*worst, -1) * (1 - exchange_tie)) worst = member;
  }
  const Index point = *worst;
  members_.erase(worst);
  taken_[point] = false;
  update(point, -1);
  return point;
}

Index Exchange::sweep() {
  Index swaps = 0;
  State before;
  for (Index& member : std::span(members_).subspan(fixed_)) {
    before = state_;
    const double loss = update(member, -1);
    const Index best = best_candidate();
    const double bar = 1 + (10 * exchange_tie);
    if (best >= 0 && estimate(best, 1) < bar * estimate(member, 1) &&
        -update(best, 1) > bar * loss) {
      taken_[member] = false;
      taken_[best] = true;
      member = best;
      ++swaps;
    } else {
      std::swap(state_, before);
    }
  }
  return swaps;
}

}  // namespace sonde::l2
