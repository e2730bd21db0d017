#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <sonde/parallel/error.hpp>

#include "io/cells.hpp"
#include "io/slabs.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

constexpr double degrees_per_radian = 180 / std::numbers::pi;

/// A variable that describes the cells of another.
struct Companion {
  std::string name;
  std::shared_ptr<const Array> array;

  [[nodiscard]] std::string text(const char* attribute) const {
    return array->text_attribute(attribute).value_or("");
  }
};

/// The variable of that name in the same group as `variable`, or in one above.
std::optional<Companion> find_companion(const ArrayFile& file, const std::string& variable,
                                        const std::string& name) {
  if (name.empty()) return std::nullopt;
  for (std::filesystem::path group = variable;;) {
    group = group.parent_path().relative_path();
    if (const auto found = file.find((group / name).string())) {
      return Companion{name, file.open(*found)};
    }
    if (group.empty()) return std::nullopt;
  }
}

std::string full_name(const ArrayFile& file, const std::string& variable) {
  const std::vector<std::string> names = file.data_variables();
  return variable.empty() && !names.empty() ? names.front() : variable;
}

/// The lengths of the intervals that the midpoints cut out, after `map`.
template <class Map>
std::vector<double> interval_lengths(const std::vector<double>& nodes, Map map) {
  if (nodes.size() == 1) return {1.0};
  const auto step = [&](std::size_t i) { return std::remainder(nodes[i + 1] - nodes[i], 360); };
  std::vector<double> lengths(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const double before = nodes[i] - (step(i > 0 ? i - 1 : 0) / 2);
    const double after = nodes[i] + (step(std::min(i, nodes.size() - 2)) / 2);
    lengths[i] = std::abs(map(after) - map(before));
  }
  return lengths;
}

/// `value(i)` for the cells whose position on that dimension is i.
CellValues along_dimension(const Geometry& geometry, Index dimension,
                           std::function<double(Index)> value) {
  const Index length = geometry.shape[dimension];
  const Index repeats = cell_count(std::span(geometry.shape).subspan(dimension + 1));
  const auto read = [=, value = std::move(value)](Range cells, std::span<double> out) {
    Index position = cells.begin / repeats % length;
    for (Index cell = cells.begin, run = repeats - (cell % repeats); cell < cells.end;
         cell += std::exchange(run, repeats)) {
      std::fill_n(&out[cell - cells.begin], std::min(run, cells.end - cell), value(position));
      if (++position == length) position = 0;
    }
  };
  return {1, read, [origin = geometry.origin](Index /*cell*/, Index /*col*/) { return origin; }};
}

class GridReader {
 public:
  GridReader(const ArrayFile& file, const std::string& variable,
             const std::vector<Index>& dimensions)
      : file_(&file), array_(file.open(variable)), variable_(full_name(file, variable)) {
    geometry_.origin = array_->origin();
    for (const Index dimension : dimensions) add_dimension(dimension, dimensions.size() == 1);
    for (const std::string& name : split_words(attribute("coordinates"))) add_companion(name);
    if (!find_lon_lat()) search_file();
  }

  Cells cells(bool whole_coordinates) {
    Cells cells;
    std::vector<CellValues> axes;
    std::vector<bool> spanned(geometry_.shape.size());
    if (const auto pair = find_lon_lat()) {
      geometry_.axis_names = {"lon", "lat"};
      for (const Companion& angle : *pair) {
        axes.push_back(in_degrees(angle));
        for (const Index dimension : dimensions_of(angle)) spanned[dimension] = true;
      }
      cells.area = areas((*pair)[0], (*pair)[1]);
    }
    cells.located = !axes.empty();
    for (const Index dimension : axis_order()) {
      if (spanned[dimension] || (geometry_.shape[dimension] == 1 && array_->size() > 1)) continue;
      cells.located = add_axes(dimension, axes) || cells.located;
    }
    if (axes.empty()) add_axes(0, axes);
    geometry_.geographic = geometry_.axis_names == std::vector<std::string>{"lon", "lat"};
    if (std::ranges::count(geometry_.axis_names, "") > 0) {
      geometry_.axis_names = default_axis_names(std::ssize(axes));
    }
    for (const Companion& companion : companions_) add_label(companion, whole_coordinates);
    cells.coordinates = side_by_side(std::move(axes));
    cells.geometry = geometry_;
    return cells;
  }

 private:
  [[nodiscard]] std::string attribute(const char* name) const {
    return array_->text_attribute(name).value_or("");
  }

  void add_dimension(Index dimension, bool alone) {
    const std::string name = array_->dimension_names().at(dimension);
    const std::string fallback = alone ? "cell" : fmt::format("dim_{}", geometry_.shape.size());
    geometry_.shape.push_back(array_->shape().at(dimension));
    geometry_.dimension_names.push_back(name.empty() ? fallback : name);
    named_.push_back(!name.empty());
    const auto own = find_companion(*file_, variable_, name);
    if (own && own->array->shape() == std::vector{geometry_.shape.back()}) {
      companions_.push_back(*own);
    }
  }

  void add_companion(const std::string& name) {
    if (std::ranges::count(companions_, name, &Companion::name) > 0) return;
    const auto found = find_companion(*file_, variable_, name);
    if (found && found->array->size() > 1 && fits_cells(*found->array, geometry_)) {
      companions_.push_back(*found);
    }
  }

  /// Files without CF's links: any longitude and latitude that fit, or x, y and z.
  void search_file() {
    for (const std::string& path : file_->variables()) {
      const std::string name = path.substr(path.rfind('/') + 1);
      if (name.empty() || same_word(path, variable_)) continue;
      const Companion other{name, file_->open(path)};
      if (direction(other) || is_any_word(name, {"x", "y", "z"})) add_companion(name);
    }
    // With no names to go by, one-dimensional coordinates of one length could lie either way.
    std::erase_if(companions_, [&](const Companion& companion) {
      const auto shape = companion.array->shape();
      return shape.size() == 1 && companion.array->dimension_names()[0].empty() &&
             std::ranges::count(geometry_.shape, shape[0]) > 1;
    });
  }

  /// 0 for a longitude, 1 for a latitude.
  static std::optional<int> direction(const Companion& companion) {
    const std::string units = companion.text("units");
    const std::string standard = companion.text("standard_name");
    if (is_any_word(units, {"degrees_east", "degree_east", "degrees_e", "degree_e", "degreese"}) ||
        standard == "longitude" || names_longitude(companion.name)) {
      return 0;
    }
    if (is_any_word(units,
                    {"degrees_north", "degree_north", "degrees_n", "degree_n", "degreesn"}) ||
        standard == "latitude" || names_latitude(companion.name)) {
      return 1;
    }
    return std::nullopt;
  }

  /// A pair with a value for each cell says more than the dimensions' own coordinates.
  [[nodiscard]] std::optional<std::array<Companion, 2>> find_lon_lat() const {
    std::array<Companion, 2> pair;
    for (const Companion& companion : companions_) {
      const auto which = direction(companion);
      if (which && (!pair[*which].array || companion.array->size() > pair[*which].array->size())) {
        pair[*which] = companion;
      }
    }
    return pair[0].array && pair[1].array ? std::optional(pair) : std::nullopt;
  }

  /// The geometry's dimensions that the companion runs along.
  [[nodiscard]] std::vector<Index> dimensions_of(const Companion& companion) const {
    const auto shape = companion.array->shape();
    const auto names = companion.array->dimension_names();
    std::vector<Index> found;
    for (Index i = 0; i < std::ssize(geometry_.shape); ++i) {
      const bool along = named_[i] ? std::ranges::count(names, geometry_.dimension_names[i]) > 0
                                   : std::ranges::count(shape, geometry_.shape[i]) > 0;
      if (along) found.push_back(i);
    }
    return found;
  }

  [[nodiscard]] CellValues in_degrees(const Companion& angle) const {
    CellValues values = cell_values(angle.array, geometry_);
    if (!angle.text("units").starts_with("radian")) return values;
    values.read = [raw = values.read](Range cells, std::span<double> out) {
      raw(cells, out);
      for (double& value : out.first(cells.size())) value *= degrees_per_radian;
    };
    return values;
  }

  /// As stored, but x before y before z.
  [[nodiscard]] std::vector<Index> axis_order() const {
    const auto& names = geometry_.dimension_names;
    std::vector<Index> order(names.size());
    std::iota(order.begin(), order.end(), 0);
    if (std::ranges::all_of(names,
                            [](const auto& name) { return is_any_word(name, {"x", "y", "z"}); })) {
      std::ranges::sort(order, {}, [&](Index i) { return std::tolower(names[i].front()); });
    }
    return order;
  }

  /// The dimension's own coordinate, or a mesh's x, y and z, or else the position along it.
  /// Returns whether the file gave any.
  bool add_axes(Index dimension, std::vector<CellValues>& axes) {
    const std::string& name = geometry_.dimension_names[dimension];
    const std::size_t before = axes.size();
    for (const std::string& wanted : std::vector<std::string>{"x", "y", "z", name}) {
      const auto found = std::ranges::find_if(companions_, [&](const Companion& companion) {
        return same_word(companion.name, wanted) &&
               std::ranges::count(dimensions_of(companion), dimension) > 0;
      });
      if (found == companions_.end()) continue;
      if (std::ranges::count(geometry_.axis_names, found->name) > 0) {
        if (found->array->shape().size() > 1) return true;
        continue;
      }
      if (wanted == name && axes.size() > before) break;
      axes.push_back(cell_values(found->array, geometry_));
      geometry_.axis_names.push_back(found->name);
    }
    if (axes.size() > before) return true;
    axes.push_back(
        along_dimension(geometry_, dimension, [](Index i) { return static_cast<double>(i); }));
    geometry_.axis_names.push_back(named_[dimension] ? name : "");
    return false;
  }

  [[nodiscard]] CellValues areas(const Companion& lon, const Companion& lat) const {
    const std::vector<Index> lon_along = dimensions_of(lon);
    const std::vector<Index> lat_along = dimensions_of(lat);
    if (lon_along.size() != 1 || lat_along.size() != 1 || lon_along == lat_along) {
      return stated_areas();
    }
    const auto factor = [&](const Companion& angle, Index dimension, auto map) {
      std::vector<double> nodes = angle.array->read_all();
      if (angle.text("units").starts_with("radian")) {
        for (double& node : nodes) node *= degrees_per_radian;
      }
      return along_dimension(geometry_, dimension,
                             [sizes = interval_lengths(nodes, map)](Index i) { return sizes[i]; });
    };
    const CellValues width = factor(lon, lon_along[0], [](double x) { return x; });
    const CellValues height = factor(lat, lat_along[0], [](double y) {
      return std::sin(std::clamp(y, -90.0, 90.0) / degrees_per_radian);
    });
    const auto read = [=, heights = std::vector<double>()](Range cells,
                                                           std::span<double> out) mutable {
      heights.resize(cells.size());
      width.read(cells, out);
      height.read(cells, heights);
      for (Index i = 0; i < cells.size(); ++i) out[i] *= heights[i];
    };
    return {1, read, width.place};
  }

  /// From `cell_measures`, or from a coordinate that is named like an area.
  [[nodiscard]] CellValues stated_areas() const {
    const std::vector<std::string> measures = split_words(attribute("cell_measures"));
    const auto key = std::ranges::find(measures, "area:");
    const auto stated =
        measures.end() - key > 1 ? find_companion(*file_, variable_, *(key + 1)) : std::nullopt;
    if (stated && fits_cells(*stated->array, geometry_)) {
      return cell_values(stated->array, geometry_);
    }
    for (const Companion& companion : companions_) {
      if (is_any_word(companion.name, {"area", "tarea", "cell_area", "areacello", "areacella"})) {
        return cell_values(companion.array, geometry_);
      }
    }
    return {};
  }

  void add_label(const Companion& companion, bool whole_coordinates) {
    GridCoordinate label{companion.name, {}, {}, {}};
    Geometry own{.origin = geometry_.origin};
    for (const Index dimension : dimensions_of(companion)) {
      own.shape.push_back(geometry_.shape[dimension]);
      own.dimension_names.push_back(geometry_.dimension_names[dimension]);
    }
    label.dimensions = own.dimension_names;
    if (whole_coordinates || cell_count(own.shape) < cell_count(geometry_.shape)) {
      label.values.resize(cell_count(own.shape));
      cell_values(companion.array, own).read({0, std::ssize(label.values)}, label.values);
    }
    for (const char* name : {"units", "standard_name", "long_name", "axis", "positive"}) {
      if (const auto text = companion.array->text_attribute(name)) label.attributes[name] = *text;
    }
    geometry_.grid_coordinates.push_back(std::move(label));
  }

  const ArrayFile* file_;
  std::shared_ptr<const Array> array_;
  std::string variable_;
  Geometry geometry_;
  /// Whether the file names each of the geometry's dimensions.
  std::vector<bool> named_;
  std::vector<Companion> companions_;
};

}  // namespace

Cells grid_cells(const ArrayFile& file, const std::string& variable,
                 const std::vector<Index>& dimensions, bool whole_coordinates) {
  if (const auto array = file.open(variable); dimensions.empty() || array->size() == 0) {
    throw InputError("{}: has no cells", array->origin());
  }
  return GridReader(file, variable, dimensions).cells(whole_coordinates);
}

bool is_time_dimension(const ArrayFile& file, const std::string& variable, Index dimension) {
  const std::string name = file.open(variable)->dimension_names().at(dimension);
  if (names_time(name) || same_word(name, "t")) return true;
  const auto own = find_companion(file, full_name(file, variable), name);
  return own && (same_word(own->text("axis"), "T") || own->text("standard_name") == "time" ||
                 own->text("units").find(" since ") != std::string::npos);
}

}  // namespace sonde
