#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "io/cells.hpp"
#include "io/slabs.hpp"
#include "io/value_block.hpp"

namespace sonde {
namespace {

bool shape_ends_with(const std::vector<Index>& shape, const std::vector<Index>& tail) {
  return shape.size() >= tail.size() && std::equal(tail.rbegin(), tail.rend(), shape.rbegin());
}

/// The whole array, with `run` consecutive entries a column.
Matrix read_in_runs(const Array& array, Index run) {
  const Index size = array.size();
  Matrix values(run, size / run);
  array.read({0, size}, values.values());
  return values;
}

Matrix read_at_points(const Array& array, const DesignKeys& design) {
  const Index cells = whole_field_size(design);
  Matrix values(design.points(), array.size() / cells);
  for (Index field = 0; field < values.cols(); ++field) {
    for (Index point = 0; point < values.rows(); ++point) {
      const Index entry = (field * cells) + design.indices[point];
      array.read({entry, entry + 1}, values.col(field).subspan(point, 1));
    }
  }
  return values;
}

/// A grid of the same shape may still run from north to south, or start at another meridian.
void require_same_grid(const ArrayFile& file, const std::string& variable, const Array& array,
                       const DesignKeys& design) {
  constexpr double single_precision_slack = 1e-3;
  std::vector<Index> dimensions(design.shape.size());
  std::iota(dimensions.begin(), dimensions.end(),
            std::ssize(array.shape()) - std::ssize(dimensions));
  const Cells cells = grid_cells(file, variable, dimensions, false);
  if (!cells.located || cells.geometry.axis_names != design.axis_names) return;
  const PointFinder finder(design);
  std::vector<double> place(design.axis_names.size());
  for (Index point = 0; point < design.coordinates.rows(); ++point) {
    cells.coordinates.read({design.indices[point], design.indices[point] + 1}, place);
    if (finder.separation(place, point) <= single_precision_slack) continue;
    throw InputError(
        "{}: lies on another grid than the design: the cell of {} stands at ({:g}) here, and at "
        "({:g}) there",
        array.origin(), design.ids[point], fmt::join(place, ", "),
        fmt::join(design.coordinates.transposed().col(point), ", "));
  }
}

/// (n each) x fields.
Matrix read_array_fields(const ArrayFile& file, const std::string& variable,
                         const std::string& layout, const DesignKeys& design, Index each) {
  const auto opened = file.open(variable);
  const Array& array = *opened;
  const std::vector<Index> shape = array.shape();
  const Index points = design.points();
  const Index run = points * each;
  const Index cells = each == 1 ? whole_field_size(design) : 0;
  const bool on_grid = cells > 0 && shape_ends_with(shape, design.shape);
  const bool point_rows = shape.size() == 2 && shape.front() == run;
  if (layout == "points") {
    if (point_rows) return read_in_runs(array, shape.back()).transposed();
    if (cell_count(shape) == run) return read_in_runs(array, run);
  } else if (on_grid && design.shape.size() > 1) {
    require_same_grid(file, variable, array, design);
    return read_at_points(array, design);
  } else if (shape_ends_with(shape, {run}) || shape_ends_with(shape, {points, each})) {
    return read_in_runs(array, run);
  } else if (cells > 0 && shape_ends_with(shape, {cells})) {
    return read_at_points(array, design);
  }
  throw InputError("{}: expected {} values a field, for the design's {} points, found shape ({}){}",
                   array.origin(), run, points, fmt::join(shape, ", "),
                   point_rows ? "; if a row is a point, give --layout points" : "");
}

ValueBlock whole_block(std::string origin, Matrix readings) {
  std::vector<bool> listed(readings.rows(), true);
  return {
      .origin = std::move(origin), .readings = std::move(readings), .listed = std::move(listed)};
}

/// From one variable for each reading of a site.
Matrix read_interleaved(const ArrayFile& file, const std::vector<std::string>& variables,
                        const std::string& layout, const DesignKeys& design) {
  const Index each = design.readings_each();
  Matrix all;
  for (Index reading = 0; reading < each; ++reading) {
    const Matrix part = read_array_fields(file, variables[reading], layout, design, 1);
    if (reading == 0) all = Matrix(design.points() * each, part.cols());
    if (part.cols() != all.cols()) {
      throw InputError("{}: holds {} fields, and {} holds {}",
                       file.open(variables[reading])->origin(), part.cols(), variables.front(),
                       all.cols());
    }
    for (Index i = 0; i < std::ssize(part.values()); ++i) {
      all.values()[(i * each) + reading] = part.values()[i];
    }
  }
  return all;
}

}  // namespace

Index whole_field_size(const DesignKeys& design) {
  const bool on_dictionary =
      !design.indices.empty() && std::ranges::min(design.indices) >= 0 && !design.shape.empty();
  return on_dictionary ? cell_count(design.shape) : 0;
}

std::vector<ValueBlock> read_value_arrays(const std::filesystem::path& path,
                                          const ValueFiles& files, const DesignKeys& design) {
  const auto file = open_arrays(path, files.missing);
  const std::vector<std::string> present = file->variables();
  const auto is_present = [&](const std::string& name) {
    return std::ranges::find(present, name) != present.end();
  };
  std::vector<std::string> variables = files.variables;
  const bool unchosen =
      variables.empty() || std::ranges::is_permutation(variables, design.readings);
  if (unchosen && std::ranges::all_of(design.readings, is_present)) variables = design.readings;
  if (variables.empty()) variables.emplace_back();

  const Index each = design.readings_each();
  if (each > 1 && std::ssize(variables) == each) {
    return {whole_block(path.string(), read_interleaved(*file, variables, files.layout, design))};
  }
  std::vector<ValueBlock> blocks;
  for (const std::string& variable : variables) {
    ValueBlock block = whole_block(file->open(variable)->origin(),
                                   read_array_fields(*file, variable, files.layout, design, each));
    const Index fields = block.readings.cols();
    const bool labelled = variables.size() > 1 || (fields == 1 && !variable.empty());
    for (Index field = 0; field < fields && labelled; ++field) {
      block.labels.push_back(fields == 1 ? variable : fmt::format("{} {}", variable, field));
    }
    blocks.push_back(std::move(block));
  }
  return blocks;
}

}  // namespace sonde
