#pragma once
#include <functional>
#include <memory>
#include <sonde/dictionary/candidates.hpp>

using Vec = struct _p_Vec*;  // NOLINT(bugprone-reserved-identifier): PETSc's own declaration

namespace sonde {

/// `width` values for each of a rank's candidates, tile after tile, in a distributed Vec.
class TileArray final : public TileSource {
 public:
  /// Collective. Starts as zeros. Throws InputError if the Vec would overflow PetscInt.
  TileArray(Comm comm, Index rows, Index width);
  TileArray(const TileArray&) = delete;
  TileArray& operator=(const TileArray&) = delete;
  ~TileArray() override;

  /// Whether `global_rows` by `width` values can be indexed by this build's PetscInt.
  [[nodiscard]] static bool fits(Comm comm, Index global_rows, Index width);

  [[nodiscard]] Index width() const override { return width_; }
  [[nodiscard]] const double* tile(Index number) const override { return values_[number * width_]; }
  [[nodiscard]] double* tile(Index number) { return values_[number * width_]; }
  double& at(Index row, Index col) { return column(tile(row / tile_rows), col)[row % tile_rows]; }
  [[nodiscard]] Vec vec() const { return vec_; }

 private:
  Index width_;
  TileBuffer values_;
  Vec vec_ = nullptr;
};

/// A block that is computed whenever it is needed, and never stored.
/// `fill(tile_number, out)` writes all `tile_rows` rows.
[[nodiscard]] std::shared_ptr<const TileSource> computed_block(
    Index width, std::function<void(Index, double*)> fill);

/// Collective. Computes every tile of `source` once, and keeps it.
[[nodiscard]] std::shared_ptr<TileArray> stored_block(Comm comm, Index rows,
                                                      const TileSource& source);

}  // namespace sonde
