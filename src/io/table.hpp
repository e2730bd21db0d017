#pragma once
#include <filesystem>
#include <optional>
#include <sonde/parallel/comm.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

/// A text table as people save it: any common separator, decimal commas, a byte-order mark, a
/// title, empty rows. Not collective; each failure is an InputError that names the file and line.
class TextTable {
 public:
  explicit TextTable(const std::filesystem::path& path);

  [[nodiscard]] Index rows() const;
  [[nodiscard]] Index cols() const;
  /// Empty if the first row holds numbers only.
  [[nodiscard]] const std::vector<std::string>& header() const;
  /// By name, in any letter case.
  [[nodiscard]] std::optional<Index> find_column(std::string_view name) const;
  [[nodiscard]] std::string_view text(Index row, Index col) const;
  /// NaN for an empty cell, NA and NaN.
  [[nodiscard]] double number(Index row, Index col) const;
  /// Whether the column holds dates or names.
  [[nodiscard]] bool holds_labels(Index col) const;
  /// "file: line 12", for messages.
  [[nodiscard]] std::string place(Index row) const;
};

}  // namespace sonde
