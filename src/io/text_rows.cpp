#include "io/text_rows.hpp"

#include <algorithm>
#include <locale>
#include <numeric>
#include <sonde/parallel/error.hpp>

#include "io/file.hpp"
#include "io/text_cell.hpp"
#include "io/words.hpp"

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

/// Names end up in results, whose readers take nothing but UTF-8.
void require_utf8(const File& file, std::string_view text) {
  if ((std::reduce(text.begin(), text.end(), char{0}, std::bit_or<>()) & 0x80) == 0) {
    return;
  }
  const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::mbstate_t state{};
  for (std::size_t at = 0; at < text.size();) {
    const auto* first = reinterpret_cast<const char8_t*>(text.data());
    const int valid = decoder.length(state, first + at, first + text.size(), 1 << 20);
    at += valid;
    if (valid > 0) continue;
    throw InputError("{}: line {}: is not UTF-8 text; save the table as \"CSV UTF-8\"", file.name(),
                     1 + std::ranges::count(text.substr(0, at), '\n'));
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

struct SeparatorScore {
  Index numbers = 0;
  /// Cells that are no number, in all rows and in the later half, which holds no title.
  Index scraps = 0;
  Index late_scraps = 0;
  /// Of the later half.
  Index cut_rows = 0;
};

SeparatorScore score_separator(const TextRows& rows) {
  SeparatorScore score;
  for (Index row = 0; row < rows.rows(); ++row) {
    const bool late = 2 * row >= rows.rows() - 1;
    if (late && rows.width(row) > 1) ++score.cut_rows;
    for (Index col = 0; col < rows.width(row); ++col) {
      const CellKind kind = cell_kind(rows.cell(row, col));
      if (kind == CellKind::number || kind == CellKind::missing) ++score.numbers;
      if (kind != CellKind::spoilt && kind != CellKind::text) continue;
      ++score.scraps;
      if (late) ++score.late_scraps;
    }
  }
  return score;
}

bool is_better(const SeparatorScore& score, const SeparatorScore& best, char separator) {
  // Spaces occur within names and dates too, as in "Buoy 2".
  if (separator == ' ')
    return score.numbers >= best.numbers && score.late_scraps < best.late_scraps;
  return std::pair(score.numbers, -score.scraps) > std::pair(best.numbers, -best.scraps);
}

}  // namespace

/// Packs the cells into the front of the text that they came from. Quotes follow RFC 4180; one that
/// does not enclose a whole cell is an ordinary character.
class TextRows::Splitter {
 public:
  /// A quote that never closes is an error only if `strict`, since a sample may end within one.
  Splitter(TextRows& rows, bool strict)
      : rows_(&rows), separator_(rows.separator_), strict_(strict), rest_(rows.text_) {}

  void run() {
    if (separator_ == ' ') std::ranges::replace(rows_->text_, '\t', ' ');
    while (!rest_.empty()) {
      take_line();
      const bool comment = is_comment();
      if (comment) line_.remove_prefix(1);
      if (!is_skipped(comment)) add_row(comment);
    }
    rows_->text_.resize(rows_->cell_starts_.back());
  }

 private:
  void take_line() {
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
    ++number_;
  }

  [[nodiscard]] bool above_data() const { return rows_->rows() == rows_->comment_rows_; }
  [[nodiscard]] std::string_view first_word(std::string_view text) const {
    return text.substr(0, text.find(separator_));
  }

  /// A name may start with # too, so a comment needs a blank after it, unless it names the axes.
  [[nodiscard]] bool is_comment() const {
    if (!line_.starts_with('#') && !line_.starts_with('%')) return false;
    const std::string_view text = line_.substr(1);
    if (text.empty() || text.find_first_of(" \t\r#%") == 0) return true;
    const std::string_view word = first_word(text);
    return above_data() &&
           (names_longitude(word) || names_latitude(word) || is_any_word(word, {"x", "x1"}));
  }

  /// NumPy writes its header as a comment, so those above the data stay, as a title or header.
  [[nodiscard]] bool is_skipped(bool comment) const {
    if (!comment) return line_.starts_with("```") || (number_ == 1 && line_.starts_with("sep="));
    return !above_data() || line_.find('"') != std::string_view::npos ||
           cell_number(first_word(trimmed_cell(line_))).has_value();
  }

  void add_row(bool comment) {
    const Index first_line = number_;
    bool quoted = false;
    for (;; line_.remove_prefix(1)) {
      skip_blanks();
      if (separator_ == ' ' && line_.empty()) break;
      quoted = line_.starts_with('"') && add_quoted_cell();
      if (!quoted) {
        const std::string_view cell = first_word(line_);
        line_.remove_prefix(cell.size());
        add_cell(cell);
      }
      if (line_.empty()) break;
    }
    std::vector<Index>& starts = rows_->cell_starts_;
    const Index first = rows_->row_starts_.back();
    const Index end = std::ssize(starts) - 1;
    // A lone "" is how a table of one column says that a value is missing.
    if (starts[first] == starts[end] && !(quoted && end == first + 1)) {
      starts.resize(first + 1);
      return;
    }
    rows_->row_starts_.push_back(end);
    rows_->lines_.push_back(first_line);
    if (comment) ++rows_->comment_rows_;
  }

  [[nodiscard]] bool is_padding(char c) const {
    return c == ' ' || c == '\r' || (c == '\t' && separator_ != '\t');
  }
  void skip_blanks() {
    while (!line_.empty() && is_padding(line_.front())) line_.remove_prefix(1);
  }

  /// False, with nothing consumed, if more than blanks follows the closing quote.
  bool add_quoted_cell() {
    const std::string_view text(line_.data() + 1, rest_.data() + rest_.size());
    std::string cell;
    std::size_t at = 0;
    for (;; ++at) {
      const std::size_t quote = text.find('"', at);
      if (quote == std::string_view::npos) {
        if (!strict_) return false;
        throw InputError("{}: line {}: a quotation mark is never closed", rows_->name_, number_);
      }
      cell += text.substr(at, quote - at);
      at = quote + 1;
      if (at == text.size() || text[at] != '"') break;
      cell += '"';
    }
    while (at < text.size() && text[at] != separator_ && is_padding(text[at])) ++at;
    if (at < text.size() && text[at] != separator_ && text[at] != '\n') return false;
    number_ += std::ranges::count(cell, '\n') - 1;
    rest_ = text.substr(at);
    take_line();
    add_cell(cell);
    return true;
  }

  void add_cell(std::string_view cell) {
    cell = trimmed_cell(cell);
    const Index start = rows_->cell_starts_.back();
    std::char_traits<char>::move(&rows_->text_[start], cell.data(), cell.size());
    rows_->cell_starts_.push_back(start + std::ssize(cell));
  }

  TextRows* rows_;
  char separator_;
  bool strict_;
  /// What is left of the present line, and the lines after it.
  std::string_view line_;
  std::string_view rest_;
  Index number_ = 0;
};

TextRows::TextRows(std::string text, char separator)
    : text_(std::move(text)), separator_(separator) {
  Splitter(*this, false).run();
}

TextRows::TextRows(const std::filesystem::path& path) : name_(path.string()) {
  const File file(path);
  refuse_binary(file);
  text_ = plain_lines(file);
  require_utf8(file, text_);
  separator_ = best_separator(text_);
  // A guess from the start of the file spares the copies that growing would make.
  const std::string_view start = std::string_view(text_).substr(0, 1 << 20);
  const auto expected = [&](char mark) {
    const double share = static_cast<double>(text_.size()) / static_cast<double>(start.size() + 1);
    return 2 +
           static_cast<Index>(1.1 * share * static_cast<double>(std::ranges::count(start, mark)));
  };
  lines_.reserve(expected('\n'));
  row_starts_.reserve(expected('\n'));
  cell_starts_.reserve(expected('\n') + expected(separator_));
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
  std::optional<SeparatorScore> best_score;
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    const TextRows rows(std::string(sample), separator);
    const SeparatorScore score = score_separator(rows);
    if (4 * score.cut_rows <= rows.rows() || (separator == ' ' && score.numbers == 0)) continue;
    if (best_score && !is_better(score, *best_score, separator)) continue;
    best = separator;
    best_score = score;
  }
  return best;
}

}  // namespace sonde
