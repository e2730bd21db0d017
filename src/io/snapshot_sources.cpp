#include "io/snapshot_sources.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/slabs.hpp"
#include "io/snapshot_axes.hpp"
#include "io/table.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

constexpr const char* snapshot_file_key = "snapshots.file";
/// More files than this are opened anew whenever they are read.
constexpr std::size_t most_open_snapshot_files = 64;

/// A variable, and the files to look for it in. An empty name means each file's only variable.
struct WantedVariable {
  std::string name;
  std::vector<std::string> paths;
  /// The name is the user's own, so the files need not know it.
  bool renamed = false;
};

std::vector<std::string> paths_in(const Settings& job, const Value& value) {
  std::vector<std::string> paths;
  for (const Value& item :
       value.as<Value::List>() ? *value.as<Value::List>() : Value::List{value}) {
    if (item.as<std::string>() == nullptr) {
      job.fail(snapshot_file_key, "expected the path of a file, found {}", item.describe());
    }
    paths.push_back(*item.as<std::string>());
  }
  if (paths.empty()) job.fail(snapshot_file_key, "names no file");
  return paths;
}

std::vector<WantedVariable> wanted_variables(Settings& job) {
  const Value files = job.value(snapshot_file_key);
  const bool named = job.has("snapshots.variable");
  const auto names = named ? job.texts("snapshots.variable") : std::vector<std::string>{""};
  std::vector<WantedVariable> wanted;
  if (const auto* table = files.as<Value::Table>()) {
    if (named) job.fail("snapshots.variable", "the table of files already names the variables");
    for (const auto& [name, paths] : *table) wanted.push_back({name, paths_in(job, paths), true});
  } else {
    for (const std::string& name : names) wanted.push_back({name, paths_in(job, files)});
  }
  if (wanted.empty())
    job.fail(named ? "snapshots.variable" : snapshot_file_key, "names no variable");
  return wanted;
}

/// The one with the most axes: others, such as masks and areas, cannot be snapshots.
std::string only_snapshot_variable(const ArrayFile& file, const std::string& path) {
  std::vector<std::string> fitting;
  std::size_t most = 0;
  for (const std::string& name : file.data_variables()) {
    const std::size_t axes = file.open(name)->shape().size();
    if (axes > most) fitting.clear();
    if (axes >= most) fitting.push_back(name);
    most = std::max(most, axes);
  }
  if (fitting.size() > 1) {
    throw InputError("{}: several variables fit; choose with --variable from: {}", path,
                     list_words(fitting));
  }
  return fitting.empty() ? "" : fitting.front();
}

bool same_places(const GridCoordinate& a, const GridCoordinate& b) {
  return a.name != b.name || a.values.empty() || b.values.empty() ||
         std::ranges::equal(a.values, b.values, [](double x, double y) {
           return !(std::abs(x - y) > 1e-6 * std::max(1.0, std::abs(x)));
         });
}

class SourceOpener {
 public:
  SourceOpener(Settings& job, bool whole_coordinates) : job_(&job), whole_(whole_coordinates) {
    if (job.has("snapshots.missing")) {
      missing_ = job.value("snapshots.missing").number();
      if (!missing_) job.fail("snapshots.missing", "expected a number");
    }
    open_coordinates();
  }

  SnapshotSources open() {
    const std::vector<WantedVariable> wanted = wanted_variables(*job_);
    keep_open_ = wanted.size() * wanted.front().paths.size() <= most_open_snapshot_files;
    for (const WantedVariable& variable : wanted) add_variable(variable, wanted);
    adopt_coordinates();
    put_observed_first();
    return std::move(sources_);
  }

 private:
  void open_coordinates() {
    const char* key =
        job_->has("snapshots.coordinates") ? "snapshots.coordinates" : "dictionary.file";
    if (!job_->has(key)) return;
    sources_.coordinates = open_arrays(job_->text(key));
    std::vector<std::string> ignored;
    if (job_->has("snapshots.weights")) ignored.push_back(job_->text("snapshots.weights"));
    const auto names = job_->has("dictionary.variable")
                           ? job_->texts("dictionary.variable")
                           : coordinate_names(*sources_.coordinates, ignored);
    std::optional<bool> geographic;
    if (job_->has("dictionary.geographic")) geographic = job_->flag("dictionary.geographic", false);
    table_ = table_cells(*sources_.coordinates, names, geographic);
    cell_names_origin_ = job_->text(key);
    if (is_text_table(cell_names_origin_)) cell_names_ = TextTable(cell_names_origin_).row_names();
  }

  /// Cells are paired by position, which is wrong if the files name them in different orders.
  void require_same_order(const ArrayFile& file, const std::string& path) {
    std::vector<std::string> names = file.columns();
    std::erase_if(names, [](const auto& name) { return names_time(name) || names_identity(name); });
    if (names != cell_names_ && std::multiset(names.begin(), names.end()) ==
                                    std::multiset(cell_names_.begin(), cell_names_.end())) {
      const auto [own, other] = std::ranges::mismatch(names, cell_names_);
      throw InputError("{}: has {} where {} has {}; list the cells in the same order in both", path,
                       *own, cell_names_origin_, *other);
    }
    if (names.empty()) return;
    cell_names_ = std::move(names);
    cell_names_origin_ = path;
  }

  void add_variable(const WantedVariable& wanted, const std::vector<WantedVariable>& all) {
    Stack& stack = sources_.stacks.emplace_back();
    SnapshotVariable& variable = sources_.variables.emplace_back(wanted.name);
    for (const std::string& path : wanted.paths) {
      const auto file = open_arrays(path, missing_);
      std::optional<std::string> name =
          wanted.name.empty() ? std::nullopt : file->find(wanted.name);
      if (!name && (wanted.renamed || wanted.name.empty()))
        name = only_snapshot_variable(*file, path);
      const auto is_here = [&](const WantedVariable& other) {
        return file->find(other.name).has_value();
      };
      // Each variable may have files of its own.
      const bool others_may_have_it = !stack.empty() || &path != &wanted.paths.back();
      if (!name && others_may_have_it && std::ranges::any_of(all, is_here)) continue;
      add_layer(*file, path, name.value_or(wanted.name), variable, stack);
      if (variable.name.empty()) variable.name = *name;
    }
    variable.name = variable.name.substr(variable.name.rfind('/') + 1);
    if (variable.name.empty()) variable.name = "field";
    if (stacked_fields(stack) != stacked_fields(sources_.stacks.front())) {
      job_->fail(snapshot_file_key, "{} has {} snapshots, but {} has {}", variable.name,
                 stacked_fields(stack), sources_.variables.front().name,
                 stacked_fields(sources_.stacks.front()));
    }
  }

  void add_layer(const ArrayFile& file, const std::string& path, const std::string& name,
                 SnapshotVariable& variable, Stack& stack) {
    require_same_order(file, path);
    const auto array = file.open(name);
    const auto rows = table_ ? std::optional(cell_count(table_->geometry.shape)) : std::nullopt;
    StackLayer layer = layer_of(array, snapshot_axes(*job_, file, name, rows));
    if (!keep_open_) {
      layer.open = [path, name, missing = missing_] {
        return open_arrays(path, missing)->open(name);
      };
    }
    std::vector<Index> dimensions;
    for (Index axis = 0; axis < std::ssize(layer.shape); ++axis) {
      if (axis < layer.axes.begin || axis >= layer.axes.end) dimensions.push_back(axis);
    }
    const bool first = sources_.stacks.front().empty();
    Cells cells = grid_cells(file, name, dimensions, first && whole_);
    if (first) {
      sources_.cells = std::move(cells);
      sources_.cells.geometry.origin = array->origin();
    } else {
      require_same_cells(*array, layer, cells.geometry);
    }
    for (const char* attribute : {"units", "long_name", "standard_name"}) {
      const auto text = array->text_attribute(attribute);
      if (!text) continue;
      const std::string& known = variable.attributes.emplace(attribute, *text).first->second;
      if (attribute == std::string_view("units") && !same_word(known, *text)) {
        throw InputError("{}: its units are {}, but those of the files before it are {}",
                         array->origin(), *text, known);
      }
    }
    stack.push_back(std::move(layer));
  }

  void require_same_cells(const Array& array, const StackLayer& layer,
                          const Geometry& geometry) const {
    const Geometry& first = sources_.cells.geometry;
    const std::vector<Index> shape = sources_.stacks.front().front().cell_shape();
    if (layer.cell_shape() != shape) {
      throw InputError("{}: a snapshot has the shape ({}), but in {} it has ({})", array.origin(),
                       fmt::join(layer.cell_shape(), ", "), first.origin, fmt::join(shape, ", "));
    }
    for (const GridCoordinate& own : geometry.grid_coordinates) {
      for (const GridCoordinate& other : first.grid_coordinates) {
        if (same_places(own, other)) continue;
        throw InputError("{}: its coordinate {} differs from that of {}", array.origin(), own.name,
                         first.origin);
      }
    }
  }

  void adopt_coordinates() {
    if (!table_) return;
    Geometry& geometry = sources_.cells.geometry;
    const Index count = cell_count(geometry.shape);
    if (cell_count(table_->geometry.shape) != count) {
      throw InputError("{}: has {} points, but a snapshot of {} has {} cells",
                       table_->geometry.origin, cell_count(table_->geometry.shape), geometry.origin,
                       count);
    }
    geometry.axis_names = table_->geometry.axis_names;
    geometry.geographic = table_->geometry.geographic;
    geometry.grid_coordinates.clear();
    sources_.cells.coordinates = table_->coordinates;
    sources_.cells.area = {};
    sources_.cells.located = true;
    const Index axes = table_->coordinates.width;
    if (!whole_ || axes > 3) return;
    // Results carry them as a curvilinear grid's, which is how xarray finds them.
    std::vector<double> values(count * axes);
    table_->coordinates.read({0, count}, values);
    for (Index a = 0; a < axes; ++a) {
      const std::string& name = geometry.axis_names[a];
      if (find_word(geometry.dimension_names, name) || name.find('/') != std::string::npos)
        continue;
      GridCoordinate& coordinate =
          geometry.grid_coordinates.emplace_back(name, geometry.dimension_names);
      for (Index i = 0; i < count; ++i) coordinate.values.push_back(values[(i * axes) + a]);
      if (geometry.geographic)
        coordinate.attributes["units"] = a == 0 ? "degrees_east" : "degrees_north";
    }
  }

  void put_observed_first() {
    std::vector<std::string> names;
    for (const SnapshotVariable& variable : sources_.variables) {
      if (find_word(names, variable.name)) {
        job_->fail("snapshots.variable", "names {} twice", variable.name);
      }
      names.push_back(variable.name);
    }
    sources_.observed = std::ssize(names);
    if (!job_->has("snapshots.observe")) return;
    sources_.observed = 0;
    for (const std::string& name : job_->texts("snapshots.observe")) {
      const auto at = find_word(names, name);
      if (!at) job_->fail("snapshots.observe", "{} is none of: {}", name, list_words(names));
      if (*at < sources_.observed) job_->fail("snapshots.observe", "names {} twice", name);
      const auto move_forward = [&](auto& list) {
        std::rotate(list.begin() + sources_.observed, list.begin() + *at, list.begin() + *at + 1);
      };
      move_forward(names);
      move_forward(sources_.variables);
      move_forward(sources_.stacks);
      ++sources_.observed;
    }
    if (sources_.observed == 0) job_->fail("snapshots.observe", "names no variable");
  }

  Settings* job_;
  bool whole_;
  bool keep_open_ = true;
  std::optional<double> missing_;
  std::optional<Cells> table_;
  std::vector<std::string> cell_names_;
  std::string cell_names_origin_;
  SnapshotSources sources_;
};

const JobKeys snapshot_file_keys({snapshot_file_key, "snapshots.coordinates"},
                                 JobKeys::Kind::input_file);
const JobKeys snapshot_source_keys{"snapshots.variable", "snapshots.observe", "snapshots.axis",
                                   "snapshots.missing"};

}  // namespace

SnapshotSources open_snapshots(Settings& job, bool whole_coordinates) {
  return SourceOpener(job, whole_coordinates).open();
}

}  // namespace sonde
