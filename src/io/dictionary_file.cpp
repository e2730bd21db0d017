#include "io/dictionary_file.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>

#include "io/cell_formula.hpp"
#include "io/job.hpp"
#include "io/slabs.hpp"

namespace sonde {
namespace {

const JobKeys dictionary_file_key({"dictionary.file"}, JobKeys::Kind::input_file);
const JobKeys dictionary_file_options({"dictionary.variable", "dictionary.grid", "dictionary.where",
                                       "dictionary.weights", "dictionary.geographic",
                                       "dictionary.missing"});

/// NaN is a value here: it says that there is no fill value.
std::optional<double> read_missing_value(Settings& job, const std::string& key) {
  if (!job.has(key)) return std::nullopt;
  const std::optional<double> value = job.value(key).number();
  if (!value) job.fail(key, "expected a number or nan, found {}", job.value(key).describe());
  return value;
}

/// NaN at the cells that lack a value in any of the array's leading layers.
CellValues presence(const std::shared_ptr<const Array>& array, Index cells) {
  const auto read = [=, layer = std::vector<double>()](Range range, std::span<double> out) mutable {
    array->read(range, out);
    for (Index first = cells; first < array->size(); first += cells) {
      layer.resize(range.size());
      array->read({first + range.begin, first + range.end}, layer);
      for (Index i = 0; i < range.size(); ++i) out[i] += 0 * layer[i];
    }
  };
  return {1, read, {}};
}

/// The names that `space.measure` gives the axes, if it names each.
std::vector<std::string> measured_axes(const Settings& job) {
  const auto* laws =
      job.has("space.measure") ? job.values().at("space.measure").as<Value::List>() : nullptr;
  if (laws == nullptr) return {};
  std::vector<std::string> names;
  for (const Value& law : *laws) {
    const auto* entries = law.as<Value::Table>();
    if (entries == nullptr) return {};
    const auto name = std::ranges::find(*entries, "name", &Value::Table::value_type::first);
    if (name == entries->end() || name->second.as<std::string>() == nullptr) return {};
    names.push_back(*name->second.as<std::string>());
  }
  return names;
}

/// Columns that the job uses for something other than coordinates.
std::vector<std::string> claimed_columns(const Settings& job) {
  std::vector<std::string> names;
  for (const char* key : {"dictionary.weights", "constraints.cost", "space.noise"}) {
    const auto* text = job.has(key) ? job.values().at(key).as<std::string>() : nullptr;
    if (text != nullptr) names.push_back(*text);
  }
  return names;
}

class DictionaryReader {
 public:
  DictionaryReader(Comm comm, Settings& job) : comm_(comm), job_(&job) {
    comm.agree([&] {
      file_ =
          open_arrays(job.text("dictionary.file"), read_missing_value(job, "dictionary.missing"));
      job.has("dictionary.grid") ? open_grid() : open_table();
      Geometry& geometry = cells_.geometry;
      declare_geographic(geometry, job.flag("dictionary.geographic", geometry.geographic));
      where_ = formula("dictionary.where");
      weights_ = formula("dictionary.weights");
    });
  }

  Dictionary read(double memory) {
    Candidates local = usable_cells();
    local.attach(Block::coordinates, coordinate_block(comm_, cells_, local, memory));
    const auto coordinate_bytes = static_cast<double>(8 * local.axes() * comm_.max(local.rows()));
    if (weights_ || (cells_.area.width > 0 && cells_.geometry.geographic)) {
      local.attach(Block::weight, weight_block(local, memory - coordinate_bytes));
    }
    return {comm_, std::move(local), cells_.geometry};
  }

 private:
  void open_grid() {
    if (job_->has("dictionary.variable")) {
      job_->fail("dictionary.variable", "names a table of points, so it cannot stand with `grid`");
    }
    const std::string name = job_->text("dictionary.grid");
    const auto array = file_->open(name);
    std::vector<Index> dimensions(array->shape().size());
    std::iota(dimensions.begin(), dimensions.end(), 0);
    if (dimensions.size() > 1 && is_time_dimension(*file_, name, 0)) {
      dimensions.erase(dimensions.begin());
    }
    cells_ = grid_cells(*file_, name, dimensions, comm_.is_root());
    present_ = presence(array, cell_count(cells_.geometry.shape));
  }

  void open_table() {
    const std::string key = "dictionary.variable";
    if (!job_->has(key)) {
      std::vector<std::string> names = measured_axes(*job_);
      const auto in_file = [&](const std::string& name) { return file_->find(name).has_value(); };
      if (names.empty() || !std::ranges::all_of(names, in_file)) {
        names = coordinate_names(*file_, claimed_columns(*job_));
      }
      if (!names.front().empty()) job_->set(key, Value::List(names.begin(), names.end()));
    }
    cells_ = table_cells(*file_, job_->has(key) ? job_->texts(key) : std::vector<std::string>());
    if (!job_->has(key) || job_->texts(key).size() == 1) check_unnamed_axes();
  }

  /// More axes than points mean a transposed array, unless `dictionary.axes` vouches for them.
  void check_unnamed_axes() const {
    const Index rows = cells_.geometry.shape.front();
    const Index axes = cells_.coordinates.width;
    const Index expected = job_->has("dictionary.axes")
                               ? job_->integer("dictionary.axes", 1, limits::axes)
                               : std::min(axes, std::max<Index>(rows, 3));
    if (axes == expected) return;
    throw InputError(
        "{0}: has {1} rows of {2} coordinates{3}; if it is transposed, save "
        "it as {2} x {1}",
        cells_.geometry.origin, rows, axes,
        job_->has("dictionary.axes") ? fmt::format(", and a point has {}", expected)
                                     : ", where a row is a point");
  }

  [[nodiscard]] std::unique_ptr<CellFormula> formula(const std::string& key) const {
    if (!job_->has(key)) return nullptr;
    return std::make_unique<CellFormula>(*job_, key, cells_.geometry,
                                         file_lookup(*file_, cells_.geometry));
  }

  [[nodiscard]] Candidates usable_cells() const {
    const Index total = cell_count(cells_.geometry.shape);
    const Range share = comm_.share(total);
    if (!where_ && present_.width == 0) return Candidates(share);
    std::vector<Index> kept;
    comm_.agree([&] { kept = scan(share); });
    const Index count = comm_.sum(std::ssize(kept));
    if (count == total) return Candidates(share);
    if (count > 0) return Candidates(rebalanced(comm_, std::move(kept)));
    if (!where_) throw InputError("{}: no cell has a value throughout", cells_.geometry.origin);
    job_->fail("dictionary.where", "holds at none of the {} places of {}{}", total,
               cells_.geometry.origin,
               cells_.geometry.geographic ? "; inbox() takes longitudes in any range" : "");
  }

  [[nodiscard]] std::vector<Index> scan(Range share) const {
    Candidates all(share);
    all.attach(Block::coordinates, cell_block(cells_.coordinates, all));
    const auto present = present_.width > 0 ? cell_block(present_, all) : nullptr;
    const auto where = where_ ? where_->block(all) : nullptr;
    std::vector<Index> kept;
    // Pages that are never touched cost nothing, and growing would copy.
    kept.reserve(std::min(share.size(), Index{1} << 24));
    for (Index number = 0; number < all.tiles(); ++number) {
      const Tile tile = all.tile(number);
      const double* values = present ? present->tile(number) : nullptr;
      const double* holds = where ? where->tile(number) : nullptr;
      for (Index row = 0; row < tile.rows(); ++row) {
        const bool missing = values != nullptr && std::isnan(values[row]);
        if (!missing && (holds == nullptr || std::abs(holds[row]) > 0)) {
          kept.push_back(tile.index(row));
        }
      }
    }
    return kept;
  }

  [[nodiscard]] std::shared_ptr<const TileSource> weight_block(const Candidates& local,
                                                               double memory) const {
    bool positive = false;
    const auto check = [&](const Tile& tile, const double* weights) {
      for (Index row = 0; row < tile.rows(); ++row) {
        positive = positive || weights[row] > 0;
        if (weights[row] >= 0 && std::isfinite(weights[row])) continue;
        job_->fail("dictionary.weights", "expected a weight of 0 or more, found {} for {}",
                   weights[row], cells_.coordinates.place(tile.index(row), 0));
      }
    };
    auto block = checked_block(comm_, local,
                               weights_ ? weights_->block(local) : cell_block(cells_.area, local),
                               memory, check);
    if (!comm_.any(positive)) job_->fail("dictionary.weights", "every weight is 0");
    return block;
  }

  Comm comm_;
  Settings* job_;
  std::unique_ptr<ArrayFile> file_;
  Cells cells_;
  CellValues present_;
  std::unique_ptr<CellFormula> where_;
  std::unique_ptr<CellFormula> weights_;
};

/// Opens the job's files only if a formula has a name that is no axis.
CellFormula::Lookup job_lookup(Settings& job, const Geometry& geometry) {
  return [&job, &geometry](const std::string& name,
                           std::vector<std::string>& known) -> std::optional<CellValues> {
    for (const std::string key : {"dictionary.file", "snapshots.coordinates", "snapshots.file"}) {
      if (!job.has(key)) continue;
      const auto paths = input_files(Settings{{key, job.values().at(key)}});
      if (paths.empty()) continue;
      const std::string table = key.substr(0, key.find('.'));
      const auto file = open_arrays(paths.front(), read_missing_value(job, table + ".missing"));
      if (auto values = file_lookup(*file, geometry)(name, known)) return values;
    }
    return std::nullopt;
  };
}

}  // namespace

Dictionary read_dictionary(Comm comm, Settings& job, double memory) {
  const LogEvent event("SondeRead");
  return DictionaryReader(comm, job).read(memory);
}

std::shared_ptr<const TileSource> formula_block(Settings& job, const std::string& key,
                                                const Dictionary& dictionary) {
  const Geometry& geometry = dictionary.geometry();
  std::unique_ptr<CellFormula> formula;
  dictionary.comm().agree([&] {
    formula = std::make_unique<CellFormula>(job, key, geometry, job_lookup(job, geometry));
    const bool off_cells = dictionary.rows() > 0 && (dictionary.index(0) < 0);
    if (off_cells && !formula->variables().empty()) {
      job.fail(key,
               "uses a variable of the file, which has no value at a site off its cells; "
               "give the sites by index, or set constraints.snap");
    }
  });
  auto block = formula->block(dictionary);
  if (formula->variables().empty()) return block;
  return checked_block(dictionary.comm(), dictionary, std::move(block), HUGE_VAL);
}

}  // namespace sonde
