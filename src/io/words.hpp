#pragma once
#include <initializer_list>
#include <optional>
#include <sonde/parallel/comm.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The names that users give to columns and variables. Letter case never matters.
namespace sonde {

[[nodiscard]] bool same_word(std::string_view a, std::string_view b);
/// The same but for spaces and underscores: "mu_without" and "Mu Without".
[[nodiscard]] bool same_letters(std::string_view a, std::string_view b);
[[nodiscard]] bool is_any_word(std::string_view word, std::initializer_list<std::string_view> list);
/// An exact match comes before one in another letter case.
[[nodiscard]] std::optional<Index> find_word(std::span<const std::string> list,
                                             std::string_view word);
/// The pieces between spaces and commas.
[[nodiscard]] std::vector<std::string> split_words(std::string_view text);
/// "a, b, c", cut short if there are many.
[[nodiscard]] std::string list_words(std::span<const std::string> list);

/// "x" for "x (m)".
[[nodiscard]] std::string_view without_unit(std::string_view name);
/// A column's heading as the name of an axis: without its unit, and with x, y, z and x1, x2, ...
/// in lower case.
[[nodiscard]] std::string axis_name(std::string_view heading);

/// These two also pass a unit after the name, as in "Longitude (deg)".
[[nodiscard]] bool names_longitude(std::string_view name);
[[nodiscard]] bool names_latitude(std::string_view name);
[[nodiscard]] bool names_time(std::string_view name);
/// id, name, station and the like.
[[nodiscard]] bool names_identity(std::string_view name);

}  // namespace sonde
