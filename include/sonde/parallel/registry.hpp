#pragma once
#include <map>
#include <sonde/parallel/settings.hpp>
#include <string>
#include <utility>
#include <vector>

namespace sonde {

/// The table of one kind of part: kernels, bases, rules, methods, readers or commands.
/// A part enters it by one line in its own file:
///
///     const Registered<SpaceMaker> matern_entry("matern", make_matern);
template <class Entry>
class Registered {
 public:
  Registered(const std::string& name, Entry entry) { table().emplace(name, std::move(entry)); }

  [[nodiscard]] static std::vector<std::string> names() {
    std::vector<std::string> all;
    all.reserve(table().size());
    for (const auto& row : table()) all.push_back(row.first);
    return all;
  }
  [[nodiscard]] static const Entry* find(const std::string& name) {
    const auto row = table().find(name);
    return row == table().end() ? nullptr : &row->second;
  }
  /// The entry that `key` names. Throws InputError with the choices if there is none.
  [[nodiscard]] static const Entry& chosen(Settings& job, const std::string& key,
                                           const std::optional<std::string>& fallback = {}) {
    return table().at(job.choice(key, names(), fallback));
  }

 private:
  static std::map<std::string, Entry>& table() {
    static std::map<std::string, Entry> rows;
    return rows;
  }
};

}  // namespace sonde
