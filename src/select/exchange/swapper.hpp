#pragma once
#include <optional>

#include "select/exchange/crowding.hpp"
#include "select/exchange/moving_factors.hpp"
#include "select/exchange/swaps.hpp"

namespace sonde {

/// A design whose points are swapped for candidates of a pool, at one pass over the pool each.
/// Candidates have one reading. All is collective on the pool's ranks.
class Swapper {
 public:
  /// The point `absent` of the design, if any, counts for the constraints only, and the places of
  /// the others close up. The arguments must outlive it.
  Swapper(const Problem& problem, const Dictionary& pool, const Constraints& constraints,
          const Points& design, Index absent = -1);

  [[nodiscard]] const std::vector<Index>& indices() const { return indices_; }
  /// Factors the design and assesses the pool afresh. Call it first, and after about n swaps.
  /// Returns the merit.
  double refresh(const Goal& goal, double tightness);
  /// From now on a candidate is proposed with a chance in proportion to score^(1 / temperature).
  /// At 0 it is the best one. Only for a pool on one rank.
  void set_temperature(double temperature, Random random);
  /// The index of a candidate for that place; nothing if the point should stay.
  [[nodiscard]] std::optional<Index> propose(Index place);
  /// Takes the last proposal.
  void swap(Index place, Index index);

 private:
  enum Column : std::uint8_t { diagonal, floor, blocked, cost, s, p, z, c, column_count };
  /// What the pool has yet to learn of the last swap.
  struct Pending {
    Index place;
    std::unique_ptr<KernelColumns> columns;
    /// u'Mu, u'Mg and g'Mg, then the matrix by which M has changed along Mu and Mg.
    std::array<double, 3> products;
    std::array<double, 3> correction;
  };

  [[nodiscard]] double* at(Index tile, Column which) const {
    return state_[(tile * column_count) + which];
  }
  [[nodiscard]] double* values(Index tile) const { return values_[tile * width_]; }
  void take_kernel_column(Index tile) const;
  void stand(std::span<const double> centre, double change);
  void occupy(Index index, double change);
  [[nodiscard]] double spare() const;
  void update_metric(std::span<const double> g, Pending& pending);

  const Problem* problem_;
  const Dictionary* pool_;
  const Constraints* constraints_;
  Crowding crowding_;
  Index d_;
  Index width_;
  /// For each tile of the pool, its basis values, then its kernel at each place.
  TileBuffer values_;
  TileBuffer state_;
  TileBuffer outputs_{5};

  std::vector<Index> indices_;
  std::vector<double> costs_;
  double absent_cost_ = 0;
  Matrix centres_;
  Matrix kernel_;
  Matrix basis_;

  std::optional<Metric> metric_;
  std::optional<MovingFactors> factors_;
  /// Gives z and c for the next place, then v and R'Mg of the last swap.
  Matrix map_;
  std::vector<double> u_;
  std::vector<double> measured_u_;
  std::optional<Pending> pending_;

  std::vector<double> luck_;
  Random random_{0};
  std::uint64_t draws_ = 0;
};

}  // namespace sonde
