#include <algorithm>
#include <cmath>
#include <sonde/parallel/petsc.hpp>
#include <sonde/select/christoffel.hpp>
#include <sonde/select/sampler.hpp>

#include "select/conditional.hpp"
#include "select/envelopes.hpp"
#include "select/shortfall.hpp"

namespace sonde {
namespace {

const std::string sampling_stage = "sampling";

/// Whether a draw depends on the earlier ones through s, p or the constraints.
bool draws_interact(Sampling sampling, const Request& request) {
  return sampling == Sampling::volume || sampling == Sampling::sivs ||
         request.constraints.interact();
}

/// The request, with a budget's reserve for the points that it asks for.
Request samplable_request(const Problem& problem, Request request, Sampling sampling) {
  if (problem.space->readings() != 1) {
    throw InputError("samplers take candidates with one reading each, and these have {}",
                     problem.space->readings());
  }
  if (sampling == Sampling::volume_rescaled && request.constraints.interact()) {
    throw InputError("volume-rescaled cannot honour a spacing or a budget; sivs can");
  }
  request.constraints = with_reserve(std::move(request.constraints), problem.dictionary,
                                     request.mu ? 0 : request.points.value_or(0));
  return request;
}

struct SamplerMemory {
  bool stores_envelopes;
  Storage storage = Storage::stored;
  /// What is left for the residuals.
  double residuals = 0;
};

SamplerMemory plan_sampler_memory(const Problem& problem, Request request,
                                  const SamplerOptions& options) {
  const Sampling sampling = options.sampling;
  const Index points = std::max(expected_points(problem, request), options.least_points);
  request.points = points;
  request.mu.reset();
  const bool interact = draws_interact(sampling, request);
  const double least = interact ? residual_bytes(problem, Storage::recomputed, points) : 0;
  const double envelopes = Envelopes::bytes(problem, sampling);
  SamplerMemory plan{least + envelopes <= request.memory &&
                     TileArray::fits(problem.comm(), problem.dictionary.size(), 1)};
  if (plan.stores_envelopes) request.memory -= envelopes;
  if (interact) plan.storage = choose_storage(problem, request);
  plan.residuals = request.memory;
  return plan;
}

/// An offer costs about as much as 16 candidates in a pass for one pick. On a small dictionary, or
/// where each pick costs a solve, there is little to save; but a Gibbs step's pass is for all
/// picks.
Index default_patience(const Problem& problem, bool sweeping) {
  const Index size = problem.dictionary.size();
  if (problem.space->solves_columns() || size <= (sweeping ? 4 * tile_rows : 16384)) return 0;
  return size / (sweeping ? 2 : 16);
}

}  // namespace

class Sampler::Chain {
 public:
  Chain(const Problem& problem, const Request& request, const SamplerOptions& options)
      : problem_(problem),
        request_(samplable_request(problem, request, options.sampling)),
        options_(options),
        most_(std::max(most_points(problem, request), options.least_points)),
        memory_(plan_sampler_memory(problem, request, options)),
        envelopes_(problem_, options.sampling, memory_.stores_envelopes),
        picks_(problem_,
               (options.sampling == Sampling::sivs ? logdet_rule : eta_rule)(*problem.subspace)),
        draws_(problem_.dictionary, picks_, request_.constraints, memory_.storage) {}

  Selection draw(Random random) {
    const LogEvent event("Sample");
    const Index earlier_passes = draws_.passes();
    normalisers_.clear();
    if (draws_interact(options_.sampling, request_)) {
      draw_in_turn(random);
    } else {
      draw_independently(random);
    }
    return {.points = sample_,
            .shortfall = shortfall(),
            .storage = draws_.storage(),
            .passes = draws_.passes() - earlier_passes};
  }

  [[nodiscard]] const std::vector<double>& normalisers() const { return normalisers_; }

 private:
  [[nodiscard]] Index fixed() const { return request_.constraints.fixed.rows(); }
  [[nodiscard]] bool reached() const {
    return request_.mu && picks_.size() >= options_.least_points &&
           problem_.comm().any(picks_.reaches(*request_.mu));
  }

  [[nodiscard]] std::string shortfall() const {
    if (reached()) return "";
    if (sample_.rows() < most_) {
      // A budget alone asks for as many points as it pays for.
      if (!request_.points && !request_.mu) return "";
      return why_none_is_left(problem_.dictionary, picks_, request_.constraints);
    }
    if (request_.points) return "";
    return fmt::format("the sampler stopped at its cap of {} points", most_);
  }

  void keep_picks(Index count) {
    picks_.truncate(count);
    draws_.rewind();
  }

  void draw_independently(Random random) {
    const Index wanted = std::max<Index>(0, most_ - fixed());
    Points drawn;
    if (options_.sampling == Sampling::volume_rescaled) {
      const Random own = random.stream(1);
      drawn =
          draw_projection_process([&](Range draws) { return envelopes_.later.draw(own, draws); },
                                  *problem_.subspace, envelopes_.map, own);
    }
    if (drawn.rows() < wanted) {
      drawn = join(drawn, envelopes_.later.draw(random, {drawn.rows(), wanted}));
    }
    sample_ = join(request_.constraints.fixed, rows_of(drawn, {0, wanted}));
    if (!request_.mu) return;
    picks_.truncate(0);
    picks_.add(request_.constraints.fixed);
    while (picks_.size() < sample_.rows() && !reached()) {
      picks_.add(rows_of(sample_, {picks_.size(), picks_.size() + 1}));
      request_.monitor->progress(sampling_stage, static_cast<double>(picks_.size()), 0);
      request_.monitor->checkpoint(sampling_stage, [] { return SavedState{}; });
    }
    sample_ = picks_.points();
  }

  void draw_in_turn(Random random) {
    restore(random, request_.monitor->resume(sampling_stage));
    if (sweep_ == 0 && slot_ == 0) extend();
    for (; sweep_ < options_.gibbs_sweeps; ++sweep_, slot_ = 0) {
      keep_picks(fixed());
      redraw({fixed(), sample_.rows()});
    }
    if (options_.gibbs_sweeps > 0) {
      // The sweeps may have lost the target, or left room for more points.
      const ConditionalDraws::Position position = draws_.position();
      keep_picks(fixed());
      picks_.add(rows_of(sample_, {fixed(), sample_.rows()}));
      draws_.start(random, position);
      extend();
    }
    request_.monitor->finished(sampling_stage, state());
  }

  [[nodiscard]] Conditional conditional() const {
    if (options_.sampling == Sampling::christoffel) return Conditional::admitted;
    if (options_.sampling == Sampling::volume) return Conditional::power;
    return picks_.restarted() ? Conditional::improving : Conditional::spanning;
  }

  /// The first d points have their own reference measure.
  std::optional<Points> next(bool early, bool sweeping) {
    // A search for mu may take more points than its memory was planned for.
    if (residual_bytes(problem_, Storage::stored, picks_.size()) > memory_.residuals) {
      draws_.stop_storing();
    }
    return draws_.next(conditional(), early ? envelopes_.first : envelopes_.later,
                       options_.patience.value_or(default_patience(problem_, sweeping)));
  }

  void extend() {
    while (picks_.size() < most_ && !reached()) {
      const auto point = next(conditional() == Conditional::spanning, false);
      if (!point) return;
      normalisers_.push_back(draws_.normaliser());
      picks_.add(*point);
      sample_ = picks_.points();
      report(sampling_stage, picks_.size(), request_.mu ? 0 : most_);
    }
  }

  /// Draws each of these points again, given all the others. The picks hold the points outside
  /// `slots`. Halving them leaves one out at a time with n log n additions in place of n^2.
  void redraw(Range slots) {  // NOLINT(misc-no-recursion)
    if (slots.size() == 0 || slots.end <= slot_) return;
    if (slots.size() == 1) {
      redraw_one(slots.begin);
      return;
    }
    const Index outside = picks_.size();
    const Index middle = slots.begin + (slots.size() / 2);
    picks_.add(rows_of(sample_, {middle, slots.end}));
    redraw({slots.begin, middle});
    keep_picks(outside);
    picks_.add(rows_of(sample_, {slots.begin, middle}));
    redraw({middle, slots.end});
  }

  void redraw_one(Index slot) {
    if (const auto point = next(slot < problem_.dimension(), true)) {
      sample_ = join(join(rows_of(sample_, {0, slot}), *point),
                     rows_of(sample_, {slot + 1, sample_.rows()}));
    }
    slot_ = slot + 1;
    report("Gibbs sweeps", (sweep_ * sample_.rows()) + slot_,
           options_.gibbs_sweeps * sample_.rows());
  }

  void report(std::string_view stage, Index done, Index total) {
    request_.monitor->progress(stage, static_cast<double>(done), static_cast<double>(total));
    request_.monitor->checkpoint(sampling_stage, [this] { return state(); });
  }

  [[nodiscard]] SavedState state() const {
    const auto& [offer, bound, bound_until] = draws_.position();
    SavedState saved{{"bound", {bound}}};
    for (const Index count : {offer, bound_until, sweep_, slot_}) {
      saved["counts"].push_back(static_cast<double>(count));
    }
    for (Index i = fixed(); i < sample_.rows(); ++i) {
      saved["indices"].push_back(static_cast<double>(sample_.index(i)));
    }
    return saved;
  }

  void restore(Random random, SavedState saved) {
    std::vector<Index> counts(saved["counts"].begin(), saved["counts"].end());
    const std::vector<Index> indices(saved["indices"].begin(), saved["indices"].end());
    counts.resize(4);
    saved["bound"].resize(1);
    picks_.truncate(0);
    picks_.add(request_.constraints.fixed);
    if (!indices.empty()) picks_.add(problem_.dictionary.find(indices));
    sample_ = picks_.points();
    draws_.start(random, {counts[0], saved["bound"][0], counts[1]});
    sweep_ = counts[2];
    slot_ = counts[3];
  }

  static Points rows_of(const Points& points, Range range) {
    std::vector<Index> rows(range.size());
    for (Index i = 0; i < range.size(); ++i) rows[i] = range.begin + i;
    return points.subset(rows);
  }

  Problem problem_;
  Request request_;
  SamplerOptions options_;
  Index most_;
  SamplerMemory memory_;
  Envelopes envelopes_;
  Picks picks_;
  ConditionalDraws draws_;
  /// The design so far. During a sweep the picks hold all but one of its points, in another order.
  Points sample_;
  Index sweep_ = 0;
  Index slot_ = 0;  ///< The first point that this sweep has yet to draw again.
  std::vector<double> normalisers_;
};

Sampler::Sampler(const Problem& problem, const Request& request, const SamplerOptions& options)
    : chain_(std::make_unique<Chain>(problem, request, options)) {}

Sampler::~Sampler() = default;

Selection Sampler::draw(Random random) { return chain_->draw(random); }

const std::vector<double>& Sampler::normalisers() const { return chain_->normalisers(); }

}  // namespace sonde
