#include "select/newton_values.hpp"

#include <algorithm>

namespace sonde {

void NewtonValues::add_panel(Index steps) {
  panels_.push_back(
      {{room(), room() + steps}, std::make_unique<TileArray>(comm_, rows_, steps * readings_)});
}

void NewtonValues::reserve(Index steps) {
  while (room() < steps) add_panel(panel_steps);
}

NewtonValues NewtonValues::subset(std::span<const Index> rows, Index steps, Index room) const {
  NewtonValues part(comm_, std::ssize(rows), readings_);
  part.add_panel(room);
  for (const auto& [own, values] : panels_) {
    for (Index a = 0; a < readings_ && own.begin < steps; ++a) {
      const Index first = a * own.size();
      copy_rows(*values, {first, first + std::min(own.end, steps) - own.begin}, rows,
                *part.panels_.front().values, (a * room) + own.begin);
    }
  }
  return part;
}

void NewtonValues::view(Index tile, Index reading, Index steps,
                        std::vector<TileView>& views) const {
  views.clear();
  for (const auto& [own, values] : panels_) {
    if (own.begin >= steps) break;
    views.push_back(
        {column(values->tile(tile), reading * own.size()), std::min(own.end, steps) - own.begin});
  }
}

double* NewtonValues::column_of(Index tile, Index reading, Index step) {
  auto panel = panels_.rbegin();
  while (panel->steps.begin > step) ++panel;
  return column(panel->values->tile(tile),
                (reading * panel->steps.size()) + step - panel->steps.begin);
}

void copy_rows(const TileSource& from, Range columns, std::span<const Index> rows, TileArray& to,
               Index first) {
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const double* source =
        column(from.tile(rows[i] / tile_rows), columns.begin) + (rows[i] % tile_rows);
    double* target = &to.at(i, first);
    for (Index j = 0; j < columns.size(); ++j) *column(target, j) = *column(source, j);
  }
}

}  // namespace sonde
