#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sonde/parallel/error.hpp>
#include <sonde/parallel/limits.hpp>

#include "io/cells.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

using NameList = std::vector<std::string>;

/// The longitude and the latitude among `names`, or nothing unless there are both.
NameList lon_lat_among(const NameList& names) {
  const auto lon = std::ranges::find_if(names, names_longitude);
  const auto lat = std::ranges::find_if(names, names_latitude);
  return lon != names.end() && lat != names.end() ? NameList{*lon, *lat} : NameList();
}

/// x, y, z, t or x1, x2, ... as far as they go, if there are at least two.
NameList customary_axes_among(const NameList& names) {
  NameList axes;
  const auto take = [&](const std::string& wanted) {
    const auto at = std::ranges::find_if(
        names, [&](const std::string& name) { return same_word(without_unit(name), wanted); });
    if (at != names.end()) axes.push_back(*at);
    return at != names.end();
  };
  for (const char* name : {"x", "y", "z", "t"}) take(name);
  if (axes.size() > 1) return axes;
  axes.clear();
  take("x0");
  for (Index number = 1; take(fmt::format("x{}", number)); ++number) {
  }
  return axes.size() > 1 ? axes : NameList();
}

/// An N x D array, or N values on one axis.
Cells matrix_cells(const std::shared_ptr<const Array>& array) {
  const std::vector<Index> shape = array->shape();
  if (shape.empty() || shape.size() > 2 || array->size() == 0) {
    throw InputError("{}: expected points, N x D with one row each, found the shape ({})",
                     array->origin(), fmt::join(shape, ", "));
  }
  const Index width = shape.size() == 2 ? shape[1] : 1;
  if (width > limits::axes) {
    throw InputError(
        "{0}: has {1} rows of {2} coordinates, and the limit is {3} axes; if it is transposed, "
        "save "
        "it as {2} x {1}",
        array->origin(), shape[0], width, limits::axes);
  }
  Cells cells;
  cells.geometry = {.axis_names = default_axis_names(width),
                    .shape = {shape[0]},
                    .dimension_names = {array->dimension_names()[0]},
                    .origin = array->origin()};
  cells.coordinates = {width,
                       [=](Range rows, std::span<double> out) {
                         array->read({rows.begin * width, rows.end * width}, out);
                       },
                       [=](Index row, Index col) { return array->place((row * width) + col); }};
  return cells;
}

Cells column_cells(const ArrayFile& file, const NameList& names) {
  if (std::ssize(names) > limits::axes) {
    throw InputError("{}: is one of {} coordinates, and the limit is {} axes; is it transposed?",
                     file.open(names[0])->origin(), names.size(), limits::axes);
  }
  Cells cells = matrix_cells(file.open(names[0]));
  Geometry& geometry = cells.geometry;
  geometry.axis_names.clear();
  std::vector<CellValues> axes;
  for (const std::string& name : names) {
    const auto array = file.open(name);
    if (array->shape() != geometry.shape || array->dimension_names() != geometry.dimension_names) {
      throw InputError(
          "{}: does not list the same {} points as {}; for the cells of a grid, name a gridded "
          "variable with `grid`",
          array->origin(), geometry.shape[0], names[0]);
    }
    axes.push_back(cell_values(array, geometry));
    const std::string_view title = std::string_view(name).substr(name.rfind('/') + 1);
    geometry.axis_names.push_back(axis_name(file.columns().empty() ? title : name));
  }
  cells.coordinates = side_by_side(std::move(axes));
  geometry.origin.resize(geometry.origin.rfind(": "));
  return cells;
}

}  // namespace

bool is_gridded(const ArrayFile& file, const std::string& variable) {
  const auto array = file.open(variable);
  const Index rank = std::ssize(array->shape());
  if (rank < 2 || array->size() == 0 || array->dimension_names().back().empty()) return false;
  return rank > 2 || grid_cells(file, variable, {0, 1}, false).geometry.geographic;
}

NameList coordinate_names(const ArrayFile& file, const NameList& ignored) {
  NameList names = file.columns();
  const bool has_header = !names.empty();
  if (!has_header) names = file.variables();
  if (NameList axes = lon_lat_among(names); !axes.empty()) return axes;
  if (NameList axes = customary_axes_among(names); !axes.empty()) return axes;
  if (!has_header) return {""};
  std::erase_if(names, [&](const std::string& name) {
    return names_identity(name) || is_any_word(name, {"date", "weight", "weights", "cost"}) ||
           find_word(ignored, name).has_value();
  });
  const auto lone = std::ranges::find_if(
      names, [](const std::string& name) { return names_longitude(name) || names_latitude(name); });
  if (lone != names.end() && names.size() > 1) {
    throw InputError("{}: needs both a longitude and a latitude column of numbers; found {}",
                     file.open("")->origin(), list_words(names));
  }
  return names.empty() ? NameList{""} : names;
}

Cells table_cells(const ArrayFile& file, NameList names, std::optional<bool> geographic) {
  if (names.empty()) names = coordinate_names(file);
  const bool lon_lat = names.size() == 2 && !lon_lat_among(names).empty();
  if (lon_lat) names = lon_lat_among(names);
  const bool matrix = names.size() == 1 && (names[0].empty() || file.columns().empty());
  if (matrix && is_gridded(file, names[0])) {
    throw InputError("{}: is a field on a grid, not a table of points; name it with `grid`",
                     file.open(names[0])->origin());
  }
  Cells cells = matrix ? matrix_cells(file.open(names[0])) : column_cells(file, names);
  Geometry& geometry = cells.geometry;
  if (geometry.dimension_names[0].empty()) geometry.dimension_names[0] = "candidate";
  if (lon_lat) geometry.axis_names = {"lon", "lat"};
  declare_geographic(geometry, geographic.value_or(lon_lat));
  return cells;
}

void declare_geographic(Geometry& geometry, bool geographic) {
  geometry.geographic = geographic;
  if (!geographic) return;
  if (geometry.axis_names.size() != 2) {
    throw InputError("{}: geographic points have two coordinates, (lon, lat), and these have {}",
                     geometry.origin, geometry.axis_names.size());
  }
  geometry.axis_names = {"lon", "lat"};
}

}  // namespace sonde
