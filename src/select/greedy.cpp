// Exact greedy selection in few passes: guess on a shortlist, then verify on all candidates.
#include <algorithm>
#include <bit>
#include <cmath>
#include <sonde/certificate/certificate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>

#include "select/footprint.hpp"
#include "select/saved_points.hpp"
#include "select/shortfall.hpp"

namespace sonde {
namespace {

constexpr const char* greedy_stage = "greedy";

/// The points that a budget must stretch to: those asked for, or the fewest with a finite mu.
Index needed_points(const Problem& problem, const Request& request) {
  const Index most = most_points(problem, request);
  return request.points && !request.mu ? most : std::min(most, fewest_points(problem, request));
}

class Greedy {
 public:
  Greedy(const Problem& problem, const Request& request, RuleMaker rule)
      : problem_(problem),
        request_(request),
        most_(most_points(problem, request)),
        constraints_(
            with_reserve(request.constraints, problem.dictionary, needed_points(problem, request))),
        picks_(problem, rule(*problem.subspace)),
        residuals_(problem.dictionary, picks_, constraints_, choose_storage(problem, request)),
        deepest_(16 / problem.space->readings()) {}

  Selection run() {
    Monitor& monitor = *request_.monitor;
    picks_.add(restore_points(monitor.resume(greedy_stage), problem_, constraints_));
    bool ran_dry = false;
    while (!done()) {
      limit_memory();
      residuals_.catch_up();
      const Choice choice = residuals_.choose();
      if (choice.index < 0) {
        ran_dry = true;
        break;
      }
      take(choice, problem_.dictionary);
      if (worth_guessing()) guess_and_verify(choice);
      monitor.progress("points", static_cast<double>(picks_.size()),
                       request_.points && !request_.mu ? static_cast<double>(most_) : 0);
      monitor.checkpoint(greedy_stage, [&] { return save_points(picks_.points(), constraints_); });
    }
    monitor.finished(greedy_stage, {});
    Selection selection{
        .points = picks_.size() > 0 ? picks_.points() : problem_.dictionary.gather({}),
        .storage = residuals_.storage(),
        .passes = residuals_.passes()};
    // A budget alone asks for as many points as it pays for.
    if (ran_dry && (request_.points || request_.mu || picks_.size() == 0)) {
      residuals_.stop_storing();
      selection.shortfall = why_none_is_left(problem_.dictionary, picks_, constraints_);
    } else if (picks_.size() >= most_ && !request_.points && !reached()) {
      selection.shortfall = cap_reached(most_);
    } else if (stalled() && !reached()) {
      selection.shortfall =
          fmt::format("mu had all but stopped falling at {} points", picks_.size());
    }
    return selection;
  }

 private:
  [[nodiscard]] bool reached() const {
    const Comm comm = problem_.comm();
    if (!request_.mu || !comm.any(picks_.reaches(*request_.mu))) return false;
    // The certificate gives way to rounding, and has the last word.
    return comm.any(certify(*problem_.space, *problem_.subspace, picks_.points()).mu <=
                    *request_.mu);
  }
  [[nodiscard]] bool done() const { return picks_.size() >= most_ || reached() || stalled(); }

  /// Whether a search for mu is hopeless: far past n = d, doubling the new points has closed so
  /// little of the gap that the rest, up to the cap, would not close it.
  [[nodiscard]] bool stalled() const {
    const Index d = problem_.dimension();
    const Index added = picks_.size() - constraints_.fixed.rows();
    const Index unit = std::max<Index>(4 * d, 100);
    if (!request_.mu || request_.points || added % unit != 0 ||
        !std::has_single_bit(static_cast<std::size_t>(added / unit))) {
      return false;
    }
    const Index steps = (picks_.size() - (added / 2)) * problem_.space->readings();
    const double before =
        eigenvalues(gram_matrix(picks_.gains().block(0, 0, d, steps), Op::transposed)).front();
    const double now = eigenvalues(picks_.gramian()).front();
    const double gap = std::pow(*request_.mu, -2) - now;
    return problem_.comm().any(now - before < 0.02 * gap);
  }

  void take(const Choice& choice, const Dictionary& from) {
    picks_.add(from.find(std::span(&choice.index, 1)));
  }

  [[nodiscard]] bool last_pick_restarts() const {
    return std::ranges::any_of(std::span(picks_.steps()).last(problem_.space->readings()),
                               [](const Picks::Step& s) { return !s.update.restart.empty(); });
  }

  /// A search for mu may take more points than its memory was planned for.
  void limit_memory() {
    const Index points = std::min(most_, picks_.size() + std::max<Index>(deepest_, 1));
    if (residual_bytes(problem_, Storage::stored, points) > request_.memory) {
      residuals_.stop_storing();
    }
  }

  [[nodiscard]] bool worth_guessing() {
    // Fewer candidates stay in cache, where one pass a pick is as fast.
    constexpr Index fewest_rows = 4000;
    if (problem_.dictionary.most_rows() < fewest_rows || problem_.space->solves_columns() ||
        deepest_ < 2 || last_pick_restarts() || done()) {
      return false;
    }
    return --pause_ < 0;
  }

  void guess_and_verify(const Choice& first) {
    const Index start = picks_.size() - 1;
    picks_.settle();
    const std::vector<Choice> guesses = guess_after(first);
    const LogEvent event("SondeVerify");
    const Index kept = residuals_.verify(guesses);
    picks_.truncate(start + kept);
    // Under some rules each pick reorders all gains, and guessing is in vain.
    failures_ = kept == 1 ? failures_ + 1 : 0;
    pause_ = std::max<Index>(failures_ - 2, 0) * 2;
  }

  [[nodiscard]] std::vector<Choice> guess_after(const Choice& first) {
    const LogEvent event("SondeGuess");
    Residuals list = residuals_.shortlist(
        shortlist_rows(problem_, residuals_.storage(), picks_.size()), deepest_);
    // A guess much below the gains that were left out is nearly always wrong.
    const double least = list.bar() - (0.1 * (first.gain - list.bar()));
    std::vector<Choice> guesses{first};
    while (std::ssize(guesses) < deepest_ && !done()) {
      list.catch_up();
      const Choice guess = list.choose();
      if (guess.index < 0 || guess.gain < least) break;
      take(guess, list.dictionary());
      if (last_pick_restarts()) {
        picks_.truncate(picks_.size() - 1);
        break;
      }
      guesses.push_back(guess);
    }
    return guesses;
  }

  const Problem& problem_;
  const Request& request_;
  Index most_;
  Constraints constraints_;
  Picks picks_;
  Residuals residuals_;
  Index deepest_;
  Index failures_ = 0;
  Index pause_ = 0;
};

}  // namespace

Selection select_greedy(const Problem& problem, const Request& request, RuleMaker rule) {
  const LogEvent event("SondeGreedy");
  return Greedy(problem, request, rule).run();
}

Method greedy_method_for(Settings& job, RuleMaker rule) {
  if (job.has("design.robust") && job.flag("design.robust", false)) {
    job.fail("design.robust", "a greedy method cannot honour this; auto can");
  }
  return [rule](const Problem& problem, const Request& request) {
    return select_greedy(problem, request, rule);
  };
}

}  // namespace sonde
