#pragma once
#include <optional>

#include "io/text_rows.hpp"

namespace sonde {

/// Which rows of a text file name its columns and start its data. The rest above is a title.
struct TableHeader {
  std::optional<Index> names_row;
  Index first_data_row = 0;
  /// How many cells most rows of data have.
  Index width = 0;
};

/// Throws InputError where a row might be either.
[[nodiscard]] TableHeader find_header(const TextRows& rows);

}  // namespace sonde
