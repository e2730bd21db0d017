#include "io/values.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <sonde/parallel/error.hpp>

#include "io/design_table.hpp"
#include "io/screened_array.hpp"
#include "io/value_block.hpp"

namespace sonde {
namespace {

/// One field, from one file or pieced together from several.
struct GatheredField {
  std::string label;
  const ValueBlock* source;  ///< The last that added to it.
  std::vector<double> readings;
  std::vector<bool> listed;
};

/// A table's readings, for the checks that all arrays get.
class TableReadings final : public Array {
 public:
  TableReadings(const ValueBlock& block, const DesignKeys& design)
      : block_(&block), finder_(design) {}

  [[nodiscard]] std::string origin() const override { return block_->origin; }
  [[nodiscard]] std::vector<Index> shape() const override {
    return {block_->readings.cols(), block_->readings.rows()};
  }
  void read(Range range, std::span<double> out) const override {
    std::ranges::copy(block_->readings.values().subspan(range.begin, range.size()), out.begin());
  }
  [[nodiscard]] std::string place(Index flat) const override {
    return fmt::format("{}: at {}", origin(), finder_.describe(flat % block_->readings.rows()));
  }

 private:
  const ValueBlock* block_;
  PointFinder finder_;
};

ValueBlock read_screened_table(const std::filesystem::path& path, const ValueFiles& files,
                               const DesignKeys& design) {
  ValueBlock block = read_value_table(path, files, design);
  const auto screened =
      screened_array(std::make_shared<TableReadings>(block, design), files.missing);
  std::ranges::copy(screened->read_all(), block.readings.data());
  return block;
}

std::vector<ValueBlock> read_blocks(const ValueFiles& files, const DesignKeys& design) {
  if (files.paths.empty()) throw InputError("fit needs --values FILE");
  if (!files.layout.empty() && files.layout != "points" && files.layout != "fields") {
    throw InputError("--layout: expected points or fields, which is what one row is, found '{}'",
                     files.layout);
  }
  std::vector<ValueBlock> blocks;
  for (const auto& path : files.paths) {
    if (is_text_table(path)) {
      blocks.push_back(read_screened_table(path, files, design));
    } else {
      std::ranges::move(read_value_arrays(path, files, design), std::back_inserter(blocks));
    }
    if (blocks.back().readings.empty()) throw InputError("{}: holds no values", path.string());
  }
  return blocks;
}

bool lists_all(const std::vector<bool>& listed) {
  return std::ranges::find(listed, false) == listed.end();
}

/// A later campaign, or a rerun of failed points, adds to the field of the same name.
void add_readings(GatheredField& field, const ValueBlock& block, Index col,
                  const PointFinder& finder) {
  for (Index row = 0; row < block.readings.rows(); ++row) {
    const double value = block.readings(row, col);
    field.listed[row] = field.listed[row] || block.listed[row];
    if (std::isnan(value)) continue;
    if (!std::isnan(field.readings[row]) && field.readings[row] != value) {
      throw InputError("{}: gives {} for '{}' at {}, where {} gives {}", block.origin, value,
                       field.label, finder.describe(row), field.source->origin,
                       field.readings[row]);
    }
    field.readings[row] = value;
  }
  field.source = &block;
}

std::vector<GatheredField> gather_fields(const std::vector<ValueBlock>& blocks,
                                         const PointFinder& finder) {
  std::vector<GatheredField> fields;
  std::map<std::string, std::size_t> latest;
  for (const ValueBlock& block : blocks) {
    for (Index col = 0; col < block.readings.cols(); ++col) {
      const std::string label = block.labels.empty() ? "" : block.labels[col];
      const auto same = latest.find(label);
      GatheredField* earlier = same == latest.end() ? nullptr : &fields[same->second];
      if (earlier != nullptr && earlier->source != &block &&
          !(lists_all(earlier->listed) && lists_all(block.listed))) {
        add_readings(*earlier, block, col, finder);
        continue;
      }
      latest[label] = fields.size();
      const auto readings = block.readings.col(col);
      fields.push_back({label, &block, {readings.begin(), readings.end()}, block.listed});
    }
  }
  return fields;
}

/// A point that is left out is more often a cut-off file than a failed run.
void require_listed(const GatheredField& field, const PointFinder& finder) {
  const auto absent = std::ranges::find(field.listed, false);
  if (absent == field.listed.end()) return;
  throw InputError(
      "{}: expected {} values{}, found {}: {} is not there. List a point with an empty value if "
      "it has no reading",
      field.source->origin, field.listed.size(),
      field.label.empty() ? "" : " for '" + field.label + "'",
      std::count(field.listed.begin(), field.listed.end(), true),
      finder.describe(absent - field.listed.begin()));
}

/// Some programs mark a failure with the greatest double, whose square overflows.
void require_moderate(const GatheredField& field, const PointFinder& finder) {
  const auto huge =
      std::ranges::find_if(field.readings, [](double x) { return std::abs(x) > 1e150; });
  if (huge == field.readings.end()) return;
  throw InputError("{0}: at {1}: {2} is too large to fit; if it marks a gap, give --missing {2}",
                   field.source->origin, finder.describe(huge - field.readings.begin()), *huge);
}

Values read_values_here(const ValueFiles& files, const DesignKeys& design) {
  const PointFinder finder(design);
  const std::vector<ValueBlock> blocks = read_blocks(files, design);
  Values values;
  for (const ValueBlock& block : blocks) {
    values.notes.insert(values.notes.end(), block.notes.begin(), block.notes.end());
  }
  const std::vector<GatheredField> fields = gather_fields(blocks, finder);
  values.readings = Matrix(design.points() * design.readings_each(), std::ssize(fields));
  for (Index j = 0; j < values.fields(); ++j) {
    require_listed(fields[j], finder);
    require_moderate(fields[j], finder);
    std::ranges::copy(fields[j].readings, values.readings.col(j).begin());
    values.labels.push_back(fields[j].label.empty() ? std::to_string(j) : fields[j].label);
  }
  return values;
}

}  // namespace

DesignKeys design_keys(const Results& design, const Geometry& geometry) {
  DesignKeys keys{.ids = design_values<std::string>(design, "id"),
                  .indices = design_values<Index>(design, "index"),
                  .axis_names = geometry.axis_names,
                  .geographic = geometry.geographic};
  if (keys.ids.empty() || keys.indices.size() != keys.ids.size()) {
    throw InputError("the design to fit has no points, or lacks /design/id or /design/index");
  }
  const auto coordinates = design_values<double>(design, "points");
  Matrix by_point(std::ssize(coordinates) / keys.points(), keys.points());
  std::copy_n(coordinates.begin(), by_point.values().size(), by_point.data());
  keys.coordinates = by_point.transposed();
  for (const auto& [path, dataset] : design.datasets) {
    const bool shown =
        path.starts_with("/design/") && path != "/design/mu" && path != "/design/eta";
    if (shown && dataset.axes == std::vector<std::string>{"point"}) {
      keys.columns.push_back(path.substr(path.rfind('/') + 1));
    }
  }
  return keys;
}

Values read_values(Comm comm, const ValueFiles& files, const DesignKeys& design) {
  Values values;
  comm.agree([&] { values = read_values_here(files, design); });
  return values;
}

}  // namespace sonde
