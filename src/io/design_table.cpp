#include "io/design_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/attribute.hpp"
#include "io/text_cell.hpp"
#include "io/words.hpp"

namespace sonde {

DesignTable design_table(const Results& results) {
  const auto entry = results.datasets.find("/design/points");
  if (entry == results.datasets.end() || entry->second.shape.size() != 2) return {};
  const Dataset& points = entry->second;
  const auto values = design_values<double>(results, "points");
  if (values.empty()) return {};
  auto names = design_values<std::string>(results, "axis");
  if (std::ssize(names) != points.shape[1]) names = default_axis_names(points.shape[1]);
  DesignTable table{.rows = points.shape[0],
                    .new_campaign = find_attribute<Index>(results, "/design", "new_campaign")};
  for (const std::string& name : names) {
    std::vector<double> along(table.rows);
    for (Index row = 0; row < table.rows; ++row) {
      along[row] = values[(row * points.shape[1]) + table.coordinates.size()];
    }
    table.coordinates.push_back({name, std::move(along)});
  }
  for (const auto& [path, dataset] : results.datasets) {
    const std::string name = path.substr(path.rfind('/') + 1);
    // mu and eta belong to a prefix of the design, not to a point.
    if (path == "/design/" + name && dataset.axes == std::vector{points.axes[0]} &&
        dataset.shape[0] == table.rows && !is_any_word(name, {"mu", "eta", points.axes[0]})) {
      table.properties.push_back({name, dataset.values});
    }
  }
  return table;
}

std::string cell_text(const DesignTable::Column& column, Index row) {
  return std::visit([&](const auto& values) { return fmt::format("{}", values[row]); },
                    column.values);
}

std::string design_csv(const DesignTable& table, bool only_new) {
  std::vector<const DesignTable::Column*> columns;
  columns.reserve(table.coordinates.size() + table.properties.size());
  const std::vector<Index>* campaigns = nullptr;
  for (const auto& column : table.coordinates) columns.push_back(&column);
  for (const auto& column : table.properties) {
    columns.push_back(&column);
    if (column.name == "campaign") campaigns = std::get_if<std::vector<Index>>(&column.values);
  }
  for (const char* first : {"index", "id"}) {
    std::ranges::stable_partition(columns,
                                  [&](const auto* column) { return column->name == first; });
  }
  std::string text;
  for (const auto* column : columns) text += csv_cell(column->name) + ',';
  text.back() = '\n';
  for (Index row = 0; row < table.rows; ++row) {
    if (only_new && campaigns != nullptr && (*campaigns)[row] != table.new_campaign) continue;
    for (const auto* column : columns) {
      const bool is_text = std::holds_alternative<std::vector<std::string>>(column->values);
      text += is_text ? csv_cell(cell_text(*column, row)) : cell_text(*column, row);
      text += ',';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace sonde
