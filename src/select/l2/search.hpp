#pragma once
#include <sonde/select/l2/select.hpp>

/// The local searches that methods are made of. Nothing is collective unless it says so.
namespace sonde::l2 {

[[nodiscard]] inline bool points_move(const Model& model) {
  return !model.candidates && model.point_values();
}

struct PolishPlan {
  /// Points from this one on move, if any can.
  Index first_free = 0;
  Index evaluations = 0;
  /// A condition number that is low enough.
  double enough = 1;
};
/// Lowers the condition number by moving weights and points, with TAO.
[[nodiscard]] Design polish(const Model& model, const Design& design, const PolishPlan& plan);

/// The barrier method of Batson, Spielman and Srivastava: at most `steps` reweighted points of the
/// pool. Its condition number grows by at most (r + 1) / (r - 1), with r^2 = steps / dimension.
[[nodiscard]] Design sparsify(const Model& model, const Design& pool, Index steps,
                              Monitor& monitor);

/// Collective. The allowed candidates with the `count` largest Christoffel values, each with every
/// kind of measurement.
[[nodiscard]] Design prominent_candidates(const Model& model, Index count);

/// At most `count` of the points, in random order.
[[nodiscard]] Design shuffled(const Design& design, Index count, Random random);

/// Without the repeats of a candidate that follow the first `kept` points.
[[nodiscard]] Design without_repeats(const Design& design, Index kept = 0);

/// Collective. Runs `search` on one rank, so that all ranks go on with the same bits.
[[nodiscard]] Design on_root(Comm comm, const std::function<Design()>& search);

[[nodiscard]] SavedState save_design(const Design& design);
[[nodiscard]] Design restore_design(const SavedState& state);

}  // namespace sonde::l2
