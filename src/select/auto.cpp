// Greedy selection, then exchange and pruning.
#include <algorithm>
#include <cmath>
#include <sonde/select/density.hpp>

#include "select/exchange/exchange.hpp"
#include "select/exchange/packing.hpp"
#include "select/footprint.hpp"
#include "select/shortfall.hpp"

namespace sonde {
namespace {

const Registered<MethodMaker> auto_entry("auto", [](Settings&) { return Method(select_auto); });

/// The problem on the candidates with these indices.
Problem restricted_to(Problem problem, std::span<const Index> indices) {
  problem.dictionary = part_of(problem.dictionary, own_rows(problem.dictionary, indices));
  return problem;
}

Selection scouted_greedy(const Problem& problem, const Request& request, RuleMaker rule) {
  if (!request.scouts.empty() && request.effort > 0) {
    Request quiet = request;
    quiet.monitor = &Monitor::silent();
    Selection selection = select_greedy(restricted_to(problem, request.scouts), quiet, rule);
    if (selection.points.rows() == request.points) return selection;
  }
  return select_greedy(problem, request, rule);
}

/// Greedy selection as a step of the journal.
Selection journaled_greedy(const Problem& problem, const Request& request, RuleMaker rule,
                           Journal& journal) {
  std::optional<Selection> fresh;
  const auto selected = [&]() -> const Selection& {
    return fresh ? *fresh : fresh.emplace(scouted_greedy(problem, request, rule));
  };
  const std::vector<Index> entry = journal.run([&] {
    std::vector<Index> numbers{static_cast<Index>(selected().storage), selected().passes,
                               std::ssize(selected().shortfall)};
    std::ranges::copy(selected().shortfall, std::back_inserter(numbers));
    std::ranges::copy(new_indices(selected().points, request.constraints),
                      std::back_inserter(numbers));
    return numbers;
  });
  if (fresh) return *fresh;
  const auto text = std::span(entry).subspan(3, entry[2]);
  const Points added = problem.dictionary.find(std::span(entry).subspan(3 + entry[2]));
  return {.points = join(request.constraints.fixed, added),
          .shortfall = {text.begin(), text.end()},
          .storage = static_cast<Storage>(entry[0]),
          .passes = entry[1]};
}

/// Puts the new points in greedy's order, so that the first ones are a good design too.
Points in_greedy_order(const Problem& problem, const Constraints& constraints, RuleMaker rule,
                       std::vector<Index> indices) {
  std::ranges::sort(indices);
  const Problem within = restricted_to(problem, indices);
  const Request all{.points = constraints.fixed.rows() + std::ssize(indices),
                    .constraints = {.fixed = constraints.fixed}};
  Points ordered = select_greedy(within, all, rule).points;
  if (ordered.rows() == all.points) return ordered;
  return join(constraints.fixed, problem.dictionary.find(indices));
}

class AutoSearch {
 public:
  AutoSearch(const Problem& problem, const Request& request, const Goal& goal, const Points& greedy,
             Journal& journal)
      : problem_(problem),
        request_(request),
        goal_(goal),
        fixed_(request.constraints.fixed.rows()),
        exchange_(problem, request, goal, greedy, journal),
        greedy_(exchange_.assess(new_indices(greedy, request.constraints))) {}

  /// Nothing if greedy's design stands.
  std::optional<std::vector<Index>> run() {
    Found best = greedy_;
    if (!meets(best)) best = best_of_size(size(best));
    const Index most = most_points(problem_, request_);
    // Greedy stops at a mu that one failure would spoil.
    while (goal_.robust && request_.mu && !meets(best) && size(best) < most) {
      const Found more = start_of_size(std::min(most, size(best) + 1 + (size(best) / 6)));
      if (size(more) <= size(best)) break;
      best = exchange_.improve(more, quick_share);
    }
    if (meets(best)) best = fewest(best);
    if (best.indices == greedy_.indices) return {};
    return best.indices;
  }

 private:
  static constexpr double quick_share = 0.1;

  [[nodiscard]] Index size(const Found& found) const { return fixed_ + std::ssize(found.indices); }
  [[nodiscard]] bool meets(const Found& found) const { return found.merit >= goal_.enough; }

  /// The better of logdet's points on the pool and the first of greedy's.
  [[nodiscard]] Found start_of_size(Index points) {
    const auto first_of = [&](std::vector<Index> indices) {
      indices.resize(std::min(std::ssize(indices), points - fixed_));
      return exchange_.assess(std::move(indices));
    };
    Found own = first_of(greedy_.indices);
    if (!goal_.weights.empty()) return own;
    if (fixed_ + std::ssize(spanning_) < points) spanning_ = exchange_.greedy(logdet_rule, points);
    Found other = first_of(spanning_);
    const bool better = std::pair(size(other), other.merit) >= std::pair(size(own), own.merit);
    return better ? other : own;
  }

  void enrich(const Found& found) {
    exchange_.enrich(found);
    spanning_.clear();
  }

  [[nodiscard]] Found best_of_size(Index points) {
    Found found = start_of_size(points);
    if (exchange_.pool_is_whole()) return exchange_.improve(found, 1);
    found = exchange_.improve(found, 0.15);
    enrich(found);
    found = exchange_.improve(found, 0.6);
    for (Index pass = 0; pass < std::lround(std::sqrt(request_.effort)) && !meets(found); ++pass) {
      enrich(found);
      found = exchange_.improve(found, 0.25 / std::max(1.0, std::sqrt(request_.effort)), true);
    }
    return found;
  }

  /// Bisects with quick searches, then prunes for as long as a thorough one succeeds.
  [[nodiscard]] Found fewest(Found best) {
    const Index least = std::max(fixed_, fewest_points(problem_, request_));
    const auto attempt = [&](const Found& start, double share) {
      Found found = meets(start) ? start : exchange_.improve(start, share);
      if (meets(found)) best = found;
      return found;
    };
    for (Index failed = least - 1; size(best) > failed + 1;) {
      const Index points = failed < least ? least : failed + ((size(best) - failed) / 2);
      const Found found = attempt(start_of_size(points), quick_share);
      if (!meets(found)) failed = points;
      if (points == least && !meets(found)) enrich(found);
    }
    while (size(best) > least) {
      const Found fewer = exchange_.prune(best);
      if (meets(fewer) || meets(attempt(fewer, quick_share))) {
        best = meets(fewer) ? fewer : best;
        continue;
      }
      enrich(best);
      if (!meets(attempt(fewer, 0.6))) break;
    }
    return best;
  }

  const Problem& problem_;
  const Request& request_;
  const Goal& goal_;
  Index fixed_;
  Exchange exchange_;
  Found greedy_;
  std::vector<Index> spanning_;
};

Points exchanged(const Problem& problem, const Request& request, RuleMaker rule, Goal goal,
                 const Points& start, Journal& journal) {
  const Index readings = start.rows() * problem.space->readings();
  if (goal.weights.empty() && readings < problem.dimension()) {
    // mu is infinite whatever the points, so they raise eta.
    goal = {.weights = std::vector<double>(problem.dimension(), 1.0)};
  }
  const bool has_choice = request.effort > 0 && start.rows() > request.constraints.fixed.rows();
  if (!has_choice && !goal.robust) return start;
  const auto indices = AutoSearch(problem, request, goal, start, journal).run();
  return indices ? in_greedy_order(problem, request.constraints, rule, *indices) : start;
}

std::string why_exchange_ended(const Problem& problem, const Request& request,
                               const Points& design) {
  if (design.rows() >= most_points(problem, request)) return cap_reached(design.rows());
  Picks picks(problem, eta_rule(*problem.subspace));
  picks.add(design);
  return why_none_is_left(problem.dictionary, picks, request.constraints);
}

Selection greedy_then_exchange(const Problem& problem, const Request& request, RuleMaker rule,
                               const Goal& goal) {
  Journal journal(*request.monitor, "exchange");
  Selection selection = journaled_greedy(problem, request, rule, journal);
  const Points greedy = selection.points;
  if (greedy.rows() == 0) return selection;
  const auto merit = [&](const Points& design) {
    return problem.comm().min(goal.merit(problem, design));
  };
  const auto fulfils = [&](const Points& design) {
    return design.rows() == request.points || (request.mu && merit(design) >= goal.enough);
  };

  Points& best = selection.points;
  best = exchanged(problem, request, rule, goal, greedy, journal);
  if (request.constraints.spacing > 0 && request.effort > 0 && !selection.shortfall.empty() &&
      !fulfils(best)) {
    if (Points packed = pack_tightly(problem, request); packed.rows() > greedy.rows()) {
      packed = exchanged(problem, request, rule, goal, packed, journal);
      if (merit(packed) >= merit(fulfils(packed) ? greedy : best)) best = packed;
    }
  }
  journal.close();

  if (fulfils(best)) {
    selection.shortfall.clear();
  } else if (best.rows() != greedy.rows() ||
             (goal.robust && request.mu && selection.shortfall.empty())) {
    selection.shortfall = why_exchange_ended(problem, request, best);
  }
  return selection;
}

}  // namespace

Selection select_auto(const Problem& problem, const Request& request) {
  Goal goal{.robust = request.robust};
  // A little beyond the target, since the points' order changes the certificate's rounding.
  if (request.mu) goal.enough = (1 + 1e-9) / (*request.mu * *request.mu);
  return greedy_then_exchange(problem, request, eta_rule, goal);
}

Selection select_least_variance(const Problem& problem, const Request& request) {
  return greedy_then_exchange(problem, request, variance_rule,
                              {.weights = problem.subspace->variances()});
}

}  // namespace sonde
