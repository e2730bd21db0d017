#pragma once
#include <optional>

#include "io/results.hpp"

namespace sonde {

/// Nothing if the group or the attribute is absent, or if it has another type.
template <class T>
[[nodiscard]] std::optional<T> find_attribute(const Results& results, const std::string& group,
                                              const std::string& name) {
  const auto attributes = results.groups.find(group);
  if (attributes == results.groups.end()) return std::nullopt;
  const auto attribute = attributes->second.find(name);
  if (attribute == attributes->second.end()) return std::nullopt;
  const T* value = std::get_if<T>(&attribute->second);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

/// Empty if there is none.
[[nodiscard]] inline std::string text_attribute(const Results& results, const std::string& group,
                                                const std::string& name) {
  return find_attribute<std::string>(results, group, name).value_or("");
}

/// Collective. A results file without its datasets.
[[nodiscard]] inline Results read_attributes(Comm comm, const std::filesystem::path& path) {
  return read_results(comm, path, [](const std::string& /*dataset*/) { return false; });
}

}  // namespace sonde
