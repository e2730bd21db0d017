#include "io/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace sonde {
bool same_word(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

bool same_letters(std::string_view a, std::string_view b) {
  const auto squeezed = [](std::string_view name) {
    std::string letters(name);
    std::erase_if(letters, [](char c) { return c == ' ' || c == '_'; });
    return letters;
  };
  return same_word(squeezed(a), squeezed(b));
}

bool is_any_word(std::string_view word, std::initializer_list<std::string_view> list) {
  return std::ranges::any_of(list, [&](std::string_view entry) { return same_word(entry, word); });
}

std::optional<Index> find_word(std::span<const std::string> list, std::string_view word) {
  auto found = std::ranges::find(list, word);
  if (found == list.end()) {
    found = std::ranges::find_if(list, [&](const auto& entry) { return same_word(entry, word); });
  }
  if (found == list.end()) return std::nullopt;
  return found - list.begin();
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const auto length = std::min(text.find_first_of(" ,"), text.size());
    if (length > 0) words.emplace_back(text.substr(0, length));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return words;
}

std::string list_words(std::span<const std::string> list) {
  constexpr std::size_t most = 30;
  return fmt::format("{}{}", fmt::join(list.first(std::min(most, list.size())), ", "),
                     list.size() > most ? ", ..." : "");
}

std::string_view without_unit(std::string_view name) {
  name = name.substr(0, name.find_first_of("([", 1));
  name = name.substr(0, name.find_last_not_of(' ') + 1);
  const auto cut = name.find_last_of("_ ");
  const bool has_unit =
      cut != std::string_view::npos && is_any_word(name.substr(cut + 1), {"deg", "degrees", "dd"});
  return has_unit ? name.substr(0, cut) : name;
}

std::string axis_name(std::string_view heading) {
  std::string name(without_unit(heading));
  const bool numbered = name.size() > 1 && same_word(name.substr(0, 1), "x") &&
                        name.find_first_not_of("0123456789", 1) == std::string::npos;
  if (numbered || is_any_word(name, {"x", "y", "z"})) {
    name[0] = static_cast<char>(std::tolower(name[0]));
  }
  return name;
}

bool names_longitude(std::string_view name) {
  return is_any_word(without_unit(name),
                     {"lon", "lons", "long", "lng", "longitude", "longitudes", "nav_lon", "xlong"});
}

bool names_latitude(std::string_view name) {
  return is_any_word(without_unit(name),
                     {"lat", "lats", "latitude", "latitudes", "nav_lat", "xlat"});
}

bool names_time(std::string_view name) {
  return is_any_word(without_unit(name),
                     {"time", "date", "datetime", "timestamp", "year", "month", "day", "hour"});
}

bool names_identity(std::string_view name) {
  return is_any_word(name, {"id", "name", "label", "station", "site", "index", "#", "unnamed: 0"});
}

}  // namespace sonde
