#pragma once
#include <filesystem>
#include <sonde/parallel/comm.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

/// A text file cut into rows of trimmed cells, at the separator that suits it best. Rows may differ
/// in length, and empty ones are left out.
class TextRows {
 public:
  explicit TextRows(const std::filesystem::path& path);

  [[nodiscard]] Index rows() const { return std::ssize(lines_); }
  [[nodiscard]] Index width(Index row) const { return row_starts_[row + 1] - row_starts_[row]; }
  /// Empty past the end of the row.
  [[nodiscard]] std::string_view cell(Index row, Index col) const {
    if (col >= width(row)) return {};
    const Index at = row_starts_[row] + col;
    return {text_.data() + cell_starts_[at], text_.data() + cell_starts_[at + 1]};
  }
  /// All cells from that row on, run together.
  [[nodiscard]] std::string_view cells_from(Index row) const {
    return std::string_view(text_).substr(cell_starts_[row_starts_[row]]);
  }
  /// Where the row starts in the file, from 1.
  [[nodiscard]] Index line(Index row) const { return lines_[row]; }
  /// How many of the first rows are comments, less their mark. Later comments are left out.
  [[nodiscard]] Index comment_rows() const { return comment_rows_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  class Splitter;
  TextRows(std::string text, char separator);
  [[nodiscard]] static char best_separator(std::string_view text);

  std::string name_;
  std::string text_;
  char separator_ = ',';
  Index comment_rows_ = 0;
  std::vector<Index> cell_starts_ = {0};
  std::vector<Index> row_starts_ = {0};
  std::vector<Index> lines_;
};

}  // namespace sonde
