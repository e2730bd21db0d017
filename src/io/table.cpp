#include "io/table.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/parallel/error.hpp>

#include "io/table_header.hpp"
#include "io/text_cell.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// Whether "1,234" could be a thousand and more.
bool may_group_thousands(std::string_view number) {
  number.remove_prefix(number.find_first_of("0123456789,"));
  const auto comma = number.find(',');
  return comma >= 1 && comma <= 3 && number.size() == comma + 4 && number.front() != '0';
}

}  // namespace

TextTable::TextTable(const std::filesystem::path& path) : cells_(path) {
  if (cells_.rows() == 0) throw InputError("{}: the file is empty", name());
  const TableHeader found = find_header(cells_);
  first_row_ = found.first_data_row;
  cols_ = found.width;
  if (rows() == 0) throw InputError("{}: has a header, but no rows of data", name());
  if (found.names_row) {
    for (Index col = 0; col < cells_.width(*found.names_row); ++col) {
      header_.emplace_back(cells_.cell(*found.names_row, col));
    }
  }
  fit_columns();
  check_decimal_mark();
  refuse_summary_row();
}

void TextTable::fit_columns() {
  const auto is_void = [&](Index col) {
    if (col < std::ssize(header_) && !header_[col].empty()) return false;
    for (Index row = 0; row < rows(); ++row) {
      if (!text(row, col).empty()) return false;
    }
    return true;
  };
  while (cols_ > 1 && is_void(cols_ - 1)) --cols_;
  // R's write.table gives the column of row names no heading.
  if (!header_.empty() && std::ssize(header_) + 1 == cols_ &&
      (text(0, 0) == "1" || holds_text(0))) {
    header_.insert(header_.begin(), "");
  }
  if (!header_.empty() && std::ssize(header_) < cols_) {
    throw InputError("{}: has {} cells, and the header names {} columns", place(0), cols_,
                     header_.size());
  }
  if (!header_.empty()) header_.resize(cols_);
  for (Index row = 0; row < rows(); ++row) {
    Index width = cells_.width(first_row_ + row);
    while (width > cols_ && text(row, width - 1).empty()) --width;
    if (width != cols_) {
      throw InputError("{}: expected {} cells, as in the other rows, found {}", place(row), cols_,
                       width);
    }
  }
}

void TextTable::check_decimal_mark() const {
  if (cells_.cells_from(first_row_).find(',') == std::string_view::npos) return;
  const auto first_number = [&](char mark, auto accept) -> std::optional<std::pair<Index, Index>> {
    for (Index row = 0; row < rows(); ++row) {
      for (Index col = 0; col < cols_; ++col) {
        const std::string_view cell = text(row, col);
        const auto last = cell.find_last_of(".,");
        if (last == std::string_view::npos || cell[last] != mark || !cell_number(cell)) continue;
        if (accept(cell) && !holds_labels(col)) return std::pair(row, col);
      }
    }
    return std::nullopt;
  };
  const auto any = [](std::string_view /*cell*/) { return true; };
  const auto comma = first_number(',', any);
  if (!comma) return;
  const auto [row, col] = *comma;
  if (const auto point = first_number('.', any)) {
    throw InputError(
        "{}: \"{}\" has a comma, and \"{}\" in line {} has a point; use one decimal mark, and no "
        "thousands separator",
        place(row, col), text(row, col), text(point->first, point->second),
        cells_.line(first_row_ + point->first));
  }
  if (cells_.separator() != ';' && !first_number(',', std::not_fn(may_group_thousands))) {
    throw InputError(
        "{}: the comma in \"{}\" may mark decimals or thousands; write a decimal point, and no "
        "thousands separator",
        place(row, col), text(row, col));
  }
}

void TextTable::refuse_summary_row() const {
  const Index last = rows() - 1;
  for (Index col = 0; col < cols_ && last > 0; ++col) {
    if (is_any_word(text(last, col), {"total", "totals", "total:", "grand total", "sum"})) {
      throw InputError("{}: \"{}\" starts a row of totals, which is not data; remove the row",
                       place(last), text(last, col));
    }
  }
}

std::optional<Index> TextTable::find_column(std::string_view name) const {
  auto col = find_word(header_, name);
  for (Index other = 0; !col && other < std::ssize(header_); ++other) {
    if (same_letters(header_[other], name)) col = other;
  }
  if (col && std::ranges::count(header_, header_[*col]) > 1) {
    throw InputError("{}: has more than one column named {}", cells_.name(), header_[*col]);
  }
  return col;
}

std::optional<Index> TextTable::find_axis(const std::string& axis) const {
  if (const auto col = find_column(axis)) return col;
  const auto found = std::ranges::find_if(header_, [&](const std::string& heading) {
    return same_word(axis_name(heading), axis) ||
           (names_longitude(axis) && names_longitude(heading)) ||
           (names_latitude(axis) && names_latitude(heading));
  });
  return found != header_.end() ? find_column(*found) : std::nullopt;
}

double TextTable::number(Index row, Index col) const {
  const std::string_view cell = text(row, col);
  const std::optional<double> value = cell_number(cell);
  if (value && !std::isinf(*value)) return *value;
  if (value) {
    throw InputError("{}: the value is {}; write NaN where there is none", place(row, col), *value);
  }
  const CellKind kind = cell_kind(cell);
  if (kind == CellKind::empty || kind == CellKind::missing) return std::nan("");
  throw InputError("{}: expected a plain number such as -1234.5, found \"{}\"", place(row, col),
                   cell.substr(0, 60));
}

bool TextTable::holds_text(Index col) const {
  // Names may look like numbers here and there, and numbers may be mistyped. Only the first column
  // gets the benefit of the doubt, since a column of numbers taken for labels would go unnoticed.
  Index texts = 0;
  Index numbers = 0;
  for (Index row = 0; row < rows() && (texts + numbers < 200 || numbers == 0); ++row) {
    const CellKind kind = cell_kind(text(row, col));
    if (kind == CellKind::text) ++texts;
    if (kind == CellKind::number || kind == CellKind::spoilt) ++numbers;
    if (col > 0 && numbers > 0) return false;
  }
  return texts > numbers;
}

bool TextTable::holds_labels(Index col) const {
  if (header_.empty()) return holds_text(col);
  const std::string& title = header_[col];
  return (col == 0 && cols_ > 1 && title.empty()) || names_time(title) || names_identity(title) ||
         holds_text(col);
}

std::vector<std::string> TextTable::row_names() const {
  std::vector<std::string> names;
  for (const char* title : {"id", "name", "station", "site", "label"}) {
    const auto col = names.empty() ? find_column(title) : std::nullopt;
    for (Index row = 0; col && row < rows(); ++row) names.emplace_back(text(row, *col));
  }
  return names;
}

std::string TextTable::place(Index row) const {
  return fmt::format("{}: line {}", name(), cells_.line(first_row_ + row));
}

std::string TextTable::place(Index row, Index col) const {
  const bool named = !header_.empty() && !header_[col].empty();
  return fmt::format("{}, column {}", place(row), named ? header_[col] : std::to_string(col + 1));
}

}  // namespace sonde
