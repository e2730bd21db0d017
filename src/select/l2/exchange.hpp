#pragma once
#include <sonde/certificate/l2/system.hpp>

namespace sonde::l2 {

/// A choice among a pool of weighted points, steered by the potential tr H, where H is the inverse
/// of the Gramian minus a barrier below its spectrum. Nothing here is collective.
///
/// Points are tried within a window of a few, and only then does one matrix product bring the whole
/// pool's scores up to date.
class Exchange {
 public:
  /// The first `chosen` points start in the design, and the first `fixed` never leave it. The
  /// weights are scaled for a design of `size` points.
  Exchange(const Model& model, const Design& pool, Index fixed, Index chosen, Index size);

  /// Adds the best points, while there are any, or removes those that are missed least. Returns
  /// them in that order.
  std::vector<Index> resize(Index size);
  /// Offers each point's place to the best candidate. It may raise the potential by up to
  /// `tolerance` times a point's share of it, which leads out of local optima. False if nothing
  /// changed.
  bool sweep(double tolerance);
  /// Places in the pool, the fixed ones first.
  [[nodiscard]] const std::vector<Index>& members() const { return members_; }

 private:
  /// A point that joins (+1) or leaves (-1).
  struct Move {
    Index point;
    double sign;
  };
  /// One for each row a of some moves: H loses gamma u u', where u = H a.
  struct Updates {
    Matrix directions;  ///< u and H u, side by side for each.
    std::vector<double> gammas;
    std::vector<double> squares;  ///< |u|^2
  };
  class Window;

  /// Stores `block` times `factor` after the rows of the points so far.
  void append_rows(const Matrix& block, double factor);
  /// One column a row.
  [[nodiscard]] Matrix rows_of(std::span<const Index> points) const;
  /// The barrier is this share of the least eigenvalue, or else just below 0.
  void set_barrier(double share);
  /// Each move follows those before it if `chained`, and otherwise stands alone.
  [[nodiscard]] Updates updates_of(std::span<const Move> moves, bool chained) const;
  void commit(std::span<const Move> moves);
  /// For each of `leaving`, the best candidates for its place; each once.
  [[nodiscard]] std::vector<Index> successors(std::span<const Index> leaving) const;
  /// One window's worth of resize.
  [[nodiscard]] std::vector<Move> best_moves(double sign, Index most) const;

  Index dimension_;
  Index fixed_;
  Index most_rows_ = 1;  ///< Of one point.
  std::vector<Index> offsets_{0};
  TileBuffer rows_;
  std::vector<Index> members_;
  std::vector<char> taken_;
  Matrix inverse_;              ///< H
  std::vector<double> first_;   ///< a'H a for each row a,
  std::vector<double> second_;  ///< and |H a|^2.
};

}  // namespace sonde::l2
