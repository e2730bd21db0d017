#include "select/l2/exchange.hpp"

#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>

namespace sonde::l2 {
namespace {

/// Against a Gramian near the identity. It lets designs of too few points be compared.
constexpr double exchange_ridge = 1e-3;
constexpr Index window_rows = 96;

/// Single precision keeps rounding from deciding a tie on a symmetric grid.
float coarse(double change) { return static_cast<float>(change); }

/// What a row that joins or leaves adds to the potential. If an eigenvalue has `crossed` the
/// barrier, only a row that brings it back will do.
double row_change(double first, double second, double sign, bool crossed) {
  const double pivot = 1 + (sign * first);
  return (pivot > 0) == crossed ? HUGE_VAL : -sign * second / pivot;
}

SONDE_VECTORISED void shift_scores(const double* products, double gamma, double square,
                                   double* __restrict first, double* __restrict second) {
  for (Index i = 0; i < tile_rows; ++i) {
    const double step = gamma * products[i];
    first[i] -= step * products[i];
    second[i] += step * ((step * square) - (2 * products[tile_rows + i]));
  }
}

SONDE_VECTORISED void joining_changes(const double* first, const double* second, bool crossed,
                                      float* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) {
    out[i] = coarse(row_change(first[i], second[i], 1, crossed));
  }
}

/// At least one row, with the same Gramian. A line of a spectrum has far more readings than rank.
Matrix fewest_rows(const Matrix& rows) {
  Matrix upper = gram_matrix(rows);
  const auto d = static_cast<int>(upper.rows());
  std::vector<int> pivots(d);
  int rank = 0;
  const double negligible = 1e-12 * dot(rows.values(), rows.values());
  LAPACKE_dpstrf(LAPACK_COL_MAJOR, 'U', d, upper.data(), d, pivots.data(), &rank, negligible);
  Matrix fewer(std::max(rank, 1), d);
  for (int j = 0; j < d && rank > 0; ++j) {
    std::copy_n(upper.col(j).data(), std::min(j + 1, rank), fewer.col(pivots[j] - 1).data());
  }
  return fewer;
}

}  // namespace

/// A'H A and A'H H A for the rows A of a few points: all that is needed to follow their moves.
class Exchange::Window {
 public:
  Window(const Exchange& exchange, std::span<const Index> points) {
    for (const Index point : points) {
      offsets_.push_back(offsets_.back() + exchange.offsets_[point + 1] - exchange.offsets_[point]);
    }
    const Matrix rows = exchange.rows_of(points);
    const Matrix images = product(exchange.inverse_, rows);
    first_ = product(rows, images, Op::transposed);
    second_ = gram_matrix(images);
  }

  /// Makes the move, and returns the change in the potential.
  double move(Index place, double sign) {
    double change = 0;
    for (Index r = offsets_[place]; r < offsets_[place + 1]; ++r) {
      const std::vector<double> along(first_.col(r).begin(), first_.col(r).end());
      std::vector<double> across(second_.col(r).begin(), second_.col(r).end());
      const double pivot = 1 + (sign * along[r]);
      const double gamma = sign / pivot;
      if (pivot <= 0) crossed_ -= std::llround(sign);
      change -= gamma * across[r];
      add_scaled(across, -gamma * across[r] / 2, along);
      add_outer(first_, -gamma, along, along);
      add_outer(second_, -gamma, along, across);
      add_outer(second_, -gamma, across, along);
    }
    return change;
  }
  [[nodiscard]] bool crossed() const { return crossed_ != 0; }

  /// Of the `open` places, the change that the best move would make, and its place.
  [[nodiscard]] std::pair<float, Index> best(const std::vector<char>& open, double sign) const {
    std::pair<float, Index> least{HUGE_VALF, -1};
    for (Index place = 0; place < std::ssize(open); ++place) {
      const float change = open[place] ? coarse(change_of(place, sign)) : HUGE_VALF;
      if (change < least.first) least = {change, place};
    }
    return least;
  }

 private:
  [[nodiscard]] double change_of(Index place, double sign) const {
    const Index r = offsets_[place];
    const Index count = offsets_[place + 1] - r;
    if (count == 1) return row_change(first_(r, r), second_(r, r), sign, crossed());
    Matrix pivots = first_.block(r, r, count, count);
    scale(pivots.values(), sign);
    for (Index i = 0; i < count; ++i) pivots(i, i) += 1;
    if (!cholesky(pivots)) return HUGE_VAL;
    const Matrix inverse = gram_matrix(invert_lower(std::move(pivots)));
    return -sign * dot(inverse.values(), second_.block(r, r, count, count).values());
  }

  std::vector<Index> offsets_{0};
  Matrix first_;
  Matrix second_;
  Index crossed_ = 0;  ///< How many eigenvalues are past the barrier.
};

Exchange::Exchange(const Model& model, const Design& pool, Index fixed, Index chosen, Index size)
    : dimension_(model.dimension()), fixed_(fixed), members_(chosen), taken_(pool.size()) {
  System system = system_of(model, pool);
  system.comm = Comm();
  const bool lines = model.spectral && model.most_readings() > 2;
  if (!lines) rows_.reserve(tiles_for(system.rows()) * dimension_);
  const double factor = std::sqrt(static_cast<double>(pool.size()) / static_cast<double>(size));
  system.for_each_block([&](Range points, const Matrix& block) {
    if (!lines) append_rows(block, factor);
    for (Index point = points.begin; point < points.end; ++point) {
      Index count = system.offsets[point + 1] - system.offsets[point];
      if (lines) {
        const Index first = system.offsets[point] - system.offsets[points.begin];
        const Matrix fewer = fewest_rows(block.block(first, 0, count, dimension_));
        append_rows(fewer, factor);
        count = fewer.rows();
      }
      offsets_.push_back(offsets_.back() + count);
      most_rows_ = std::max(most_rows_, count);
    }
  });
  std::iota(members_.begin(), members_.end(), 0);
  std::fill_n(taken_.begin(), chosen, true);
}

void Exchange::append_rows(const Matrix& block, double factor) {
  rows_.reserve(tiles_for(offsets_.back() + block.rows()) * dimension_);
  for (Index i = 0, count = 0; i < block.rows(); i += count) {
    const Index to = offsets_.back() + i;
    count = std::min(block.rows() - i, tile_rows - (to % tile_rows));
    for (Index j = 0; j < dimension_; ++j) {
      double* out = rows_[(to / tile_rows * dimension_) + j] + (to % tile_rows);
      for (Index r = 0; r < count; ++r) out[r] = factor * block(i + r, j);
    }
  }
}

Matrix Exchange::rows_of(std::span<const Index> points) const {
  Index count = 0;
  for (const Index point : points) count += offsets_[point + 1] - offsets_[point];
  Matrix rows(dimension_, count);
  double* out = rows.data();
  for (const Index point : points) {
    for (Index r = offsets_[point]; r < offsets_[point + 1]; ++r) {
      const double* start = rows_[r / tile_rows * dimension_] + (r % tile_rows);
      for (Index j = 0; j < dimension_; ++j) *out++ = *column(start, j);
    }
  }
  return rows;
}

void Exchange::set_barrier(double share) {
  Matrix shifted = gram_matrix(rows_of(members_), Op::transposed);
  const double least = share > 0 ? eigenvalues(shifted).front() : 0;
  const double level = least > 10 * exchange_ridge ? share * least : -exchange_ridge;
  for (Index j = 0; j < dimension_; ++j) shifted(j, j) -= level;
  if (!cholesky(shifted)) throw SolverError("the Gramian of the exchange is not finite");
  inverse_ = gram_matrix(invert_lower(std::move(shifted)));

  const Index tiles = tiles_for(offsets_.back());
  first_.resize(tiles * tile_rows);
  second_.resize(tiles * tile_rows);
  const TileBuffer images(dimension_);
  for (Index t = 0; t < tiles; ++t) {
    const double* tile = rows_[t * dimension_];
    multiply({tile, dimension_}, inverse_, images.data());
    row_products(tile, images.data(), dimension_, &first_[t * tile_rows]);
    row_products(images.data(), images.data(), dimension_, &second_[t * tile_rows]);
  }
}

Exchange::Updates Exchange::updates_of(std::span<const Move> moves, bool chained) const {
  std::vector<Index> points;
  std::vector<double> signs;
  std::vector<Index> since;  // The first update that each one follows.
  for (const auto& [point, sign] : moves) {
    points.push_back(point);
    since.insert(since.end(), offsets_[point + 1] - offsets_[point], chained ? 0 : signs.size());
    signs.resize(since.size(), sign);
  }
  const Matrix rows = rows_of(points);
  Matrix images = product(inverse_, rows);
  Updates updates{Matrix(dimension_, 2 * rows.cols())};
  const auto catch_up = [&](Index k, std::span<const double> vector, std::span<double> image) {
    for (Index l = since[k]; l < k; ++l) {
      add_scaled(image, -updates.gammas[l] * dot(images.col(l), vector), images.col(l));
    }
  };
  for (Index k = 0; k < rows.cols(); ++k) {
    catch_up(k, rows.col(k), images.col(k));
    updates.gammas.push_back(signs[k] / (1 + (signs[k] * dot(rows.col(k), images.col(k)))));
    updates.squares.push_back(dot(images.col(k), images.col(k)));
  }
  Matrix twice = product(inverse_, images);
  for (Index k = 0; k < rows.cols(); ++k) {
    catch_up(k, images.col(k), twice.col(k));
    std::ranges::copy(images.col(k), updates.directions.col(2 * k).begin());
    std::ranges::copy(twice.col(k), updates.directions.col((2 * k) + 1).begin());
  }
  return updates;
}

void Exchange::commit(std::span<const Move> moves) {
  if (moves.empty()) return;
  for (const Move& move : moves) taken_[move.point] = move.sign > 0;
  const auto [directions, gammas, squares] = updates_of(moves, true);
  Matrix images(dimension_, std::ssize(gammas));
  Matrix scaled = images;
  for (Index k = 0; k < images.cols(); ++k) {
    add_scaled(images.col(k), 1, directions.col(2 * k));
    add_scaled(scaled.col(k), gammas[k], directions.col(2 * k));
  }
  add_product(inverse_, -1, scaled, images, Op::plain, Op::transposed);
  const TileBuffer products(directions.cols());
  for (Index t = 0; t < tiles_for(offsets_.back()); ++t) {
    multiply({rows_[t * dimension_], dimension_}, directions, products.data());
    for (Index k = 0; k < images.cols(); ++k) {
      shift_scores(products[2 * k], gammas[k], squares[k], &first_[t * tile_rows],
                   &second_[t * tile_rows]);
    }
  }
}

std::vector<Exchange::Move> Exchange::best_moves(double sign, Index most) const {
  std::vector<std::pair<float, Index>> ranked;
  for (Index point = fixed_; point < std::ssize(taken_); ++point) {
    if (taken_[point] == (sign > 0)) continue;
    double change = 0;
    for (Index r = offsets_[point]; r < offsets_[point + 1]; ++r) {
      change += row_change(first_[r], second_[r], sign, false);
    }
    ranked.emplace_back(coarse(change), point);
  }
  if (ranked.empty()) return {};
  const Index count = std::min(std::max<Index>(6, window_rows / most_rows_), std::ssize(ranked));
  std::ranges::partial_sort(ranked, ranked.begin() + count);
  std::vector<Index> points(count);
  for (Index place = 0; place < count; ++place) points[place] = ranked[place].second;
  // Past this, a point outside the window is likely to do better.
  const double bar = ranked[count - 1].first + (0.1 * std::abs(ranked[count - 1].first));

  Window window(*this, points);
  std::vector<char> open(count, true);
  std::vector<Move> moves;
  Index place = std::max<Index>(0, window.best(open, sign).second);
  while (place >= 0 && std::ssize(moves) < most) {
    window.move(place, sign);
    open[place] = false;
    moves.push_back({points[place], sign});
    const auto [change, next] = window.best(open, sign);
    place = change <= bar && 2 * std::ssize(moves) < count ? next : -1;
  }
  return moves;
}

std::vector<Index> Exchange::resize(Index size) {
  std::vector<Index> moved;
  if (size != std::ssize(members_)) set_barrier(0);
  while (const Index missing = size - std::ssize(members_)) {
    const std::vector<Move> moves = best_moves(missing > 0 ? 1 : -1, std::abs(missing));
    if (moves.empty()) break;
    commit(moves);
    for (const Move& move : moves) {
      moved.push_back(move.point);
      if (missing > 0) members_.push_back(move.point);
    }
    std::erase_if(members_, [&](Index point) { return !taken_[point]; });
  }
  return moved;
}

std::vector<Index> Exchange::successors(std::span<const Index> leaving) const {
  std::vector<Move> moves;
  moves.reserve(leaving.size());
  for (const Index point : leaving) moves.push_back({point, -1});
  const auto [directions, gammas, squares] = updates_of(moves, false);
  const Index length = std::ssize(first_);
  std::vector<float> changes(length * leaving.size());
  const TileBuffer products(directions.cols());
  const TileBuffer scores(2);
  for (Index t = 0; t < length / tile_rows; ++t) {
    multiply({rows_[t * dimension_], dimension_}, directions, products.data());
    for (Index i = 0, k = 0; i < std::ssize(leaving); ++i) {
      std::copy_n(&first_[t * tile_rows], tile_rows, scores[0]);
      std::copy_n(&second_[t * tile_rows], tile_rows, scores[1]);
      for (Index r = offsets_[leaving[i]]; r < offsets_[leaving[i] + 1]; ++r, ++k) {
        shift_scores(products[2 * k], gammas[k], squares[k], scores[0], scores[1]);
      }
      joining_changes(scores[0], scores[1], gammas[k - 1] > 0,
                      &changes[(i * length) + (t * tile_rows)]);
    }
  }
  std::vector<char> taken = taken_;
  std::vector<Index> found;
  // Summing over a point's rows ignores how they interact, so the window gets a wider choice.
  const Index each = most_rows_ == 1 ? 1 : 4;
  for (Index i = 0; i < std::ssize(leaving) * each; ++i) {
    const float* own = &changes[i / each * length];
    std::pair<float, Index> best{HUGE_VALF, -1};
    for (Index point = 0; point < std::ssize(taken); ++point) {
      const float change =
          most_rows_ == 1 ? own[point]
                          : std::accumulate(own + offsets_[point], own + offsets_[point + 1], 0.0F);
      if (change < best.first && !taken[point]) best = {change, point};
    }
    if (best.second < 0) continue;
    taken[best.second] = true;
    found.push_back(best.second);
  }
  return found;
}

bool Exchange::sweep(double tolerance) {
  const std::vector<Index> before = members_;
  // A close barrier aims at the least eigenvalue. One row takes at most one past it, and a
  // candidate can bring that back.
  set_barrier(most_rows_ == 1 && tolerance == 0 ? 0.5 : 0);
  double allowance = 0;
  for (Index j = 0; j < dimension_; ++j) allowance += inverse_(j, j);
  allowance *= tolerance / static_cast<double>(members_.size());
  const Index batch =
      std::clamp<Index>(dimension_ / 6, 1, (window_rows / 2 / (most_rows_ * most_rows_)) + 1);
  for (Index start = fixed_; start < std::ssize(members_); start += batch) {
    const auto leaving =
        std::span(members_).subspan(start, std::min(batch, std::ssize(members_) - start));
    std::vector<Index> points(leaving.begin(), leaving.end());
    std::ranges::copy(successors(leaving), std::back_inserter(points));
    std::vector<char> open(points.size(), true);
    std::fill_n(open.begin(), leaving.size(), false);
    Window window(*this, points);
    Window trial = window;
    std::vector<Move> moves;
    for (Index i = 0; i < std::ssize(leaving); ++i) {
      trial = window;
      const double loss = trial.move(i, -1);
      const Index best = trial.best(open, 1).second;
      const double bar = allowance - loss - (1e-6 * std::abs(loss));
      if (best < 0 || trial.move(best, 1) >= bar || trial.crossed()) continue;
      std::swap(window, trial);
      open[best] = false;
      moves.insert(moves.end(), {{points[best], 1}, {points[i], -1}});
      leaving[i] = points[best];
    }
    commit(moves);
  }
  return members_ != before;
}

}  // namespace sonde::l2
