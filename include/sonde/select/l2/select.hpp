#pragma once
#include <optional>
#include <sonde/certificate/l2/stability.hpp>
#include <sonde/parallel/monitor.hpp>
#include <sonde/parallel/registry.hpp>
#include <sonde/select/l2/sampler.hpp>

namespace sonde::l2 {

inline constexpr Index most_design_points = 10'000'000;

/// What a method is asked for. It stops at `points` or at `condition`, whichever comes first.
struct Request {
  std::optional<Index> points;  ///< Fixed points included.
  std::optional<double> condition;
  /// Points that the design starts with. Their weights are set afresh.
  Design fixed;
  /// For `induced`: how many of the fixed points count as drawn from each function's law.
  std::vector<double> draws;
  double effort = 1;
  Random random{0};
  Monitor* monitor = &Monitor::silent();
};

struct Selection {
  Design design;              ///< The fixed points, then the new ones.
  std::vector<double> draws;  ///< From `induced`: how many points came from each function's law.
};

/// Roughly what a method takes for a design of one size.
struct Work {
  double samples = 1;     ///< How many designs of that size it draws and certifies.
  double operations = 0;  ///< Of its search, on one rank.
  double bytes = 0;
};

/// A method that is set up for one model, which must outlive it.
struct Method {
  /// Collective.
  std::function<Selection(const Request&)> select;
  /// The sampler that it rests on.
  std::shared_ptr<const Sampler> sampler;
  /// Whether the design is just that sampler's draws.
  bool independent = false;
  /// It cannot be asked for fewer.
  Index fewest_points = 1;
  std::function<Work(const Request&, Index size)> work = [](const Request&, Index) {
    return Work();
  };
};

/// Collective. Makes the method that `design.method` names. It reads the method's own keys, and
/// refuses a model that it cannot serve.
using MethodMaker = Method (*)(Settings& job, const Model& model);

/// No fewer points can give a finite condition number.
[[nodiscard]] Index least_points(const Model& model, const Request& request);

/// Collective. `attempt` at `request.points`; or for a target, at the fewest points up to `most`
/// at which a search by growing steps and bisection finds that it is met.
[[nodiscard]] Selection search_size(const Model& model, const Request& request, Index most,
                                    const std::function<Selection(Index points)>& attempt);

/// Scales the weights so that A'A is as close to the identity as a common factor can bring it.
/// Collective.
void balance_weights(const Model& model, Design& design);

/// Collective. The weights that give these points the least condition number.
[[nodiscard]] Design optimise_weights(const Model& model, const Design& design, double effort = 1);

}  // namespace sonde::l2
