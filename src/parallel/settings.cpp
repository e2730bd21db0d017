#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <sonde/parallel/settings.hpp>

namespace sonde {

namespace {

std::map<std::string, JobKeys::Kind>& declared_keys() {
  static std::map<std::string, JobKeys::Kind> keys;
  return keys;
}

std::string lowered(std::string word) {
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  return word;
}

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

std::string last_part(const std::string& key) { return key.substr(key.rfind('.') + 1); }

Value::List as_list(const Value& value) {
  const auto* list = value.as<Value::List>();
  return list != nullptr ? *list : Value::List{value};
}

template <class T>
std::optional<Value> as_value(const std::optional<T>& fallback) {
  return fallback ? std::optional<Value>(*fallback) : std::nullopt;
}

}  // namespace

std::optional<double> Value::number() const {
  if (const auto* whole = as<Index>()) return static_cast<double>(*whole);
  if (const auto* real = as<double>()) return *real;
  return {};
}

std::string Value::describe() const {
  if (const auto* flag = as<bool>()) return *flag ? "true" : "false";
  if (const auto* text = as<std::string>()) return fmt::format("\"{}\"", *text);
  if (const auto* whole = as<Index>()) return fmt::format("{}", *whole);
  if (const auto* real = as<double>()) return fmt::format("{}", *real);
  std::vector<std::string> parts;
  if (const auto* list = as<List>()) {
    for (const Value& item : *list) parts.push_back(item.describe());
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  for (const auto& [key, item] : std::get<Table>(data)) {
    parts.push_back(key + " = " + item.describe());
  }
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

JobKeys::JobKeys(std::initializer_list<const char*> keys, Kind kind) {
  for (const char* key : keys) declared_keys()[key] = std::max(declared_keys()[key], kind);
}

const std::map<std::string, JobKeys::Kind>& JobKeys::all() { return declared_keys(); }

void Settings::set(const std::string& key, Value value) {
  values_.insert_or_assign(key, std::move(value));
}

void Settings::set_default(const std::string& key, Value value) {
  if (values_.emplace(key, std::move(value)).second) read_.insert(key);
}

bool Settings::has_table(const std::string& table) const {
  const auto next = values_.lower_bound(table + ".");
  return next != values_.end() && next->first.starts_with(table + ".");
}

const Value& Settings::value(const std::string& key, const std::optional<Value>& fallback) {
  if (!has(key)) {
    if (!fallback) fail(key, "this key is required");
    set(key, *fallback);
  }
  read_.insert(key);
  return values_.at(key);
}

bool Settings::flag(const std::string& key, bool fallback) {
  const Value& found = value(key, fallback);
  if (found.as<bool>() == nullptr) fail(key, "expected true or false, found {}", found.describe());
  return *found.as<bool>();
}

Index Settings::integer(const std::string& key, Index least, Index most,
                        std::optional<Index> fallback) {
  const Value& found = value(key, as_value(fallback));
  std::optional<Index> whole;
  if (const auto* exact = found.as<Index>()) whole = *exact;
  if (const auto* real = found.as<double>()) {
    if (*real == std::floor(*real) && std::abs(*real) < 0x1p62) whole = static_cast<Index>(*real);
  }
  if (!whole || *whole < least || *whole > most) {
    fail(key, "expected a whole number from {} to {}, found {}", least, most, found.describe());
  }
  return *whole;
}

double Settings::number(const std::string& key, double least, double most,
                        std::optional<double> fallback) {
  const Value& found = value(key, as_value(fallback));
  const double real = found.number().value_or(NAN);
  if (std::isfinite(real) && real >= least && real <= most) return real;
  if (most > 1e299)
    fail(key, "expected a number of at least {}, found {}", least, found.describe());
  fail(key, "expected a number from {} to {}, found {}", least, most, found.describe());
}

double Settings::positive(const std::string& key, std::optional<double> fallback) {
  const Value& found = value(key, as_value(fallback));
  const double real = found.number().value_or(NAN);
  if (std::isfinite(real) && real > 0) return real;
  fail(key, "expected a positive number, found {}", found.describe());
}

std::vector<double> Settings::numbers(const std::string& key) {
  std::vector<double> all;
  for (const Value& item : as_list(value(key))) {
    all.push_back(item.number().value_or(NAN));
    if (!std::isfinite(all.back())) fail(key, "expected numbers, found {}", item.describe());
  }
  return all;
}

std::string Settings::text(const std::string& key, const std::optional<std::string>& fallback) {
  const Value& found = value(key, as_value(fallback));
  if (found.as<std::string>() == nullptr) {
    fail(key, "expected text in quotes, found {}", found.describe());
  }
  return *found.as<std::string>();
}

std::vector<std::string> Settings::texts(const std::string& key) {
  std::vector<std::string> all;
  for (const Value& item : as_list(value(key))) {
    if (item.as<std::string>() == nullptr) {
      fail(key, "expected text in quotes, found {}", item.describe());
    }
    all.push_back(*item.as<std::string>());
  }
  return all;
}

std::string Settings::choice(const std::string& key, const std::vector<std::string>& choices,
                             const std::optional<std::string>& fallback) {
  if (!has(key) && !fallback) fail(key, "this key is required: {}", fmt::join(choices, ", "));
  const std::string typed = text(key, fallback);
  const std::string word = lowered(typed);
  if (std::ranges::find(choices, word) == choices.end()) {
    fail(key, "expected one of {}; found \"{}\"", fmt::join(choices, ", "), typed);
  }
  set(key, word);
  return word;
}

void Settings::reject_unknown() const {
  for (const auto& entry : values_) {
    const std::string& key = entry.first;
    if (JobKeys::all().contains(key)) continue;
    std::vector<std::string> known;
    std::vector<std::string> in_other_tables;
    for (const auto& declared : JobKeys::all()) {
      known.push_back(declared.first);
      if (last_part(declared.first) == last_part(key)) in_other_tables.push_back(declared.first);
    }
    fail(key, "unknown key; did you mean {}?",
         nearest_word(key, in_other_tables.empty() ? known : in_other_tables));
  }
}

void Settings::reject_unread(const std::string& table) const {
  for (const auto& entry : values_) {
    if (entry.first.starts_with(table + ".") && !read_.contains(entry.first)) {
      fail(entry.first, "this key has no effect in this job; remove it");
    }
  }
}

void Settings::fail_with(const std::string& key, const std::string& problem) const {
  throw InputError("{}: {}: {}", origin_, key, problem);
}

std::string nearest_word(const std::string& word, const std::vector<std::string>& choices) {
  const std::string start = lowered(word.substr(0, 100));
  const auto distance = [&](const std::string& c) { return edit_distance(start, lowered(c)); };
  return choices.empty() ? std::string() : *std::ranges::min_element(choices, {}, distance);
}

}  // namespace sonde
