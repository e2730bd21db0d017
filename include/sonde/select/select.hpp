#pragma once
#include <functional>
#include <optional>
#include <sonde/parallel/monitor.hpp>
#include <sonde/select/residuals.hpp>
#include <string>

namespace sonde {

/// What a method is asked for. It stops at `points` or at `mu`, whichever comes first.
struct Request {
  std::optional<Index> points;  ///< Fixed points included.
  std::optional<double> mu;
  Constraints constraints;
  /// Scales the time spent on exchange.
  double effort = 1;
  /// Whether `mu` and the search concern the mu that is left when the worst point fails.
  bool robust = false;
  Random random{0};
  /// The bytes a rank may spend on residuals.
  double memory = std::numeric_limits<double>::infinity();
  /// By default the faster. Storage::stored gives way where it does not fit.
  std::optional<Storage> storage;
  Monitor* monitor = &Monitor::silent();
  /// Ascending indices of candidates that stand for all. If there are any, exchange starts from
  /// greedy's choice among them, and still takes its challengers from the whole dictionary.
  std::vector<Index> scouts;
};

struct Selection {
  /// The fixed points, then the new ones.
  Points points;
  /// Why the method stopped short of the request, if it did.
  std::string shortfall;
  Storage storage = Storage::stored;
  /// Passes over the whole dictionary.
  Index passes = 0;
};

/// The most points that a method takes: `points`, or else the cap on a search for `mu`.
[[nodiscard]] Index most_points(const Problem& problem, const Request& request);
/// Bytes a rank for the residuals of `points` picks.
[[nodiscard]] double residual_bytes(const Problem& problem, Storage storage, Index points);
/// The points that a method is likely to take, for which it plans its memory.
[[nodiscard]] Index expected_points(const Problem& problem, const Request& request);
/// Throws InputError if neither fits the request's memory.
[[nodiscard]] Storage choose_storage(const Problem& problem, const Request& request);

// All below are collective, and give the same points on any rank count.

/// Exact greedy selection under `rule`, in few passes.
[[nodiscard]] Selection select_greedy(const Problem& problem, const Request& request,
                                      RuleMaker rule);
/// The least mu for `points`, or the fewest points for `mu`: greedy, exchange and pruning.
[[nodiscard]] Selection select_auto(const Problem& problem, const Request& request);
/// The least expected error for `points`: greedy under variance_rule, then exchange.
[[nodiscard]] Selection select_least_variance(const Problem& problem, const Request& request);

using Method = std::function<Selection(const Problem&, const Request&)>;
/// Makes the method that `design.method` names. It reads the method's own keys, and refuses the
/// constraints that it cannot honour.
using MethodMaker = Method (*)(Settings& job);

/// The method that is greedy under a rule:
///
///     const Registered<MethodMaker> eta_entry("eta", greedy_method<eta_rule>);
[[nodiscard]] Method greedy_method_for(Settings& job, RuleMaker rule);
template <RuleMaker rule>
[[nodiscard]] Method greedy_method(Settings& job) {
  return greedy_method_for(job, rule);
}

}  // namespace sonde
