#pragma once
#include <sonde/select/l2/select.hpp>

/// The local searches that methods are made of. Nothing here is collective.
namespace sonde::l2 {

/// A choice among a pool of weighted points, steered by the trace of the inverse Gramian.
class Exchange {
 public:
  /// The first `chosen` points start in the design, and the first `fixed` never leave it. The
  /// weights are scaled for a design of `size` points.
  Exchange(const Model& model, const Design& pool, Index fixed, Index chosen, Index size);

  /// Adds the best point; false if none is left.
  bool add_best();
  /// Removes the point that is missed least, and returns its place in the pool.
  Index remove_worst();
  /// Offers each point's place to the best candidate, and returns how many took it.
  Index sweep();
  /// Places in the pool, the fixed ones first.
  [[nodiscard]] const std::vector<Index>& members() const { return members_; }

 private:
  struct State {
    Matrix inverse;              ///< H, the inverse of the Gramian plus a small ridge.
    std::vector<double> first;   ///< a'H a for each row a,
    std::vector<double> second;  ///< and |H a|^2.
  };
  void refresh();
  /// Adds (+1) or removes (-1) a point's rows, and returns the change in the trace of H.
  double update(Index point, double sign);
  /// That change, as it would be if the point's rows did not interact.
  [[nodiscard]] double estimate(Index point, double sign) const;
  [[nodiscard]] Index best_candidate() const;
  [[nodiscard]] std::vector<double> row(Index number) const;

  Index dimension_;
  Index fixed_;
  std::vector<Index> offsets_;
  TileBuffer rows_;
  std::vector<Index> members_;
  std::vector<bool> taken_;
  State state_;
};

struct PolishPlan {
  /// Points from this one on may move, if the model reads point values and has no candidates.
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

/// Without the repeats of a candidate that follow the first `kept` points.
[[nodiscard]] Design without_repeats(const Design& design, Index kept = 0);

/// Collective. Runs `search` on one rank, so that all ranks go on with the same bits.
[[nodiscard]] Design on_root(Comm comm, const std::function<Design()>& search);

[[nodiscard]] SavedState save_design(const Design& design);
[[nodiscard]] Design restore_design(const SavedState& state);

}  // namespace sonde::l2
