#include "io/table_header.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <sonde/parallel/error.hpp>

#include "io/text_cell.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

bool is_whole_number(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Learns from the later rows of a sample what data look like, and compares the first rows to that.
class HeaderSearch {
 public:
  explicit HeaderSearch(const TextRows& rows) : rows_(&rows) {
    Index cells = 0;
    while (sample_ < rows.rows() && sample_ < 200 && (sample_ < 8 || cells < 20'000)) {
      cells += rows.width(sample_++);
    }
    body_ = sample_ > 4 ? sample_ / 2 : sample_ - 1;
    std::map<Index, Index> widths;
    for (Index row = body_; row < sample_; ++row) ++widths[rows.width(row)];
    for (const auto& [width, count] : widths) {
      if (width_ == 0 || count >= widths[width_]) width_ = width;
    }
    for (Index col = 0; col < width_; ++col) {
      if (is_numeric_column(col)) numeric_.push_back(col);
    }
  }

  [[nodiscard]] TableHeader result() const {
    Index first_full = 0;
    while (first_full < sample_ && !is_full_data(first_full)) ++first_full;
    if (first_full < sample_ && names_with_numbers(first_full)) {
      return {first_full, first_full + 1, width_};
    }
    TableHeader header{best_names_row(first_full), 0, width_};
    Index& first = header.first_data_row;
    if (header.names_row) {
      first = *header.names_row + 1;
      while (first < first_full && (is_units(first) || is_ruler(first))) ++first;
    } else {
      while (first < std::min(first_full, sample_ - 1) && is_title(first)) ++first;
    }
    refuse_lone_decimal_commas(first);
    return header;
  }

 private:
  [[nodiscard]] CellKind kind(Index row, Index col) const {
    return cell_kind(rows_->cell(row, col));
  }
  /// How many of the numeric columns hold a cell of these kinds.
  [[nodiscard]] Index count(Index row, CellKind one, CellKind other) const {
    return std::ranges::count_if(numeric_, [&](Index col) {
      const CellKind found = kind(row, col);
      return found == one || found == other;
    });
  }
  [[nodiscard]] Index numbers_in(Index row) const {
    return count(row, CellKind::number, CellKind::missing);
  }

  [[nodiscard]] bool is_numeric_column(Index col) const {
    Index balance = 0;
    for (Index row = body_; row < sample_; ++row) {
      if (kind(row, col) != CellKind::empty) balance += kind(row, col) == CellKind::text ? -1 : 1;
    }
    return balance > 0;
  }

  [[nodiscard]] bool is_full_data(Index row) const {
    const Index texts = count(row, CellKind::text, CellKind::text);
    return rows_->width(row) >= width_ && 2 * numbers_in(row) > std::ssize(numeric_) &&
           texts < numbers_in(row);
  }

  /// A header whose names are mostly numbers: station numbers, years, or the columns' own numbers.
  [[nodiscard]] bool names_with_numbers(Index row) const {
    if (row + 1 == rows_->rows() || best_names_row(row)) return false;
    if (has_known_name(row)) return true;
    if (rows_->cell(row, 0).empty()) return has_row_labels(row + 1);
    return counts_columns(row);
  }

  /// Whether the first column holds text, or numbers the rows.
  [[nodiscard]] bool has_row_labels(Index first) const {
    double previous = -1;
    for (Index row = first; row < sample_; ++row) {
      if (kind(row, 0) == CellKind::text) continue;
      const std::string_view cell = rows_->cell(row, 0);
      const double number = is_whole_number(cell) ? cell_number(cell).value_or(-1) : -1;
      if (number <= std::exchange(previous, number)) return false;
    }
    return true;
  }

  /// pandas heads the columns of a bare array 0, 1, 2 and so on.
  [[nodiscard]] bool counts_columns(Index row) const {
    for (Index col = 0; col < width_; ++col) {
      if (rows_->cell(row, col) != std::to_string(col)) return false;
      for (Index below = row + 1; below < sample_; ++below) {
        if (is_whole_number(rows_->cell(below, col))) return false;
      }
    }
    if (width_ > 3) return true;
    throw InputError(
        "{}: line {}: this may be a row of data or the columns' numbers; put the columns' names "
        "in the first line",
        rows_->name(), rows_->line(row));
  }

  /// How many different names the row would give the columns; 0 if it cannot be the header.
  [[nodiscard]] Index names_in(Index row) const {
    std::set<std::string_view> names;
    for (Index col = 0; col < rows_->width(row); ++col) {
      if (col >= width_ && kind(row, col) != CellKind::empty) return 0;
      if (kind(row, col) != CellKind::empty) names.insert(rows_->cell(row, col));
    }
    const Index texts = count(row, CellKind::text, CellKind::text);
    const Index numbers = count(row, CellKind::number, CellKind::number);
    const bool spans = rows_->width(row) + 1 >= width_ && 2 * std::ssize(names) >= width_;
    const bool lone_title = names.size() == 1 && width_ > 1 && !rows_->cell(row, 0).empty() &&
                            !names_identity(rows_->cell(row, 0)) && !has_row_labels(row + 1);
    const bool worded = numeric_.empty() || texts > numbers || (texts > 0 && has_known_name(row)) ||
                        (numbers == 0 && count(row, CellKind::spoilt, CellKind::spoilt) > 0);
    return spans && worded && !lone_title && !is_units(row) ? std::ssize(names) : 0;
  }

  [[nodiscard]] bool has_known_name(Index row) const {
    for (Index col = 0; col < rows_->width(row); ++col) {
      const std::string_view cell = rows_->cell(row, col);
      if (names_time(cell) || names_identity(cell) || names_longitude(cell) ||
          same_word(cell, "x")) {
        return true;
      }
    }
    return false;
  }

  /// The row above `end` with the most names. Of equals it is one with a known name, or else the
  /// first after the last comment or empty line, so that a second one is read as data, and refused.
  [[nodiscard]] std::optional<Index> best_names_row(Index end) const {
    std::optional<Index> best;
    Index most = 0;
    bool gap = false;
    for (Index row = 0; row < end; ++row) {
      const Index names = names_in(row);
      gap = gap || row <= rows_->comment_rows() ||
            (row > 0 && rows_->line(row) > rows_->line(row - 1) + 1) ||
            (rows_->width(row) == 1 && kind(row, 0) == CellKind::empty);
      const bool supersedes = names == most && (has_known_name(row) || (gap && !numeric_.empty()));
      if (names > most || (best && supersedes)) {
        gap = false;
        best = row;
        most = names;
      }
      const bool settled = numeric_.empty() || has_known_name(row);
      if (settled && most >= width_ && row >= rows_->comment_rows()) break;
    }
    return best;
  }

  [[nodiscard]] bool is_units(Index row) const {
    const auto units = std::ranges::count_if(numeric_, [&](Index col) {
      const std::string_view cell = rows_->cell(row, col);
      return kind(row, col) == CellKind::text &&
             (cell.starts_with('(') || cell.starts_with('[') || cell.starts_with("°") ||
              cell.starts_with("degree"));
    });
    return 2 * units > std::ssize(numeric_) && count(row, CellKind::number, CellKind::number) == 0;
  }

  [[nodiscard]] bool is_ruler(Index row) const {
    return rows_->cell(row, width_ / 2).starts_with("---");
  }

  [[nodiscard]] bool is_title(Index row) const {
    return kind(row, 0) == CellKind::text &&
           (rows_->width(row) != width_ ||
            (numbers_in(row) == 0 && !numeric_.empty() && numeric_.front() == 0));
  }

  /// "value" over "1,5" is either a title over two columns or the header of one.
  void refuse_lone_decimal_commas(Index first) const {
    if (first == 0 || first >= sample_ || rows_->width(first - 1) != 1) return;
    if (width_ != 2 || rows_->separator() != ',') return;
    for (Index row = first; row < sample_; ++row) {
      const std::string_view fraction = rows_->cell(row, 1);
      if (!is_whole_number(rows_->cell(row, 0)) || fraction.starts_with('-')) return;
      if (!fraction.empty() && !is_whole_number(fraction)) return;
    }
    throw InputError(
        "{}: line {}: this may be two numbers, or one with a decimal comma; write decimal points, "
        "or name both columns",
        rows_->name(), rows_->line(first));
  }

  const TextRows* rows_;
  Index sample_ = 0;
  Index body_ = 0;
  Index width_ = 0;
  std::vector<Index> numeric_;
};

}  // namespace

TableHeader find_header(const TextRows& rows) { return HeaderSearch(rows).result(); }

}  // namespace sonde
