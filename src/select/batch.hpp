#pragma once
#include <sonde/select/picks.hpp>

#include "select/newton_values.hpp"

namespace sonde {

/// Tile memory that batches reuse.
struct BatchScratch {
  TileBuffer values;
  std::vector<TileView> known;
  std::vector<TileView> upcoming;
};

/// Matrix products that give a tile's v and a for consecutive steps of the picks.
/// Each value is one chain of multiply-adds in the order of the steps, wherever a batch is cut.
class Batch {
 public:
  /// `stored` is null where the Newton values are recomputed from the kernel.
  Batch(const Picks& picks, Range steps, NewtonValues* stored, BatchScratch& scratch);

  [[nodiscard]] Range steps() const { return steps_; }
  /// Column j of `out` is v of step j of the batch, and column size + j is its a. The tile
  /// `upcoming` is fetched meanwhile.
  void evaluate(const Tile& tile, Index reading, Index upcoming, double* out) const;

 private:
  const Picks* picks_;
  Range steps_;
  NewtonValues* stored_;
  BatchScratch* scratch_;
  Matrix on_basis_;
  /// On the stored values of earlier batches, or else on the kernel at all picks.
  Matrix on_known_;
  /// Columns 2j and 2j + 1 give v and a of step j from the batch's own earlier v.
  Matrix within_;
};

/// Gives a tile's `map`' R after the first `steps` steps.
class ResidualMap {
 public:
  ResidualMap(const Picks& picks, Index steps, const Matrix& map, const NewtonValues* stored,
              BatchScratch& scratch);
  void evaluate(const Tile& tile, Index reading, double* out) const;

 private:
  const Picks* picks_;
  const Matrix* map_;
  const NewtonValues* stored_;
  BatchScratch* scratch_;
  Matrix on_known_;
};

}  // namespace sonde
