#pragma once
#include <sonde/estimate/learner.hpp>

namespace sonde {

/// Relative errors on snapshots that a learner has not seen: the root of the squared error over
/// that of the training mean. Entry i of a curve is for i + 1 sensors; a long curve has NaN between
/// the entries that were computed.
struct HeldOut {
  std::vector<double> errors;
  /// The median over some random designs, under the same recipe or, if better, by interpolation.
  std::vector<double> random_errors;
  /// Of projection on as many POD modes as there are readings, which sees the whole field.
  std::vector<double> projection_errors;
  /// Of all the sensors, for each variable.
  std::vector<double> by_variable;
};

/// Collective. `model` is the learner's, on its own data, and `reconstruction` is from that model.
[[nodiscard]] HeldOut held_out_errors(Learner& learner, const Recipe& recipe, const Model& model,
                                      const Reconstruction& reconstruction, const Times& test,
                                      Random random);

/// The fewest of `counts` whose `error` is at most `target`, if errors fall with the count. Nothing
/// if none is.
[[nodiscard]] std::optional<Index> fewest_that_meet(Range counts, double target,
                                                    const std::function<double(Index)>& error);

struct SizedTuning {
  Index points;
  Tuning tuning;
};
/// Collective. The fewest sensors, up to `request.points`, whose typical error in validation is at
/// most `target`; if there are none, the fewest that come near the least error.
[[nodiscard]] SizedTuning fewest_sensors(Learner& learner, Request request, double target);

}  // namespace sonde
