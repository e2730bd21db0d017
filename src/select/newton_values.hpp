#pragma once
#include <sonde/dictionary/storage.hpp>

namespace sonde {

/// The stored partial Cholesky factor of the kernel matrix: for each reading of each candidate,
/// one value a step. It grows by panels of columns, each a distributed Vec.
class NewtonValues {
 public:
  static constexpr Index panel_steps = 16;

  NewtonValues(Comm comm, Index rows, Index readings)
      : comm_(comm), rows_(rows), readings_(readings) {}

  /// Collective. Makes room for that many steps.
  void reserve(Index steps);
  /// Collective. The first `steps` values of these rows, in one panel with room for `room` steps.
  [[nodiscard]] NewtonValues subset(std::span<const Index> rows, Index steps, Index room) const;

  /// Replaces `views` by the columns of the first `steps` steps.
  void view(Index tile, Index reading, Index steps, std::vector<TileView>& views) const;
  [[nodiscard]] double* column_of(Index tile, Index reading, Index step);

 private:
  struct Panel {
    Range steps;
    std::unique_ptr<TileArray> values;
  };
  void add_panel(Index steps);
  [[nodiscard]] Index room() const { return panels_.empty() ? 0 : panels_.back().steps.end; }

  Comm comm_;
  Index rows_;
  Index readings_;
  std::vector<Panel> panels_;
};

/// Row i of `to`, from column `first` on, becomes `columns` of row `rows[i]` of `from`.
void copy_rows(const TileSource& from, Range columns, std::span<const Index> rows, TileArray& to,
               Index first = 0);

}  // namespace sonde
