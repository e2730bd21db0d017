#pragma once
#include <optional>
#include <string>
#include <vector>

#include "io/results.hpp"

namespace sonde {

/// The values of `/design/NAME`. Empty if there are none, or if they have another type.
template <class T>
[[nodiscard]] std::vector<T> design_values(const Results& results, const std::string& name) {
  const auto dataset = results.datasets.find("/design/" + name);
  if (dataset == results.datasets.end()) return {};
  const auto* values = std::get_if<std::vector<T>>(&dataset->second.values);
  return values != nullptr ? *values : std::vector<T>();
}

/// A design with one row a point, to be written as text.
struct DesignTable {
  struct Column {
    std::string name;
    decltype(Dataset::values) values;
  };
  Index rows = 0;
  std::vector<Column> coordinates;
  /// id, index, campaign, weight and whatever else /design holds for each point.
  std::vector<Column> properties;
  /// The campaign of the points that this run chose, if it says.
  std::optional<Index> new_campaign;
};

/// No rows if the results hold no design.
[[nodiscard]] DesignTable design_table(const Results& results);

/// Numbers come in the fewest digits that give them back exactly.
[[nodiscard]] std::string cell_text(const DesignTable::Column& column, Index row);

/// id, index, the coordinates and the other properties, of all points or the new ones.
[[nodiscard]] std::string design_csv(const DesignTable& table, bool only_new);

}  // namespace sonde
