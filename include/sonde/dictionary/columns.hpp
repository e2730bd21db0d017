#pragma once
#include <sonde/dictionary/storage.hpp>

/// Blocks that are made from other blocks, tile by tile, and never stored.
namespace sonde {

using Columns = std::shared_ptr<const TileSource>;

[[nodiscard]] Columns column_range(Columns source, Range range);
/// `source` times `map`, which has a row for each of its columns.
[[nodiscard]] Columns mixed_columns(Columns source, Matrix map);
/// Each row of `source` times `factor` and that row's entry in the one column of `row_factors`.
[[nodiscard]] Columns scaled_rows(Columns source, Columns row_factors, double factor = 1);
[[nodiscard]] Columns side_by_side(std::vector<Columns> parts);
[[nodiscard]] Columns zero_for_nan(Columns source);
/// One column: each row's sum of squares.
[[nodiscard]] Columns squared_row_norms(Columns source);

/// A stored block that is too large to be a Vec, or that keeps single precision to halve its size.
class PackedTiles final : public TileSource {
 public:
  /// Starts as zeros.
  PackedTiles(Index rows, Index width, bool single_precision);

  [[nodiscard]] Index width() const override { return width_; }
  [[nodiscard]] const double* tile(Index number) const override;
  void store_tile(Index number, const double* values);
  /// Stores consecutive rows of one column. False if that rounded any of them.
  bool store_rows(Index first_row, Index col, std::span<const double> values);

 private:
  [[nodiscard]] float* singles(Index number) const;

  Index width_;
  bool single_precision_;
  TileBuffer memory_;
  TileBuffer widened_;
  mutable Index held_ = -1;
};

}  // namespace sonde
