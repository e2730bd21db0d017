#pragma once
#include <string>
#include <vector>

#include "io/results.hpp"

namespace sonde {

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
};

/// No rows if the results hold no design.
[[nodiscard]] DesignTable design_table(const Results& results);

/// Numbers come in the fewest digits that give them back exactly.
[[nodiscard]] std::string cell_text(const DesignTable::Column& column, Index row);

/// id, index, the coordinates and the other properties, of all points or the last campaign's.
[[nodiscard]] std::string design_csv(const DesignTable& table, bool only_new);

}  // namespace sonde
