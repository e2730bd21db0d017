#include "io/text_cell.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iomanip>
#include <regex>
#include <sstream>

#include "io/words.hpp"

namespace sonde {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const char* first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (end != first + text.size() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc()) return value;
  return std::strtod(std::string(text).c_str(), nullptr);  // Overflow to Inf, or underflow to 0.
}

/// Thousands separators that cannot be a decimal mark: "1,234.5", "1.234,5", "1'234", and no-break
/// spaces.
std::optional<double> grouped_number(std::string_view cell) {
  if (cell.find_first_of(".,'\xA0\xAF") == std::string_view::npos) return std::nullopt;
  static const std::regex grouped(R"((-?[1-9]\d{0,2}(?:(?:,\d{3})+(?=\.)|(?:\.\d{3})+(?=,)|)"
                                  "(?:(?:'|\u00A0|\u202F)\\d{3})+))(?:[.,](\\d+))?");
  std::match_results<std::string_view::iterator> parts;
  if (!std::regex_match(cell.begin(), cell.end(), parts, grouped)) return std::nullopt;
  std::string whole = parts[1];
  std::erase_if(whole, [](unsigned char c) { return c != '-' && std::isdigit(c) == 0; });
  return plain_number(whole + '.' + parts[2].str());
}

/// One run of digits and their marks, with signs or symbols before it and at most a unit after.
bool resembles_number(std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto first = cell.find_first_of(decimal_digits);
  if (first == std::string_view::npos) {
    const bool wide_digits = cell.find("\xEF\xBC") != std::string_view::npos;
    const bool placeholder = cell.find_first_not_of("-.?*#") == std::string_view::npos;
    return wide_digits || placeholder || is_any_word(cell, {"#VALUE!", "#NUM!", "#REF!", "#NAME?"});
  }
  if (cell == "#DIV/0!") return true;
  const std::string_view before = cell.substr(0, first);
  if (before.size() > 4 || std::ranges::any_of(before, is_letter)) return false;
  const std::string_view run = cell.substr(first, cell.find_last_of(decimal_digits) + 1 - first);
  const bool dotted_date = std::ranges::count(run, '.') == 2 && run.size() <= 10;
  const bool has_exponent = cell_number(run).has_value();
  // The bytes past ASCII are those of no-break spaces, degrees, minutes and seconds.
  return has_exponent || (!dotted_date && std::ranges::all_of(run, [](unsigned char c) {
           return std::isdigit(c) != 0 || c == '.' || c == ',' || c == ' ' || c == '\'' ||
                  c >= 0x80;
         }));
}

}  // namespace

std::optional<double> cell_number(std::string_view cell) {
  if (const auto value = plain_number(cell)) return value;
  constexpr std::string_view minus_sign = "\u2212";
  const bool negative = cell.starts_with(minus_sign);
  if (negative || cell.starts_with('+')) {
    cell.remove_prefix(negative ? minus_sign.size() : 1);
    if (cell.starts_with('-')) return std::nullopt;
  }
  std::array<char, 64> respelt{};
  if (cell.size() > respelt.size()) return std::nullopt;
  const bool fractional = cell.find('.') != std::string_view::npos;
  std::ranges::transform(cell, respelt.begin(), [&](char c) {
    if (fractional && (c == 'D' || c == 'd')) return 'e';
    return c == ',' ? '.' : c;
  });
  auto value = plain_number({respelt.data(), cell.size()});
  if (!value) value = grouped_number(cell);
  return value && negative ? -*value : value;
}

CellKind cell_kind(std::string_view cell) {
  if (cell.empty()) return CellKind::empty;
  if (const auto value = cell_number(cell)) {
    return std::isnan(*value) ? CellKind::missing : CellKind::number;
  }
  if (is_any_word(cell, {"NA", "N/A", "#N/A", "<NA>", "null", "none", "missing"})) {
    return CellKind::missing;
  }
  return resembles_number(cell) ? CellKind::spoilt : CellKind::text;
}

bool starts_like_formula(std::string_view text) {
  const auto first = text.find_first_not_of("' \t\r\n");
  return first != std::string_view::npos && text.find_first_of("=+-@") == first;
}

std::string csv_cell(std::string_view text) {
  std::string cell = starts_like_formula(text) ? "'" : "";
  cell += text;
  if (cell.find_first_of(",;|#\"\t\r\n") == std::string::npos) return cell;
  std::ostringstream quoted;
  quoted << std::quoted(cell, '"', '"');
  return quoted.str();
}

}  // namespace sonde
