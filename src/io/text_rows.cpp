#include "io/text_rows.hpp"

#include <csv.h>

#include <algorithm>
#include <cstring>
#include <sonde/parallel/error.hpp>

#include "io/file.hpp"
#include "io/text_cell.hpp"

namespace sonde {
namespace {

void refuse_binary(const File& file) {
  const std::string head = file.head(4096);
  const auto refuse = [&](std::string_view cause) {
    throw InputError("{}: {}", file.name(), cause);
  };
  if (head.starts_with("PK\x03\x04")) {
    refuse("is a zip archive, such as .xlsx or .npz; save the table as CSV, or the array as .npy");
  }
  if (head.starts_with("\x1f\x8b")) refuse("is compressed with gzip; unpack it");
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    refuse("is UTF-16 text; save it as UTF-8");
  }
  const auto controls = std::ranges::count_if(head, [](unsigned char c) { return c < '\t'; });
  if (controls > 1 + (std::ssize(head) / 50) || head.starts_with("\x89")) {
    refuse("is not HDF5, netCDF, .npy or a text table, or it is truncated");
  }
}

/// The text, with no byte-order mark and with "\n" in every line end.
std::string plain_lines(const File& file) {
  std::string text = file.head(file.size());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (auto at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
}

std::string_view trimmed_cell(std::string_view cell) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  if (cell.starts_with('\'') && starts_like_formula(cell)) cell.remove_prefix(1);
  return cell;
}

}  // namespace

/// Feeds libcsv line by line, and packs the cells into the front of the text that they came from.
class TextRows::Splitter {
 public:
  Splitter(TextRows& rows, bool strict) : rows_(&rows), strict_(strict) {
    csv_init(&parser_, CSV_EMPTY_IS_NULL | (strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&parser_, rows.separator_);
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  void run() {
    std::string& text = rows_->text_;
    if (rows_->separator_ == ' ') std::ranges::replace(text, '\t', ' ');
    Index number = 0;
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find('\n', start), text.size() - 1) + 1;
      ++number;
      if (!in_row_) row_line_ = number;
      feed(std::string_view(text).substr(start, end - start));
      start = end;
    }
    if (csv_fini(&parser_, add_cell, end_row, this) != 0) fail();
    text.resize(rows_->cell_starts_.back());
  }

 private:
  void feed(std::string_view line) {
    if (!in_row_) {
      if (line.starts_with("```") || (row_line_ == 1 && line.starts_with("sep="))) return;
      if (is_comment(line)) {
        // NumPy writes its header as a comment, so those above the data stay, as a title or header.
        if (seen_plain_row_) return;
        line.remove_prefix(1);
        if (std::ranges::count(line, '"') % 2 != 0 || starts_with_number(line)) return;
      } else {
        seen_plain_row_ = seen_plain_row_ || line.size() > 2;
      }
      const auto first = line.find_first_not_of(" \r\n");
      if (first == std::string_view::npos) return;
      line.remove_prefix(first);
    }
    in_row_ = true;
    if (csv_parse(&parser_, line.data(), line.size(), add_cell, end_row, this) != line.size()) {
      fail();
    }
  }

  static bool is_comment(std::string_view line) {
    return (line.starts_with('#') || line.starts_with('%')) &&
           (line.size() == 1 || std::strchr(" \t\r\n#%", line[1]) != nullptr ||
            line.starts_with("#x") || line.starts_with("#lon") || line.starts_with("#lat"));
  }

  [[nodiscard]] bool starts_with_number(std::string_view line) const {
    line = trimmed_cell(line);
    return cell_number(line.substr(0, line.find(rows_->separator_))).has_value();
  }

  void fail() const {
    if (!strict_) return;
    throw InputError("{}: line {}: a quotation mark is out of place or never closed", rows_->name_,
                     row_line_);
  }

  static void add_cell(void* bytes, std::size_t length, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    TextRows& rows = *splitter.rows_;
    if (bytes == nullptr && rows.separator_ == ' ') return;
    splitter.quoted_ = bytes != nullptr;
    const std::string_view cell = trimmed_cell({static_cast<const char*>(bytes), length});
    const Index start = rows.cell_starts_.back();
    std::ranges::copy(cell, rows.text_.begin() + start);
    rows.cell_starts_.push_back(start + std::ssize(cell));
  }

  static void end_row(int /*terminator*/, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    TextRows& rows = *splitter.rows_;
    splitter.in_row_ = false;
    const Index first = rows.row_starts_.back();
    const Index end = std::ssize(rows.cell_starts_) - 1;
    // A lone "" is how a table of one column says that a value is missing.
    const bool lone_gap = end == first + 1 && splitter.quoted_;
    if (rows.cell_starts_[first] == rows.cell_starts_[end] && !lone_gap) {
      rows.cell_starts_.resize(first + 1);
      return;
    }
    rows.row_starts_.push_back(end);
    rows.lines_.push_back(splitter.row_line_);
  }

  TextRows* rows_;
  bool strict_;
  csv_parser parser_{};
  Index row_line_ = 0;
  bool in_row_ = false;
  bool quoted_ = false;
  bool seen_plain_row_ = false;
};

TextRows::TextRows(std::string text, char separator)
    : text_(std::move(text)), separator_(separator) {
  Splitter(*this, false).run();
}

TextRows::TextRows(const std::filesystem::path& path) : name_(path.string()) {
  const File file(path);
  refuse_binary(file);
  text_ = plain_lines(file);
  separator_ = best_separator(text_);
  const Index lines = 1 + std::ranges::count(text_, '\n');
  lines_.reserve(lines);
  row_starts_.reserve(lines + 1);
  if (separator_ != ' ') cell_starts_.reserve(lines + 1 + std::ranges::count(text_, separator_));
  Splitter(*this, true).run();
}

/// The one that yields the most numbers in the first lines, and then the fewest scraps.
char TextRows::best_separator(std::string_view text) {
  constexpr std::size_t sample_bytes = 1 << 16;
  std::size_t end = 0;
  for (int line = 0; line < 200 && end < text.size() && (line < 5 || end < sample_bytes); ++line) {
    end = std::min(text.find('\n', end), text.size() - 1) + 1;
  }
  const std::string_view sample = text.substr(0, end);
  char best = ',';
  std::pair<Index, Index> best_score = {-1, 0};
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    const TextRows rows(std::string(sample), separator);
    std::pair<Index, Index> score = {0, 0};
    Index cut_rows = 0;
    for (Index row = 0; row < rows.rows(); ++row) {
      if (rows.width(row) > 1 && 2 * row >= rows.rows() - 1) ++cut_rows;
      for (Index col = 0; col < rows.width(row); ++col) {
        const CellKind kind = cell_kind(rows.cell(row, col));
        if (kind == CellKind::number || kind == CellKind::missing) ++score.first;
        if (kind == CellKind::spoilt || kind == CellKind::text) --score.second;
      }
    }
    // Spaces occur within names and dates, so they must do strictly better.
    const bool better =
        separator == ' ' ? score.first > std::max<Index>(best_score.first, 0) : score > best_score;
    if (4 * cut_rows > rows.rows() && better)
      std::tie(best, best_score) = std::tie(separator, score);
  }
  return best;
}

}  // namespace sonde
