#pragma once
#include <filesystem>
#include <optional>
#include <sonde/parallel/comm.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "io/array.hpp"
#include "io/text_rows.hpp"

namespace sonde {

/// A text table as people save it: any common separator, decimal commas, a byte-order mark, a
/// title, empty rows. Not collective; each failure is an InputError that names the file and line.
class TextTable {
 public:
  /// A table with no rows of data is an error.
  explicit TextTable(const std::filesystem::path& path);

  [[nodiscard]] Index rows() const { return cells_.rows() - first_row_; }
  [[nodiscard]] Index cols() const { return cols_; }
  /// Empty if the first row holds numbers only.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  /// By name, in any letter case, with or without spaces and underscores. Two columns of that name
  /// are an error.
  [[nodiscard]] std::optional<Index> find_column(std::string_view name) const;
  /// The same for an axis, whose heading may add a unit, or spell "lon" and "lat" otherwise.
  [[nodiscard]] std::optional<Index> find_axis(const std::string& axis) const;
  [[nodiscard]] std::string_view text(Index row, Index col) const {
    return cells_.cell(first_row_ + row, col);
  }
  /// NaN for an empty cell, NA and NaN.
  [[nodiscard]] double number(Index row, Index col) const;
  /// Whether the column holds dates or names, or is headed like such a one: "date", "id".
  [[nodiscard]] bool holds_labels(Index col) const;
  /// Whether the column holds dates or names, whatever its heading.
  [[nodiscard]] bool holds_text(Index col) const;
  /// From a column id, name, station, site or label; empty if there is none.
  [[nodiscard]] std::vector<std::string> row_names() const;
  /// "file: line 12", for messages.
  [[nodiscard]] std::string place(Index row) const;
  /// "file: line 12, column lon".
  [[nodiscard]] std::string place(Index row, Index col) const;
  [[nodiscard]] const std::string& name() const { return cells_.name(); }

 private:
  void fit_columns();
  void check_decimal_mark() const;
  void refuse_summary_row() const;

  TextRows cells_;
  std::vector<std::string> header_;
  Index first_row_ = 0;
  Index cols_ = 0;
};

/// Whether open_arrays reads the file as a text table.
[[nodiscard]] bool is_text_table(const std::filesystem::path& path);

/// A table as arrays. The one with no name is rows x the columns that hold no labels.
[[nodiscard]] std::unique_ptr<ArrayFile> table_arrays(const std::filesystem::path& path);

}  // namespace sonde
