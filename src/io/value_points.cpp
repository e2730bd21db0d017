#include <algorithm>
#include <cmath>
#include <map>

#include "io/value_block.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// Coordinates that a spreadsheet has rounded still agree to this share of the design's extent.
constexpr double coordinate_tolerance = 1e-2;

bool names_points(const TextTable& table, Index col) {
  return !table.header().empty() && is_any_word(table.header()[col], {"name", "station", "site"});
}

}  // namespace

PointFinder::PointFinder(const DesignKeys& design) : design_(&design) {
  for (Index point = 0; point < design.points(); ++point) ids_.emplace(design.ids[point], point);
  for (Index axis = 0; axis < design.coordinates.cols(); ++axis) {
    const auto [low, high] = std::ranges::minmax(design.coordinates.col(axis));
    extents_.push_back(high > low ? high - low : std::max(std::abs(high), 1.0));
  }
}

std::optional<Index> PointFinder::by_id(std::string_view id) const {
  auto entry = ids_.find(id);
  if (entry == ids_.end() && id.starts_with('\'')) entry = ids_.find(id.substr(1));
  return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<Index> PointFinder::by_heading(std::string_view heading) const {
  const Index each = design_->readings_each();
  if (const auto point = by_id(heading); point && each == 1) return point;
  for (Index reading = 0; reading < std::ssize(design_->readings); ++reading) {
    const std::string& name = design_->readings[reading];
    if (heading.size() <= name.size() + 1 || !heading.ends_with(name)) continue;
    if (const auto point = by_id(heading.substr(0, heading.size() - name.size() - 1))) {
      return (*point * each) + reading;
    }
  }
  return std::nullopt;
}

std::string PointFinder::describe(Index reading_row) const {
  const Index each = design_->readings_each();
  const std::string& id = design_->ids[reading_row / each];
  return each == 1 ? id : id + ":" + design_->readings[reading_row % each];
}

std::optional<Index> PointFinder::id_column(const TextTable& table) const {
  if (const auto named = table.find_column("id")) return named;
  for (Index col = 0; col < table.cols(); ++col) {
    if (!table.holds_text(col) && !names_points(table, col)) continue;
    for (Index row = 0; row < table.rows(); ++row) {
      if (by_id(table.text(row, col))) return col;
    }
  }
  return std::nullopt;
}

std::vector<Index> PointFinder::coordinate_columns(const TextTable& table) const {
  std::vector<Index> columns;
  if (std::ssize(design_->axis_names) != design_->coordinates.cols()) return columns;
  for (const std::string& name : design_->axis_names) {
    const auto col = table.find_axis(name);
    if (!col) return {};
    columns.push_back(*col);
  }
  return columns;
}

bool PointFinder::identifies_rows(const TextTable& table) const {
  return id_column(table) || table.find_column("index") || !coordinate_columns(table).empty();
}

std::vector<bool> PointFinder::key_columns(const TextTable& table) const {
  std::vector<bool> keys(table.cols());
  std::vector<std::string> names = design_->columns;
  names.emplace_back("index");
  for (const std::string& name : names) {
    if (const auto col = table.find_column(name)) keys[*col] = true;
  }
  for (const std::string& name : design_->axis_names) {
    if (const auto col = table.find_axis(name)) keys[*col] = true;
  }
  if (const auto col = id_column(table)) keys[*col] = true;
  // pandas and R number the rows in a first column that has no name.
  for (Index col = 0; col < std::ssize(table.header()); ++col) {
    if (!table.header()[col].empty() && !table.header()[col].starts_with("Unnamed: ")) break;
    keys[col] = true;
  }
  return keys;
}

std::vector<Index> PointFinder::rows_by_index(const TextTable& table, Index col) const {
  std::multimap<double, Index> unused;  // A sampler may draw a candidate more than once.
  for (Index point = 0; point < std::ssize(design_->indices); ++point) {
    if (design_->indices[point] >= 0) unused.emplace(design_->indices[point], point);
  }
  std::vector<Index> points;
  for (Index row = 0; row < table.rows(); ++row) {
    const double index = table.number(row, col);
    const auto entry = unused.lower_bound(index);
    if (entry == unused.end() || entry->first != index) {
      const bool known = index >= 0 && std::ranges::count(design_->indices, index) > 0;
      throw InputError("{}: {} index {}", table.place(row),
                       known ? "an earlier row already has" : "no point of the design has",
                       table.text(row, col));
    }
    points.push_back(entry->second);
    unused.erase(entry);
  }
  return points;
}

void PointFinder::check_index(const TextTable& table, Index row, Index col, Index point) const {
  const double index = table.number(row, col);
  if (design_->indices.empty() || std::isnan(index)) return;
  const Index expected = std::max(design_->indices[point], Index{-1});
  if (index != static_cast<double>(expected)) {
    throw InputError(
        "{}: {} has index {} here and {} in the design; is this another design's table?",
        table.place(row), design_->ids[point], table.text(row, col), expected);
  }
}

double PointFinder::separation(std::span<const double> place, Index point) const {
  double most = 0;
  for (Index axis = 0; axis < std::ssize(place); ++axis) {
    double difference = place[axis] - design_->coordinates(point, axis);
    if (design_->geographic && axis == 0) difference = std::remainder(difference, 360);
    most = std::max(most, std::abs(difference) / extents_[axis]);
  }
  return most;
}

Index PointFinder::nearest(std::span<const double> place) const {
  Index best = 0;
  double least = separation(place, 0);
  for (Index point = 1; point < design_->points() && least > 0; ++point) {
    if (const double distance = separation(place, point); distance < least) {
      best = point;
      least = distance;
    }
  }
  return best;
}

/// Checks the rows whose point is known, and finds the points of the others, which are -1.
void PointFinder::match_coordinates(const TextTable& table, std::vector<Index>& points) const {
  const std::vector<Index> columns = coordinate_columns(table);
  std::vector<double> place(columns.size());
  for (Index row = 0; row < table.rows() && !columns.empty(); ++row) {
    std::ranges::transform(columns, place.begin(),
                           [&](Index col) { return table.number(row, col); });
    const bool blank = std::ranges::any_of(place, [](double x) { return std::isnan(x); });
    const auto near = [&](Index point) { return separation(place, point) <= coordinate_tolerance; };
    if (points[row] < 0) {
      points[row] = nearest(place);
      if (blank || !near(points[row])) {
        throw InputError("{}: no point of the design stands at these coordinates",
                         table.place(row));
      }
    } else if (!blank && !near(points[row]) && nearest(place) != points[row]) {
      // A sensor that snapped to a cell may be off, but not nearer to another.
      throw InputError("{}: {} stands elsewhere in the design; is this another design's table?",
                       table.place(row), design_->ids[points[row]]);
    }
  }
}

std::vector<Index> PointFinder::of_rows(const TextTable& table) const {
  const auto ids = id_column(table);
  const auto indices = table.find_column("index");
  std::vector<Index> points(table.rows(), -1);
  if (ids) {
    for (Index row = 0; row < table.rows(); ++row) {
      const std::string id(table.text(row, *ids));
      const auto point = by_id(id);
      if (!point) {
        throw InputError("{}: no point of the design has the id '{}'; its ids run from {} to {}",
                         table.place(row), id, design_->ids.front(), design_->ids.back());
      }
      if (indices) check_index(table, row, *indices, *point);
      points[row] = *point;
    }
  } else if (indices) {
    points = rows_by_index(table, *indices);
  }
  match_coordinates(table, points);
  return points;
}

}  // namespace sonde
