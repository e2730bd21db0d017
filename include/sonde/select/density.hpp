#pragma once
#include <sonde/dictionary/dictionary.hpp>

namespace sonde {

/// The measure that samplers draw under: Block::weight, and 0 where Block::allowed rules a
/// candidate out and past the last row.
void sampling_weights(const Tile& tile, double* out);

/// Collective. The dictionary of the given rows of each rank, which ascend without repeats.
[[nodiscard]] Dictionary part_of(const Dictionary& dictionary, std::span<const Index> rows);
/// This rank's rows with any of these indices, in ascending order and each once.
[[nodiscard]] std::vector<Index> own_rows(const Dictionary& dictionary,
                                          std::span<const Index> indices);

/// Laws on a dictionary, one for each column of `values`: a candidate's chance is in proportion to
/// its value times its sampling weight. A product that is negative or not finite counts as 0.
///
/// Chances are summed as integers, so a draw depends on its random number alone, and never on the
/// rank count. It keeps 16 bytes a tile and law, and reads a tile again when a draw falls in it.
class Density {
 public:
  /// Collective. Reads `values` twice.
  Density(Dictionary dictionary, std::shared_ptr<const TileSource> values);

  [[nodiscard]] const Dictionary& dictionary() const { return dictionary_; }
  [[nodiscard]] const TileSource& values() const { return *values_; }
  /// The sum of value times weight. Nothing can be drawn if it is 0.
  [[nodiscard]] double mass(Index law = 0) const;

  struct Hit {
    Index draw;
    Index row;
  };
  /// Not collective. Those of the independent draws with these numbers that fall on this rank, by
  /// ascending row. Draw i uses `random.uniform(i)`.
  [[nodiscard]] std::vector<Hit> locate(Random random, Range draws, Index law = 0) const;
  /// Collective. The same draws in their own order, repeats included, on every rank.
  [[nodiscard]] Points draw(Random random, Range draws, Index law = 0) const;

 private:
  __extension__ using Units = unsigned __int128;
  struct Law {
    double scale = 0;            ///< Units in a mass of 1; a power of two.
    std::vector<Units> running;  ///< This rank's sum up to the end of each tile.
    Units before = 0;            ///< The sum of the ranks before this one.
    Units total = 0;
  };
  void choose_scales();
  void accumulate();

  Dictionary dictionary_;
  std::shared_ptr<const TileSource> values_;
  std::vector<Law> laws_;
};

}  // namespace sonde
