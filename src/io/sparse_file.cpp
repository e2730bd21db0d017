#include "io/sparse_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fstream>
#include <sonde/parallel/error.hpp>
#include <sstream>
#include <string_view>

namespace sonde {
namespace {

constexpr std::string_view market_banner = "%%matrixmarket";

std::string lowered_banner(std::string_view text) {
  std::string banner(text.substr(0, std::min<std::size_t>(text.find('\n'), 200)));
  for (char& c : banner) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return banner;
}

class MarketReader {
 public:
  MarketReader(std::string origin, std::string_view text)
      : origin_(std::move(origin)), rest_(text) {}

  SparseFile read() && {
    read_banner();
    if (!next_line()) fail("the file ends before the matrix's size");
    matrix_.rows = number<Index>("the number of rows");
    matrix_.cols = number<Index>("the number of columns");
    if (matrix_.rows < 1 || matrix_.cols < 1) fail("the matrix has no rows or no columns");
    if (mirror_ != 0 && matrix_.rows != matrix_.cols) fail("a symmetric matrix must be square");
    if (dense_) {
      read_columns();
    } else {
      read_entries(number<Index>("the number of entries"));
    }
    if (next_line()) fail("there are more entries than the header announces");
    return std::move(matrix_);
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError("{}: line {}: {}", origin_, line_number_, problem);
  }

  void read_banner() {
    std::istringstream words(lowered_banner(rest_).substr(market_banner.size()));
    std::string object;
    std::string format;
    std::string field;
    std::string symmetry;
    words >> object >> format >> field >> symmetry;
    dense_ = format == "array";
    pattern_ = field == "pattern";
    mirror_ = symmetry == "symmetric" ? 1 : (symmetry == "skew-symmetric" ? -1 : 0);
    if (object != "matrix" || (!dense_ && format != "coordinate") ||
        (!pattern_ && field != "real" && field != "double" && field != "integer") ||
        (mirror_ == 0 && symmetry != "general")) {
      throw InputError(
          "{}: line 1: expected a real matrix, as in \"matrix coordinate real symmetric\", found "
          "\"{} {} {} {}\"",
          origin_, object, format, field, symmetry);
    }
  }

  void skip_blanks() {
    const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
    while (!line_.empty() && blank(line_.front())) line_.remove_prefix(1);
  }

  /// Moves to the next line with content.
  bool next_line() {
    skip_blanks();
    if (!line_.empty()) fail("there is more on this line than the header allows");
    while (!rest_.empty()) {
      line_ = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
      ++line_number_;
      skip_blanks();
      if (!line_.empty() && line_.front() != '%') return true;
    }
    line_ = {};
    return false;
  }

  template <class T>
  T number(std::string_view meaning) {
    skip_blanks();
    if (line_.starts_with('+')) line_.remove_prefix(1);
    T value{};
    const auto [end, status] = std::from_chars(line_.data(), line_.data() + line_.size(), value);
    const auto used = static_cast<std::size_t>(end - line_.data());
    if (status != std::errc{} || !std::isfinite(value) ||
        (used < line_.size() && std::isspace(static_cast<unsigned char>(*end)) == 0)) {
      fail(fmt::format("expected {}, found \"{:.30}\"", meaning,
                       line_.substr(0, line_.find_first_of(" \t\r"))));
    }
    line_.remove_prefix(used);
    return value;
  }

  void add(Index row, Index col) {
    const double value = pattern_ ? 1 : number<double>("a finite number");
    if (value == 0) return;
    matrix_.entries.push_back({row, col, value});
    if (mirror_ != 0 && row != col) matrix_.entries.push_back({col, row, mirror_ * value});
  }

  void read_entries(Index count) {
    matrix_.entries.reserve(std::min<std::size_t>(count, rest_.size() / 4) *
                            (mirror_ != 0 ? 2 : 1));
    bool lower = false;
    bool upper = false;
    for (Index k = 0; k < count; ++k) {
      if (!next_line()) fail(fmt::format("the file ends after {} of {} entries", k, count));
      const auto row = number<Index>("a row number");
      const auto col = number<Index>("a column number");
      if (row < 1 || row > matrix_.rows || col < 1 || col > matrix_.cols) {
        fail(fmt::format("entry ({}, {}) lies outside the {} x {} matrix, which counts from 1", row,
                         col, matrix_.rows, matrix_.cols));
      }
      lower = lower || row > col;
      upper = upper || row < col;
      if (mirror_ != 0 && lower && upper) {
        fail("a symmetric file lists one triangle, but this one lists both; mark it \"general\"");
      }
      add(row - 1, col - 1);
    }
  }

  void read_columns() {
    for (Index col = 0; col < matrix_.cols; ++col) {
      const Index first = mirror_ == 0 ? 0 : col + (mirror_ < 0 ? 1 : 0);
      for (Index row = first; row < matrix_.rows; ++row) {
        if (!next_line()) fail("the file ends before the matrix does");
        add(row, col);
      }
    }
  }

  std::string origin_;
  std::string_view rest_;
  std::string_view line_;
  Index line_number_ = 0;
  bool dense_ = false;
  bool pattern_ = false;
  double mirror_ = 0;  ///< The factor between an entry and its unlisted transpose.
  SparseFile matrix_;
};

/// PETSc's class ids, with which each object in a binary file starts.
constexpr Index petsc_matrix_id = 1211216;
constexpr Range petsc_object_ids{1211211, 1211230};

/// The signed big-endian integer number `place` of `width` bytes each.
Index big_endian_at(std::string_view bytes, Index width, Index place) {
  std::uint64_t value = 0;
  for (const char byte : bytes.substr(place * width, width)) {
    value = (value << 8U) | static_cast<unsigned char>(byte);
  }
  return width == 4 ? static_cast<std::int32_t>(value) : static_cast<Index>(value);
}

/// MatLoad would take indices of this build's width only, and aborts on a damaged file.
SparseFile read_petsc_matrix(const std::string& origin, std::string_view bytes, Index width) {
  const auto size = static_cast<Index>(bytes.size());
  const auto integer = [&](Index place) { return big_endian_at(bytes, width, place); };
  const auto damaged = [&] {
    return InputError("{}: the PETSc matrix is cut short, damaged, or not of real doubles", origin);
  };
  if (size < 4 * width) throw damaged();
  SparseFile matrix{integer(1), integer(2), {}};
  const Index count = integer(3);
  if (count == -1) throw InputError("{}: the PETSc matrix is dense; save it as MATAIJ", origin);
  if (matrix.rows < 1 || matrix.rows > size || count < 0 || count > size) throw damaged();
  const Index values_start = (4 + matrix.rows + count) * width;
  const Index end = values_start + (8 * count);
  if (end > size) throw damaged();
  if (end < size) {
    const Index next = big_endian_at(bytes.substr(end), width, 0);
    if (next < petsc_object_ids.begin || next >= petsc_object_ids.end) throw damaged();
  }

  matrix.entries.reserve(count);
  Index k = 0;
  for (Index row = 0; row < matrix.rows; ++row) {
    const Index length = integer(4 + row);
    if (length < 0 || length > count - k) throw damaged();
    for (const Index last = k + length; k < last; ++k) {
      const Index col = integer(4 + matrix.rows + k);
      const auto value = std::bit_cast<double>(big_endian_at(bytes.substr(values_start), 8, k));
      if (col < 0 || col >= matrix.cols) throw damaged();
      if (!std::isfinite(value)) {
        throw InputError("{}: entry ({}, {}), counting from 0, is {}", origin, row, col, value);
      }
      matrix.entries.push_back({row, col, value});
    }
  }
  if (k != count) throw damaged();
  return matrix;
}

}  // namespace

SparseFile read_sparse(const std::filesystem::path& path) {
  const std::string origin = path.string();
  std::error_code status;
  const auto size = std::filesystem::file_size(path, status);
  if (status) throw InputError("{}: {}", origin, status.message());
  std::string content(size, '\0');
  if (!std::ifstream(path, std::ios::binary)
           .read(content.data(), static_cast<std::streamsize>(size))) {
    throw InputError("{}: the file cannot be read", origin);
  }

  std::string_view bytes = content;
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (lowered_banner(bytes).starts_with(market_banner)) return MarketReader(origin, bytes).read();
  for (const Index width : {4, 8}) {
    if (big_endian_at(bytes, width, 0) == petsc_matrix_id) {
      return read_petsc_matrix(origin, bytes, width);
    }
  }
  throw InputError(
      "{}: expected an uncompressed Matrix Market file, which starts with %%MatrixMarket, or a "
      "matrix in PETSc's binary format",
      origin);
}

}  // namespace sonde
