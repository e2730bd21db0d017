#include "io/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "io/file.hpp"

namespace sonde {
namespace {

constexpr Index largest_job_bytes = Index{16} << 20;

Value from_toml(const toml::node& node);

/// In the order typed, which toml++ does not keep.
Value::Table entries_of(const toml::table& table) {
  std::vector<std::pair<const toml::key*, const toml::node*>> nodes;
  for (const auto& [key, node] : table) nodes.emplace_back(&key, &node);
  std::ranges::sort(nodes, [](const auto& a, const auto& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  Value::Table entries;
  for (const auto& [key, node] : nodes) entries.emplace_back(key->str(), from_toml(*node));
  return entries;
}

Value from_toml(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* integer = node.as_integer()) return Index{integer->get()};
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* table = node.as_table()) return entries_of(*table);
  if (const auto* array = node.as_array()) {
    Value::List list;
    for (const toml::node& item : *array) list.push_back(from_toml(item));
    return list;
  }
  std::ostringstream date;
  date << toml::toml_formatter(node);
  return date.str();
}

std::string toml_string(const std::string& text) {
  const toml::value<std::string> node(text);
  std::ostringstream out;
  out << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string toml_key(const std::string& key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  });
  return bare ? key : toml_string(key);
}

std::string to_toml(const Value& value) {
  if (const auto* flag = value.as<bool>()) return fmt::to_string(*flag);
  if (const auto* integer = value.as<Index>()) return fmt::to_string(*integer);
  if (const auto* text = value.as<std::string>()) return toml_string(*text);
  if (const auto* real = value.as<double>()) {
    const std::string digits = fmt::to_string(*real);
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  std::vector<std::string> items;
  if (const auto* list = value.as<Value::List>()) {
    for (const Value& item : *list) items.push_back(to_toml(item));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  for (const auto& [key, item] : *value.as<Value::Table>()) {
    items.push_back(toml_key(key) + " = " + to_toml(item));
  }
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

/// Visits the strings of a value, at any depth.
void visit_strings(Value& value, const std::function<void(std::string&)>& visit) {
  if (auto* text = std::get_if<std::string>(&value.data)) visit(*text);
  if (auto* list = std::get_if<Value::List>(&value.data)) {
    for (Value& item : *list) visit_strings(item, visit);
  }
  if (auto* table = std::get_if<Value::Table>(&value.data)) {
    for (auto& entry : *table) visit_strings(entry.second, visit);
  }
}

bool names_input_files(const std::string& key) {
  const auto row = JobKeys::all().find(key);
  return row != JobKeys::all().end() && row->second == JobKeys::Kind::input_file;
}

void set_resolved(Settings& job, const std::string& key, Value value,
                  const std::filesystem::path& folder) {
  if (names_input_files(key)) {
    visit_strings(value, [&](std::string& text) {
      if (text.empty()) job.fail(key, "expected the name of a file, found an empty text");
      // Only the folder is made canonical: a link keeps the name that the user knows it by.
      const std::filesystem::path path = folder / text;
      std::error_code error;
      const auto parent = std::filesystem::canonical(path.parent_path(), error);
      text = (error ? path : parent / path.filename()).string();
    });
  }
  job.set(key, std::move(value));
}

std::string line_of(const std::string& text, std::size_t number) {
  std::istringstream lines(text);
  std::string line;
  for (std::size_t i = 0; i < number; ++i) std::getline(lines, line);
  std::erase_if(line, [](unsigned char c) { return std::iscntrl(c) != 0; });
  return line.substr(0, 100);
}

}  // namespace

Settings parse_job(const std::string& text, const std::string& origin) {
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    throw InputError("{}: line {}: not valid TOML: {}\n  {}", origin, line, error.description(),
                     line_of(text, line));
  }
  Settings job;
  job.set_origin(origin);
  for (const auto& [name, value] : entries_of(root)) {
    if (const auto* table = value.as<Value::Table>()) {
      for (const auto& [key, item] : *table) job.set(fmt::format("{}.{}", name, key), item);
    } else {
      job.set(name, value);
    }
  }
  return job;
}

Settings read_job(Comm comm, const std::filesystem::path& path) {
  std::string text;
  comm.agree([&] {
    if (!comm.is_root()) return;
    text = File(path).head(largest_job_bytes + 1);
    if (text.find('\0') != std::string::npos) {
      throw InputError("{}: expected a job in TOML, as UTF-8 text; found binary data or UTF-16",
                       path.string());
    }
    if (std::ssize(text) > largest_job_bytes) {
      throw InputError("{}: a job file may hold at most {} MiB", path.string(),
                       largest_job_bytes >> 20);
    }
  });
  comm.broadcast(text);
  const Settings typed = parse_job(text, path.string());
  Settings job;
  job.set_origin(typed.origin());
  const auto folder = std::filesystem::absolute(path).parent_path();
  for (const auto& [key, value] : typed.values()) set_resolved(job, key, value, folder);
  return job;
}

std::string format_job(const Settings& job) {
  std::map<std::string, std::string> tables;
  for (const auto& [key, value] : job.values()) {
    const auto dot = key.find('.');
    const std::string table = dot == std::string::npos ? "" : key.substr(0, dot);
    tables[table] += fmt::format("{} = {}\n", toml_key(key.substr(dot + 1)), to_toml(value));
  }
  std::string text;
  for (const auto& [table, lines] : tables) {
    if (!table.empty()) text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", toml_key(table));
    text += lines;
  }
  return text;
}

void override_key(Settings& job, const std::string& assignment) {
  const auto equals = assignment.find('=');
  std::string key = assignment.substr(0, equals);
  std::erase(key, ' ');
  if (equals == std::string::npos || key.empty()) {
    throw InputError("--set {}: expected table.key=value", assignment);
  }
  std::string text = assignment.substr(equals + 1);
  text.erase(0, text.find_first_not_of(' '));
  const auto parsed = [&]() -> Value {
    try {
      return from_toml(toml::parse("value = " + text).at("value"));
    } catch (const toml::parse_error&) {
      return text;
    }
  };
  set_resolved(job, key, parsed(), std::filesystem::current_path());
}

std::vector<std::filesystem::path> input_files(const Settings& job) {
  std::vector<std::filesystem::path> paths;
  for (auto [key, value] : job.values()) {
    if (!names_input_files(key)) continue;
    visit_strings(value, [&](const std::string& text) { paths.emplace_back(text); });
  }
  return paths;
}

}  // namespace sonde
