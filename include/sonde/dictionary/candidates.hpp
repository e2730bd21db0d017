#pragma once
#include <array>
#include <memory>
#include <sonde/linalg/tiles.hpp>
#include <span>
#include <vector>

namespace sonde {

/// The values that a candidate can carry. Kernels and bases are functions of these and of the
/// candidate's index alone, so a row means the same on whichever rank it is copied to.
enum class Block : std::uint8_t {
  coordinates,  ///< One column an axis.
  weight,       ///< Its share of the measure, up to a common factor. Equal where absent.
  kernel,       ///< Whatever a Space that is given by data needs.
  basis,        ///< Tabulated basis values: `dimension` columns a reading.
  noise,        ///< The noise's variance: one column a reading.
  cost,         ///< Positive. 1 where absent.
  allowed,      ///< 0 where no new point may stand.
  extra,        ///< Whatever else must travel with a candidate.
};
inline constexpr int block_count = 8;

/// Serves one block, tile by tile: from memory, from a file, or by computing it.
class TileSource {
 public:
  virtual ~TileSource() = default;
  [[nodiscard]] virtual Index width() const = 0;
  /// Not collective. The values last until this source is asked for another tile.
  [[nodiscard]] virtual const double* tile(Index number) const = 0;
};

class Tile;

/// The candidates that one rank holds.
class Candidates {
 public:
  Candidates() = default;
  /// Candidates with consecutive indices.
  explicit Candidates(Range indices) : rows_(indices.size()), first_index_(indices.begin) {}
  explicit Candidates(std::vector<Index> indices);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index tiles() const { return tiles_for(rows_); }
  [[nodiscard]] Tile tile(Index number) const;
  /// The flat index into the user's array. Points off the dictionary have distinct negative ones.
  [[nodiscard]] Index index(Index row) const {
    return indices_ ? (*indices_)[row] : first_index_ + row;
  }

  void attach(Block block, std::shared_ptr<const TileSource> source) {
    sources_[static_cast<int>(block)] = std::move(source);
  }
  [[nodiscard]] const std::shared_ptr<const TileSource>& source(Block block) const {
    return sources_[static_cast<int>(block)];
  }
  [[nodiscard]] bool has(Block block) const { return source(block) != nullptr; }
  [[nodiscard]] Index width(Block block) const { return has(block) ? source(block)->width() : 0; }
  [[nodiscard]] Index axes() const { return width(Block::coordinates); }
  [[nodiscard]] double value(Block block, Index row, Index col = 0) const {
    return column(source(block)->tile(row / tile_rows), col)[row % tile_rows];
  }
  /// rows x width. For small sets only.
  [[nodiscard]] Matrix matrix(Block block) const;
  /// Stores a rows x width matrix as `block`.
  void attach(Block block, const Matrix& values);

  /// A copy, in memory, of the given rows with all their blocks. Ascending rows are fastest.
  [[nodiscard]] Candidates subset(std::span<const Index> rows) const;

 private:
  Index rows_ = 0;
  Index first_index_ = 0;
  std::shared_ptr<const std::vector<Index>> indices_;
  std::array<std::shared_ptr<const TileSource>, block_count> sources_;
};

/// Up to `tile_rows` consecutive candidates.
class Tile {
 public:
  Tile(const Candidates& candidates, Index number) : candidates_(&candidates), number_(number) {}

  [[nodiscard]] const Candidates& candidates() const { return *candidates_; }
  [[nodiscard]] Index number() const { return number_; }
  [[nodiscard]] Index first_row() const { return number_ * tile_rows; }
  [[nodiscard]] Index rows() const {
    const Index left = candidates_->rows() - first_row();
    return left < tile_rows ? left : tile_rows;
  }
  [[nodiscard]] Index index(Index row) const { return candidates_->index(first_row() + row); }
  /// Null if the candidates lack the block.
  [[nodiscard]] const double* operator[](Block block) const {
    return candidates_->has(block) ? candidates_->source(block)->tile(number_) : nullptr;
  }

 private:
  const Candidates* candidates_;
  Index number_;
};

inline Tile Candidates::tile(Index number) const { return {*this, number}; }

/// A few candidates that every rank holds alike: a design, landmarks or a pool.
using Points = Candidates;

/// Points off any dictionary, from an n x D matrix.
[[nodiscard]] Points points_at(const Matrix& coordinates);

/// `first`, then `second`. A block that only one of them has is 0 in the other's rows.
[[nodiscard]] Points join(const Points& first, const Points& second);

/// Points as plain numbers, to send or to save.
[[nodiscard]] std::vector<double> pack(const Points& points);
/// Reads one packed set, or several in a row, which it joins.
[[nodiscard]] Points unpack(std::span<const double> packed);

}  // namespace sonde
