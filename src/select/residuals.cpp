#include <algorithm>
#include <cmath>
#include <sonde/select/density.hpp>
#include <sonde/select/residuals.hpp>

#include "select/batch.hpp"
#include "select/exclusions.hpp"

namespace sonde {
namespace {

/// A gain of this share of the greatest is a tie.
constexpr double tie_share = 1 - 1e-10;
/// The v and a of more steps than this would not stay in the first-level cache.
constexpr Index batch_steps = 16;

using GainColumn = std::array<double, tile_rows>;

/// Whether some row of the tile would have been chosen before `guess`.
bool beats(const Tile& tile, const GainColumn& gains, double greatest, const Choice& guess) {
  const double tied = guess.greatest * tie_share;
  if (greatest < tied) return false;
  if (greatest * tie_share > guess.gain) return true;
  const auto* const first = std::ranges::find_if(gains, [&](double gain) { return gain >= tied; });
  return tile.index(first - gains.begin()) < guess.index;
}

}  // namespace

class Residuals::Sweep {
 public:
  Sweep(Dictionary candidates, const Picks& picks, const Constraints& constraints)
      : dictionary(std::move(candidates)),
        picks_(picks),
        constraints_(constraints),
        m_(picks.space().readings()),
        coordinates_(dynamic_cast<const TileArray*>(dictionary.source(Block::coordinates).get())),
        table_(new_table()),
        greatest_(dictionary.tiles()),
        diagonal_(m_ * m_),
        values_(2 * m_ * std::max(batch_steps, m_)) {
    floors_ = computed_block(m_, [this](Index t, double* out) {
      picks_.space().diagonal(dictionary.tile(t), diagonal_.data());
      fill_floors(diagonal_.data(), out);
    });
  }

  void store_values() {
    newton.emplace(dictionary.comm(), dictionary.rows(), m_);
    floors_ = stored_floors_ =
        std::make_shared<TileArray>(dictionary.comm(), dictionary.rows(), m_);
  }

  [[nodiscard]] Scores scores(Index tile) const { return {table_->tile(tile), m_}; }

  void rewind() {
    applied_ = 0;
    ranked_ = false;
    const Index d = picks_.subspace().dimension();
    const std::vector<double> weights = picks_.rule().weights();
    const Exclusions exclusions(dictionary, constraints_, picks_.points(), {});
    scratch_.values.reserve(m_ * d);
    std::vector<const double*> basis(m_);
    for (Index t = 0; t < dictionary.tiles(); ++t) {
      const Tile tile = dictionary.tile(t);
      const Scores own = scores(t);
      for (Index a = 0; a < m_; ++a) {
        basis[a] = picks_.subspace().values(tile, a, scratch_.values[a * d]);
      }
      own.start_s(basis, d, weights);
      picks_.space().diagonal(tile, own.p);
      if (stored_floors_) fill_floors(own.p, stored_floors_->tile(t));
      // As in the certificate, a kernel that vanishes or overflows tells nothing.
      for (double& p : std::span(own.p, m_ == 1 ? tile_rows : 0))
        p = p > 1e-290 && p < 1e290 ? p : 0;
      exclusions.start(tile, own);
    }
  }

  void catch_up() {
    const auto& steps = picks_.steps();
    while (applied_ < std::ssize(steps)) {
      Range range{applied_, applied_ + 1};
      while (range.end < std::ssize(steps) && range.size() < batch_steps &&
             steps[range.end - 1].update.restart.empty()) {
        ++range.end;
      }
      if (newton) newton->reserve(range.end);
      Pass pass = plan(range);
      for (Index t = 0; t < dictionary.tiles(); ++t) {
        advance(pass, t, t + 1, scores(t), [](Index) { return true; });
      }
      applied_ = range.end;
      ranked_ = false;
      ++passes;
      if (const Matrix& map = steps[applied_ - 1].update.restart; !map.empty()) restart(map);
    }
  }

  double gains(Index tile, const Scores& of, double* out) const {
    return of.gains(m_ > 1 ? floors_->tile(tile) : nullptr, costs(tile), out);
  }

  Choice choose() {
    GainColumn own;
    for (Index t = 0; !ranked_ && t < dictionary.tiles(); ++t) {
      greatest_[t] = gains(t, scores(t), own.data());
    }
    ranked_ = true;
    const Comm comm = dictionary.comm();
    const double greatest = comm.max(greatest_.empty() ? -1 : std::ranges::max(greatest_));
    if (greatest < 0) return {};
    const auto tied = [&](double gain) { return gain >= greatest * tie_share; };
    Choice mine{std::numeric_limits<Index>::max()};
    if (const Index t = std::ranges::find_if(greatest_, tied) - greatest_.begin();
        t < dictionary.tiles()) {
      gains(t, scores(t), own.data());
      const Index row = std::ranges::find_if(own, tied) - own.begin();
      mine = {dictionary.tile(t).index(row), own[row]};
    }
    const Index index = comm.min(mine.index);
    return {index, comm.max(mine.index == index ? mine.gain : 0), greatest};
  }

  [[nodiscard]] std::unique_ptr<Sweep> shortlist(Index count, Index points) const {
    const double least = nth_greatest_gain(count);
    const std::vector<Index> rows = rows_from(least, count * 3 / 2);
    auto list = std::make_unique<Sweep>(part_of(dictionary, rows), picks_, constraints_);
    list->applied_ = applied_;
    list->bar = dictionary.comm().max(least);
    copy_rows(*table_, {0, table_->width()}, rows, *list->table_);
    if (newton) {
      list->store_values();
      list->newton = newton->subset(rows, applied_, applied_ + (points * m_));
      copy_rows(*floors_, {0, m_}, rows, *list->stored_floors_);
    }
    for (Index row = std::ssize(rows); row % tile_rows != 0; ++row) {
      list->table_->at(row, m_ * m_) = -INFINITY;
    }
    return list;
  }

  Index verify(std::span<const Choice> guesses) {
    Index depth = std::ssize(guesses);
    if (newton) newton->reserve(applied_ + (depth * m_));
    if (!trial_) trial_ = new_table();
    Pass pass = plan({applied_, applied_ + (depth * m_)});
    const auto shorten = [&](Index points) {
      if (points < depth) pass = plan({applied_, applied_ + (points * m_)});
      depth = points;
    };
    std::vector<std::uint8_t> reached(dictionary.tiles());
    const auto visit = [&](Index t, Index upcoming) {
      const Index points = try_guesses(pass, t, upcoming, guesses.first(depth));
      reached[t] = static_cast<std::uint8_t>(points);
      shorten(points);
    };

    // A few scattered tiles find most wrong guesses before much work is spent on them.
    constexpr Index scout_stride = 32;
    constexpr Index legs = 4;
    for (Index t = 0; t < dictionary.tiles(); t += scout_stride) visit(t, t + scout_stride);
    for (Index leg = 0; leg < legs; ++leg) {
      shorten(dictionary.comm().min(depth));
      const Range part = partition(dictionary.tiles(), leg, legs);
      for (Index t = part.begin; t < part.end; ++t) {
        if (t % scout_stride != 0) visit(t, t + 1);
      }
    }
    shorten(dictionary.comm().min(depth));
    for (Index t = 0; t < dictionary.tiles(); ++t) {
      if (reached[t] != depth) visit(t, t + 1);
    }
    std::swap(table_, trial_);
    applied_ += depth * m_;
    ranked_ = true;
    ++passes;
    return depth;
  }

  Dictionary dictionary;
  std::optional<NewtonValues> newton;
  Index passes = 0;
  double bar = 0;

 private:
  struct Pass {
    Batch batch;
    Exclusions exclusions;
  };

  [[nodiscard]] std::unique_ptr<TileArray> new_table() const {
    return std::make_unique<TileArray>(dictionary.comm(), dictionary.rows(), 2 * m_ * m_);
  }

  [[nodiscard]] const double* costs(Index tile) const {
    return std::isfinite(constraints_.budget) ? dictionary.tile(tile)[Block::cost] : nullptr;
  }

  /// A pass comes to these small arrays too seldom for the processor to see the pattern.
  /// Out of line, GCC takes this for a function without effect.
  [[gnu::always_inline]] void prefetch(Index tile) const {
    for (const TileArray* array :
         std::array<const TileArray*, 3>{coordinates_, table_.get(), trial_.get()}) {
      if (array == nullptr) continue;
      const double* values = array->tile(tile);
      for (Index i = 0; i < array->width() * tile_rows; i += 8)
        __builtin_prefetch(values + i, 0, 2);
    }
  }

  void fill_floors(const double* diagonal, double* out) const {
    for (Index a = 0; a < m_; ++a) {
      const double* own = column(diagonal, a * (m_ + 1));
      for (Index i = 0; i < tile_rows; ++i) column(out, a)[i] = power_floor * own[i];
    }
  }

  [[nodiscard]] Pass plan(Range steps) {
    return {{picks_, steps, newton ? &*newton : nullptr, scratch_},
            {dictionary, constraints_, picks_.points(), {steps.begin / m_, steps.end / m_}}};
  }

  /// Applies the pass's steps to one tile, as long as `goes_on(points applied)` holds.
  void advance(Pass& pass, Index t, Index upcoming, const Scores& own, const auto& goes_on) {
    const Tile tile = dictionary.tile(t);
    const Range steps = pass.batch.steps();
    const Index stride = 2 * steps.size();
    upcoming = upcoming < dictionary.tiles() ? upcoming : t;
    for (Index a = 0; a < m_; ++a) pass.batch.evaluate(tile, a, upcoming, values_[a * stride]);
    prefetch(upcoming);
    const double* floor = floors_->tile(t);
    pass.exclusions.enter(tile);
    const Index first_point = steps.begin / m_;
    for (Index j = 0, point = first_point; j < steps.size(); ++j) {
      own.update(picks_.steps()[steps.begin + j].update, values_[j], values_[steps.size() + j],
                 stride, floor);
      if (steps.begin + j + 1 != (point + 1) * m_) continue;
      pass.exclusions.after(point, tile, own);
      if (!goes_on(++point - first_point)) return;
    }
  }

  /// Leaves in the trial table the tile after the guesses that it does not beat, and counts them.
  Index try_guesses(Pass& pass, Index t, Index upcoming, std::span<const Choice> guesses) {
    std::copy_n(table_->tile(t), table_->width() * tile_rows, trial_->tile(t));
    const Scores own(trial_->tile(t), m_);
    GainColumn now;
    Index reached = 0;
    advance(pass, t, upcoming, own, [&](Index points) {
      reached = points;
      const bool more = points < std::ssize(guesses);
      if (more && !own.may_reach(guesses[points].greatest * tie_share, costs(t))) return true;
      greatest_[t] = gains(t, own, now.data());
      return more && !beats(dictionary.tile(t), now, greatest_[t], guesses[points]);
    });
    return reached;
  }

  void restart(const Matrix& map) {
    const ResidualMap residuals(picks_, applied_, map, newton ? &*newton : nullptr, scratch_);
    const TileBuffer mapped(m_ * map.cols());
    std::vector<const double*> readings(m_);
    for (Index t = 0; t < dictionary.tiles(); ++t) {
      for (Index a = 0; a < m_; ++a) {
        readings[a] = mapped[a * map.cols()];
        residuals.evaluate(dictionary.tile(t), a, mapped[a * map.cols()]);
      }
      scores(t).start_s(readings, map.cols(), {});
    }
    ++passes;
  }

  /// About the `count`th greatest gain of this rank, from a sample of tiles.
  [[nodiscard]] double nth_greatest_gain(Index count) const {
    if (dictionary.rows() == 0) return 0;
    constexpr Index sampled_tiles = 256;
    const Index stride = (dictionary.tiles() / sampled_tiles) | 1;
    GainColumn own;
    std::vector<double> sample;
    for (Index t = 0; t < dictionary.tiles(); t += stride) {
      gains(t, scores(t), own.data());
      sample.insert(sample.end(), own.begin(), own.end());
    }
    const auto quantile = sample.begin() + std::min(count * std::ssize(sample) / dictionary.rows(),
                                                    std::ssize(sample) - 1);
    std::ranges::nth_element(sample, quantile, std::greater());
    return std::max(*quantile * tie_share, 0.0);
  }

  [[nodiscard]] std::vector<Index> rows_from(double least, Index most) const {
    GainColumn own;
    std::vector<Index> rows;
    for (Index t = 0; t < dictionary.tiles() && std::ssize(rows) < most; ++t) {
      if (greatest_[t] < least) continue;
      gains(t, scores(t), own.data());
      Index size = std::ssize(rows);
      rows.resize(size + tile_rows);
      for (Index i = 0; i < tile_rows; ++i) {
        rows[size] = (t * tile_rows) + i;
        size += own[i] >= least ? 1 : 0;
      }
      rows.resize(size);
    }
    return rows;
  }

  const Picks& picks_;
  const Constraints& constraints_;
  Index m_;
  Index applied_ = 0;             ///< Steps.
  const TileArray* coordinates_;  ///< Null unless they are stored.
  std::unique_ptr<TileArray> table_;
  std::unique_ptr<TileArray> trial_;
  std::shared_ptr<const TileSource> floors_;
  std::shared_ptr<TileArray> stored_floors_;
  /// Each tile's greatest gain, while `ranked_`.
  std::vector<double> greatest_;
  bool ranked_ = false;
  TileBuffer diagonal_;
  TileBuffer values_;
  BatchScratch scratch_;
};

Residuals::Residuals(Dictionary dictionary, const Picks& picks, const Constraints& constraints,
                     Storage storage)
    : sweep_(std::make_unique<Sweep>(std::move(dictionary), picks, constraints)) {
  if (storage == Storage::stored) sweep_->store_values();
  sweep_->rewind();
}

Residuals::Residuals(std::unique_ptr<Sweep> sweep) : sweep_(std::move(sweep)) {}
Residuals::~Residuals() = default;

const Dictionary& Residuals::dictionary() const { return sweep_->dictionary; }
Storage Residuals::storage() const {
  return sweep_->newton ? Storage::stored : Storage::recomputed;
}
Index Residuals::passes() const { return sweep_->passes; }
double Residuals::bar() const { return sweep_->bar; }
void Residuals::catch_up() { sweep_->catch_up(); }
void Residuals::rewind() { sweep_->rewind(); }
void Residuals::stop_storing() { sweep_->newton.reset(); }

Residuals::State Residuals::state(Index tile) const {
  const Scores scores = sweep_->scores(tile);
  return {scores.s, scores.p};
}

double Residuals::gains(Index tile, double* out) const {
  return sweep_->gains(tile, sweep_->scores(tile), out);
}

Choice Residuals::choose() { return sweep_->choose(); }

Residuals Residuals::shortlist(Index rows, Index points) const {
  return Residuals(sweep_->shortlist(rows, points));
}

Index Residuals::verify(std::span<const Choice> guesses) { return sweep_->verify(guesses); }

}  // namespace sonde
