#include "io/design_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "io/text_cell.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

std::vector<std::string> recorded_axis_names(const Dataset& points) {
  std::vector<std::string> names;
  const auto entry = points.attributes.find("axes");
  if (entry != points.attributes.end() && std::holds_alternative<std::string>(entry->second)) {
    std::istringstream joined(std::get<std::string>(entry->second));
    for (std::string name; std::getline(joined, name, ',');) names.push_back(name);
  }
  return std::ssize(names) == points.shape[1] ? names : default_axis_names(points.shape[1]);
}

}  // namespace

DesignTable design_table(const Results& results) {
  const auto entry = results.datasets.find("/design/points");
  if (entry == results.datasets.end() || entry->second.shape.size() != 2) return {};
  const Dataset& points = entry->second;
  const auto* values = std::get_if<std::vector<double>>(&points.values);
  if (values == nullptr) return {};
  DesignTable table{.rows = points.shape[0]};
  for (const std::string& name : recorded_axis_names(points)) {
    std::vector<double> along(table.rows);
    for (Index row = 0; row < table.rows; ++row) {
      along[row] = (*values)[(row * points.shape[1]) + table.coordinates.size()];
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
  const Index last = only_new && campaigns != nullptr ? std::ranges::max(*campaigns) : -1;
  for (Index row = 0; row < table.rows; ++row) {
    if (last >= 0 && (*campaigns)[row] != last) continue;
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
