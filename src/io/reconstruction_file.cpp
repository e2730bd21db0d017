#include "io/reconstruction_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>

#include "io/attribute.hpp"
#include "io/cells.hpp"
#include "io/slabs.hpp"
#include "io/stack.hpp"

namespace sonde {
namespace {

constexpr const char* snapshots_group = "/snapshots";

std::string in_snapshots(const std::string& name) { return "/snapshots/" + name; }

class ReconstructionReader {
 public:
  ReconstructionReader(Comm comm, std::filesystem::path path, const Results& design)
      : comm_(comm), path_(std::move(path)), design_(&design) {
    small_ = read_results(comm, path_, [](const std::string& name) {
      return name.starts_with("/snapshots/labels/") || name.starts_with("/snapshots/variable/") ||
             name.starts_with("/snapshots/analogues/");
    });
    // HDF5 refuses to open a file twice at once with different settings.
    comm.agree([&] {
      if (comm.is_root())
        grid_ = read_results({}, path_, [&](const auto& at) {
          return std::ranges::any_of(coordinate_names(),
                                     [&](const auto& name) { return at == in_snapshots(name); });
        });
      file_ = open_arrays(path_, std::nan(""));
    });
  }

  SavedReconstruction read(double memory) {
    std::vector<SnapshotVariable> variables;
    for (const std::string& name : values<std::string>(small_, "/snapshots/variable/name")) {
      variables.push_back({name});
    }
    const auto path_of = [&](const std::string& name, Index v) {
      return variable_path(snapshots_group, name, variables, v);
    };
    const Dictionary cells = read_cells(path_of("mean", 0));
    const auto& sensors = values<Index>(*design_, "/design/index");
    const auto& noise = values<double>(small_, "/snapshots/variable/noise");
    const auto observed = number<Index>("observed");
    const auto analogues = read_analogues(std::ssize(sensors), observed);
    const Index width = (std::ssize(sensors) * observed) + number<Index>("dimension") + 2 +
                        (analogues ? analogues->loads.rows() : 0);
    require_memory("the design's fields",
                   8.0 * static_cast<double>(cells.most_rows() * width * std::ssize(variables)),
                   memory);

    std::vector<Reconstruction::Part> parts;
    std::vector<ErrorScale> scales;
    for (Index v = 0; v < std::ssize(variables); ++v) {
      parts.push_back({block(path_of("mean", v), 0, cells), block(path_of("variance", v), 0, cells),
                       block(path_of("kernel", v), 1, cells), block(path_of("basis", v), 1, cells),
                       analogues ? block(path_of("patterns", v), 1, cells) : nullptr});
      const auto of_variable = [&](const std::string& name) {
        return values<double>(small_, "/snapshots/variable/" + name).at(v);
      };
      scales.push_back(
          {of_variable("nugget"), of_variable("mean_variance"), of_variable("std_factor")});
      const auto mean = file_->open(path_of("mean", v).substr(1));
      for (const char* name : {"units", "long_name", "standard_name"}) {
        if (const auto text = mean->text_attribute(name)) variables[v].attributes[name] = *text;
      }
    }
    Reconstruction reconstruction(
        cells, parts, sensors, {noise.begin(), noise.begin() + observed},
        {number<double>("kernel_rounding"), number<double>("basis_rounding"),
         number<double>("basis_defect")});
    reconstruction.set_analogues(analogues);
    return {reconstruction, variables, scales, number<double>("misfit_limit")};
  }

 private:
  [[noreturn]] void lacks(const std::string& what) const {
    throw InputError("{}: not a whole design from snapshots: it lacks {}", path_.string(), what);
  }
  template <class T>
  [[nodiscard]] const std::vector<T>& values(const Results& results,
                                             const std::string& name) const {
    const auto entry = results.datasets.find(name);
    const auto* held = entry == results.datasets.end()
                           ? nullptr
                           : std::get_if<std::vector<T>>(&entry->second.values);
    if (held == nullptr || held->empty()) lacks(name);
    return *held;
  }
  template <class T>
  [[nodiscard]] T number(const std::string& name) const {
    const auto value = find_attribute<T>(*design_, snapshots_group, name);
    if (!value) lacks("the attribute " + name);
    return *value;
  }

  [[nodiscard]] std::shared_ptr<const Analogues> read_analogues(Index sensors,
                                                                Index observed) const {
    if (text_attribute(*design_, snapshots_group, "first_guess") == "mean") return nullptr;
    const auto& readings = values<double>(small_, "/snapshots/analogues/readings");
    const Index count = std::ssize(readings) / (sensors * observed);
    if (count == 0) lacks("the analogues' readings");
    const auto by_snapshot = [count](const std::vector<double>& stored) {
      Matrix matrix(std::ssize(stored) / count, count);
      std::copy_n(stored.begin(), matrix.values().size(), matrix.data());
      return matrix;
    };
    return std::make_shared<Analogues>(
        Analogues{by_snapshot(readings),
                  by_snapshot(values<double>(small_, "/snapshots/analogues/loads")),
                  values<double>(small_, "/snapshots/analogues/spread"),
                  {number<double>("likeness_length"), number<double>("likeness_ridge")}});
  }

  [[nodiscard]] Columns block(const std::string& name, Index axes, const Candidates& local) const {
    Columns loaded;
    comm_.agree([&] { loaded = load_whole_fields(file_->open(name.substr(1)), {0, axes}, local); });
    return loaded;
  }

  [[nodiscard]] std::span<const std::string> coordinate_names() const {
    const std::string path = "/snapshots/labels/coordinate_name";
    if (!small_.datasets.contains(path)) return {};
    return values<std::string>(small_, path);
  }

  [[nodiscard]] Geometry read_geometry(const Array& mean) const {
    Geometry geometry{.axis_names = values<std::string>(small_, "/snapshots/labels/axis_name"),
                      .geographic = number<bool>("geographic"),
                      .shape = mean.shape(),
                      .dimension_names = mean.dimension_names(),
                      .origin = path_.string()};
    for (const std::string& name : coordinate_names()) {
      const auto array = file_->open(in_snapshots(name).substr(1));
      GridCoordinate& coordinate =
          geometry.grid_coordinates.emplace_back(name, array->dimension_names());
      // Results take their values from rank 0.
      if (!comm_.is_root()) continue;
      coordinate.values = values<double>(grid_, in_snapshots(name));
      for (const auto& [key, attribute] : grid_.datasets.at(in_snapshots(name)).attributes) {
        if (const auto* text = std::get_if<std::string>(&attribute))
          coordinate.attributes[key] = *text;
      }
    }
    return geometry;
  }

  /// The cells at which the mean has a value.
  [[nodiscard]] Dictionary read_cells(const std::string& mean_path) const {
    Geometry geometry;
    std::vector<Index> indices;
    comm_.agree([&] {
      const auto mean = file_->open(mean_path.substr(1));
      geometry = read_geometry(*mean);
      const Range share = comm_.share(mean->size());
      std::vector<double> means(share.size());
      if (!means.empty()) mean->read(share, means);
      for (Index i = 0; i < share.size(); ++i) {
        if (!std::isnan(means[i])) indices.push_back(share.begin + i);
      }
    });
    Candidates local(rebalanced(comm_, std::move(indices)));
    local.attach(Block::coordinates, block(in_snapshots("points"), 1, local));
    return {comm_, std::move(local), std::move(geometry)};
  }

  Comm comm_;
  std::filesystem::path path_;
  const Results* design_;
  Results small_;
  Results grid_;
  std::unique_ptr<ArrayFile> file_;
};

void record_geometry_labels(Results& results, const Dictionary& cells) {
  const Geometry& geometry = cells.geometry();
  results.fields[in_snapshots("points")] =
      block_fields(cells, "axis", cells.source(Block::coordinates));
  results.put("/snapshots/labels/axis_name", "axis_name", geometry.axis_names);
  std::vector<std::string> names;
  names.reserve(geometry.grid_coordinates.size());
  for (const GridCoordinate& coordinate : geometry.grid_coordinates)
    names.push_back(coordinate.name);
  if (!names.empty()) results.put("/snapshots/labels/coordinate_name", "coordinate_name", names);
  results.groups[snapshots_group]["geographic"] = geometry.geographic;
}

void record_analogues(Results& results, const Analogues* analogues) {
  Attributes& group = results.groups[snapshots_group];
  group["first_guess"] = std::string(analogues != nullptr ? "analogues" : "mean");
  if (analogues == nullptr) return;
  group["likeness_length"] = analogues->likeness.length;
  group["likeness_ridge"] = analogues->likeness.ridge;
  results.put("/snapshots/analogues/readings", "sample", "reading",
              analogues->readings.transposed());
  results.put("/snapshots/analogues/loads", "sample", "pattern", analogues->loads.transposed());
  results.put("/snapshots/analogues/spread", "observed", analogues->spreads);
}

}  // namespace

std::string variable_path(const std::string& group, const std::string& name,
                          std::span<const SnapshotVariable> variables, Index variable) {
  if (variables.size() == 1) return group + "/" + name;
  return group + "/" + variables[variable].name + (name == "field" ? "" : "_" + name);
}

Attributes variable_attributes(const SnapshotVariable& variable, const std::string& meaning) {
  Attributes attributes(variable.attributes.begin(), variable.attributes.end());
  if (meaning.empty()) return attributes;
  attributes.erase("standard_name");
  attributes["long_name"] = meaning + " of " + variable.name;
  return attributes;
}

FieldSet block_fields(const Dictionary& cells, const std::string& axis, Columns block,
                      Attributes attributes) {
  const Index count = block->width();
  return {cells, axis, count,
          [block = std::move(block)](const Tile& tile, Range fields, double* out) {
            std::copy_n(column(block->tile(tile.number()), fields.begin), fields.size() * tile_rows,
                        out);
          },
          std::move(attributes)};
}

void require_distinct_names(const Snapshots& data) {
  const Geometry& geometry = data.cells.geometry();
  std::set<std::string> taken{"analogues",    "pattern", "patterns",  "axis",           "basis",
                              "coefficients", "column",  "error_map", "field",          "kernel",
                              "label",        "labels",  "mean",      "misfit",         "mode",
                              "mu",           "outside", "points",    "reconstruction", "sample",
                              "std",          "truth",   "variable",  "variance"};
  std::set<std::string> of_grid(geometry.dimension_names.begin(), geometry.dimension_names.end());
  for (const GridCoordinate& coordinate : geometry.grid_coordinates)
    of_grid.insert(coordinate.name);
  std::vector<std::string> names(of_grid.begin(), of_grid.end());
  for (Index v = 0; v < data.variable_count() && data.variable_count() > 1; ++v) {
    for (const char* suffix :
         {"", "_mean", "_std", "_variance", "_kernel", "_basis", "_patterns", "_error_map"}) {
      names.push_back(data.variables[v].name + suffix);
    }
  }
  for (const std::string& name : names) {
    if (taken.insert(name).second && name.find(',') == std::string::npos) continue;
    throw InputError("{}: results cannot hold a variable or an axis named '{}'; rename it",
                     geometry.origin, name);
  }
}

void record_reconstruction(Results& results, const SavedReconstruction& saved) {
  const Reconstruction& reconstruction = saved.reconstruction;
  const Dictionary& cells = reconstruction.cells();
  std::vector<std::string> names;
  std::map<std::string, std::vector<double>> numbers;
  for (Index v = 0; v < std::ssize(saved.variables); ++v) {
    const SnapshotVariable& variable = saved.variables[v];
    const Reconstruction::Part& part = reconstruction.parts()[v];
    const auto field = [&](const std::string& name) -> FieldSet& {
      return results.fields[variable_path(snapshots_group, name, saved.variables, v)];
    };
    field("mean") = block_fields(cells, "", part.mean, variable_attributes(variable));
    field("variance") = block_fields(cells, "", part.variance);
    field("kernel") = block_fields(cells, "column", part.columns);
    field("basis") = block_fields(cells, "mode", part.basis);
    if (part.modes) field("patterns") = block_fields(cells, "pattern", part.modes);
    names.push_back(variable.name);
    numbers["scale"].push_back(variable.scale);
    numbers["noise"].push_back(variable.noise);
    numbers["nugget"].push_back(saved.error_scales[v].nugget);
    numbers["mean_variance"].push_back(saved.error_scales[v].mean_variance);
    numbers["std_factor"].push_back(saved.error_scales[v].factor);
  }
  results.put("/snapshots/variable/name", "name", names);
  for (const auto& [name, values] : numbers)
    results.put("/snapshots/variable/" + name, "name", values);
  results.groups[snapshots_group].insert({{"variables", fmt::format("{}", fmt::join(names, ","))},
                                          {"observed", reconstruction.readings()},
                                          {"dimension", reconstruction.dimension()},
                                          {"misfit_limit", saved.misfit_limit},
                                          {"kernel_rounding", reconstruction.rounding().kernel},
                                          {"basis_rounding", reconstruction.rounding().basis},
                                          {"basis_defect", reconstruction.rounding().defect}});
  record_geometry_labels(results, cells);
  record_analogues(results, reconstruction.analogues());
}

SavedReconstruction read_reconstruction(Comm comm, const std::filesystem::path& path,
                                        const Results& design, double memory) {
  const LogEvent event("ReadReconstruction");
  return ReconstructionReader(comm, path, design).read(memory);
}

}  // namespace sonde
