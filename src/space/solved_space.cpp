#include "space/solved_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sonde/parallel/limits.hpp>

namespace sonde {
namespace {

[[noreturn]] void refuse_point_off_mesh(const Dictionary& candidates) {
  throw InputError(
      "{}: this job's kernel exists at its own candidates only, not at other coordinates",
      candidates.geometry().origin);
}

class WholeColumns final : public KernelColumns {
 public:
  WholeColumns(Dictionary candidates, Index readings, std::vector<SolvedColumn> columns,
               const Points& centres)
      : candidates_(std::move(candidates)),
        readings_(readings),
        columns_(std::move(columns)),
        at_centres_(centres.rows() * readings, static_cast<Index>(columns_.size())) {
    for (Index i = 0; i < centres.rows(); ++i) {
      centre_of_.emplace(centres.index(i), i);
      const Index row = candidates_.row_of(centres.index(i));
      for (Index j = 0; row >= 0 && j < at_centres_.cols(); ++j) {
        std::copy_n(&(*columns_[j])[row * readings], readings, &at_centres_(i * readings, j));
      }
    }
    candidates_.comm().reduce(at_centres_.values(), MPI_SUM);
  }

  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    const Index count = tile.rows();
    std::array<Index, tile_rows> entries{};
    const bool local = locate(tile, reading, entries);
    for (Index j = 0; j < columns.size(); ++j) {
      const double* from =
          local ? columns_[columns.begin + j]->data() : at_centres_.col(columns.begin + j).data();
      double* to = column(out, j);
      for (Index i = 0; i < count; ++i) to[i] = from[entries[i]];
      std::fill(to + count, to + tile_rows, 0.0);
    }
  }

 private:
  /// Finds the tile's rows among this rank's candidates, or else (false) among the centres.
  bool locate(const Tile& tile, Index reading, std::array<Index, tile_rows>& entries) const {
    const auto holds = [&](Index row, Index index) {
      return row < candidates_.rows() && candidates_.index(row) == index;
    };
    Index row = 0;
    for (Index i = 0; i < tile.rows() && row >= 0; ++i) {
      // A row mostly follows the last, or repeats it for another kind of sensor.
      const Index index = tile.index(i);
      if (!holds(row, index)) row = holds(row + 1, index) ? row + 1 : candidates_.row_of(index);
      entries[i] = (row * readings_) + reading;
    }
    if (row >= 0) return true;
    for (Index i = 0; i < tile.rows(); ++i) {
      const auto centre = centre_of_.find(tile.index(i));
      if (centre == centre_of_.end()) refuse_point_off_mesh(candidates_);
      entries[i] = (centre->second * readings_) + reading;
    }
    return false;
  }

  Dictionary candidates_;
  Index readings_;
  std::vector<SolvedColumn> columns_;
  Matrix at_centres_;
  std::map<Index, Index> centre_of_;
};

}  // namespace

std::unique_ptr<KernelColumns> serve_columns(Dictionary candidates, Index readings,
                                             std::vector<SolvedColumn> columns,
                                             const Points& centres) {
  return std::make_unique<WholeColumns>(std::move(candidates), readings, std::move(columns),
                                        centres);
}

SolvedSpace::SolvedSpace(Dictionary candidates, Index readings, double memory)
    : candidates_(std::move(candidates)), readings_(readings), memory_(memory) {}

void SolvedSpace::diagonal(const Tile& tile, double* out) const {
  const double* values = tile[Block::kernel];
  if (values == nullptr) refuse_point_off_mesh(candidates_);
  std::copy_n(values, readings_ * readings_ * tile_rows, out);
}

std::unique_ptr<KernelColumns> SolvedSpace::columns(const Points& centres) const {
  ++requests_;
  for (Index i = 0; i < centres.rows(); ++i) {
    if (centres.index(i) < 0) refuse_point_off_mesh(candidates_);
    kept_[centres.index(i)].last_use = requests_;
  }
  make_room(centres.rows());

  std::vector<SolvedColumn> columns;
  for (Index i = 0; i < centres.rows(); ++i) {
    std::vector<SolvedColumn>& own = kept_.at(centres.index(i)).columns;
    while (std::ssize(own) < readings_) {
      own.push_back(
          std::make_shared<std::vector<double>>(solve_column(centres.index(i), std::ssize(own))));
    }
    columns.insert(columns.end(), own.begin(), own.end());
  }
  return serve_columns(candidates_, readings_, std::move(columns), centres);
}

/// Every rank must forget the same columns, so nothing here depends on the rank.
void SolvedSpace::make_room(Index centres) const {
  const auto bytes = static_cast<double>(8 * candidates_.most_rows() * readings_ * readings_);
  require_memory(fmt::format("keeping the kernel's columns at {} sensors", centres),
                 bytes * static_cast<double>(centres), memory_);
  // Exchange comes back to points that it has dropped.
  most_centres_ = std::max(most_centres_, centres);
  const double room = std::min(static_cast<double>((3 * most_centres_) + 16), memory_ / bytes / 4);
  while (static_cast<double>(kept_.size()) > room) {
    const auto oldest =
        std::ranges::min_element(kept_, {}, [](const auto& row) { return row.second.last_use; });
    if (oldest->second.last_use == requests_) return;
    kept_.erase(oldest);
  }
}

}  // namespace sonde
