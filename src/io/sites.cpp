#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/cells.hpp"
#include "io/design_table.hpp"
#include "io/dictionary_file.hpp"
#include "io/table.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// The columns of those of `axes` that the table has.
std::vector<Index> named_axis_columns(const TextTable& table,
                                      const std::vector<std::string>& axes) {
  std::vector<Index> columns;
  for (const std::string& axis : axes) {
    if (const auto col = table.find_axis(axis)) columns.push_back(*col);
  }
  return columns;
}

/// Reads an n x D matrix value by value, and checks each.
Matrix site_coordinates(Index rows, const Geometry& geometry,
                        const std::function<double(Index, Index)>& value,
                        const std::function<std::string(Index, Index)>& place) {
  Matrix coordinates(rows, std::ssize(geometry.axis_names));
  for (Index row = 0; row < rows; ++row) {
    for (Index axis = 0; axis < coordinates.cols(); ++axis) {
      const double x = coordinates(row, axis) = value(row, axis);
      if (!is_coordinate(geometry, axis, x)) refuse_coordinate(geometry, axis, x, place(row, axis));
    }
  }
  return coordinates;
}

std::vector<Index> site_indices(Index rows, const std::function<double(Index)>& value,
                                const std::function<std::string(Index)>& place) {
  std::vector<Index> indices;
  for (Index row = 0; row < rows; ++row) {
    const double index = value(row);
    if (index < -1 || index >= 0x1p53 || index != std::floor(index)) {
      throw InputError("{}: expected an index, a whole number from 0, found {}", place(row), index);
    }
    indices.push_back(static_cast<Index>(index));
  }
  return indices;
}

SiteList array_sites(const std::filesystem::path& path, const Geometry& geometry) {
  // A list of sites has no gaps, and 9999 is a fair index.
  const auto file = open_arrays(path, std::nan(""));
  const std::vector<std::string> names = coordinate_names(*file);
  const Index axes = std::ssize(geometry.axis_names);
  const auto array = file->open(names.front());
  const std::vector<Index> shape = array->shape();
  const Index rows = shape.empty() ? 0 : shape[0];
  if (names.size() == 1 && axes > 1 && rows > 0 && array->size() == rows) {
    const std::vector<double> values = array->read_all();
    return {.indices = site_indices(
                rows, [&](Index row) { return values[row]; },
                [&](Index row) { return array->place(row); })};
  }
  const CellValues points = table_cells(*file, names).coordinates;
  if (points.width != axes) {
    throw InputError("{}: expected {} coordinates a row ({}), found {}{}", array->origin(), axes,
                     list_words(geometry.axis_names), points.width,
                     rows == axes ? "; it looks transposed" : "");
  }
  std::vector<double> values(rows * axes);
  points.read({0, rows}, values);
  return {.coordinates = site_coordinates(
              rows, geometry, [&](Index row, Index axis) { return values[(row * axes) + axis]; },
              points.place)};
}

/// Empty if the table gives indices alone. Columns count by position only if no name says more.
std::vector<Index> coordinate_columns(const TextTable& table, const Geometry& geometry) {
  const auto& axes = geometry.axis_names;
  std::vector<Index> columns = named_axis_columns(table, axes);
  if (columns.size() == axes.size() || (columns.empty() && table.find_column("index"))) {
    return columns;
  }
  if (columns.empty()) {
    auto plain = named_axis_columns(table, default_axis_names(std::ssize(axes)));
    if (plain.size() == axes.size()) return plain;
    for (Index col = 0; col < table.cols(); ++col) {
      if (!table.holds_labels(col)) columns.push_back(col);
    }
    if (columns.size() == axes.size()) return columns;
  }
  throw InputError("{}: expected the columns {}, or a column index; found {}", table.name(),
                   list_words(axes), list_words(table.header()));
}

SiteList table_sites(const TextTable& table, const Geometry& geometry) {
  SiteList sites;
  if (const std::vector<Index> columns = coordinate_columns(table, geometry); !columns.empty()) {
    sites.coordinates = site_coordinates(
        table.rows(), geometry,
        [&](Index row, Index axis) { return table.number(row, columns[axis]); },
        [&](Index row, Index axis) { return table.place(row, columns[axis]); });
  }
  if (const auto col = table.find_column("index")) {
    sites.indices = site_indices(
        table.rows(), [&](Index row) { return table.number(row, *col); },
        [&](Index row) { return table.place(row, *col); });
  }
  sites.names = table.row_names();
  return sites;
}

SiteList design_sites(const std::filesystem::path& path, const Geometry& geometry) {
  const Results results = read_results(MPI_COMM_SELF, path, [](const std::string& dataset) {
    return dataset == "/design/points" || dataset == "/design/index" || dataset == "/design/id";
  });
  const auto points = design_values<double>(results, "points");
  if (points.empty()) throw InputError("{}: holds no design", path.string());
  const Index axes = std::ssize(geometry.axis_names);
  const Index own_axes = results.datasets.at("/design/points").shape.back();
  if (own_axes != axes) {
    throw InputError("{}: its points have {} coordinates, and those of {} have {}", path.string(),
                     own_axes, geometry.origin, axes);
  }
  return {site_coordinates(
              std::ssize(points) / axes, geometry,
              [&](Index row, Index axis) { return points[(row * axes) + axis]; },
              [&](Index row, Index axis) {
                return fmt::format("{}: /design/points[{}, {}]", path.string(), row, axis);
              }),
          design_values<Index>(results, "index"), design_values<std::string>(results, "id")};
}

SiteList file_sites(const std::filesystem::path& path, const Geometry& geometry) {
  if (is_text_table(path)) {
    const TextTable table(path);
    if (!table.header().empty()) return table_sites(table, geometry);
  } else if (is_results_file(path)) {
    return design_sites(path, geometry);
  }
  return array_sites(path, geometry);
}

}  // namespace

SiteList read_sites(Comm comm, const std::filesystem::path& path, const Geometry& geometry) {
  SiteList sites;
  comm.agree([&] { sites = file_sites(path, geometry); });
  return sites;
}

}  // namespace sonde
