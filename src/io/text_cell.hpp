#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// What one cell of a text table holds.
namespace sonde {

enum class CellKind : std::uint8_t {
  empty,
  missing,  ///< NA, NaN and the like.
  number,
  spoilt,  ///< Meant as a number, but not plainly one: "12 m", "(3.5)", "#DIV/0!".
  text,    ///< A name or a date.
};
[[nodiscard]] CellKind cell_kind(std::string_view cell);

/// Takes a point or a comma as the decimal mark, Fortran's exponent D, and thousands separators
/// where they leave no doubt.
[[nodiscard]] std::optional<double> cell_number(std::string_view cell);

/// Whether a spreadsheet would run the text as a formula.
[[nodiscard]] bool starts_like_formula(std::string_view text);
/// Text as a cell of a CSV file, which spreadsheets keep as text and TextTable reads back.
[[nodiscard]] std::string csv_cell(std::string_view text);

}  // namespace sonde
