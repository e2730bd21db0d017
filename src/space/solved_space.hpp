#pragma once
#include <map>
#include <sonde/space/space.hpp>

namespace sonde {

/// A column of the kernel on one rank: reading a of row i is entry i * m + a.
using SolvedColumn = std::shared_ptr<const std::vector<double>>;

/// Collective. Serves whole columns to the tiles of this rank's `candidates` and of `centres`.
[[nodiscard]] std::unique_ptr<KernelColumns> serve_columns(Dictionary candidates, Index readings,
                                                           std::vector<SolvedColumn> columns,
                                                           const Points& centres);

/// A space whose kernel exists only on one dictionary, where each column takes collective work.
/// The latest columns are kept, since a design asks for its points' again and again.
class SolvedSpace : public Space {
 public:
  /// Tiles must carry their diagonal as Block::kernel. Columns may take `memory` bytes a rank.
  SolvedSpace(Dictionary candidates, Index readings, double memory);

  [[nodiscard]] Index readings() const final { return readings_; }
  void diagonal(const Tile& tile, double* out) const final;
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const final;
  [[nodiscard]] bool solves_columns() const final { return true; }

 protected:
  [[nodiscard]] const Dictionary& candidates() const { return candidates_; }
  /// Collective. The column of one reading of the candidate with that index.
  [[nodiscard]] virtual std::vector<double> solve_column(Index index, Index reading) const = 0;

 private:
  struct Kept {
    std::vector<SolvedColumn> columns;  ///< One a reading.
    Index last_use = 0;
  };
  void make_room(Index centres) const;

  Dictionary candidates_;
  Index readings_;
  double memory_;
  mutable std::map<Index, Kept> kept_;
  mutable Index requests_ = 0;
  mutable Index most_centres_ = 0;
};

}  // namespace sonde
