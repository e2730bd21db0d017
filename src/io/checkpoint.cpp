#include "io/checkpoint.hpp"

#include <sonde/parallel/error.hpp>

#include "io/attribute.hpp"

namespace sonde {

// Entry i is the group /i, since the names of stages and entries need not be valid HDF5 names.

void write_checkpoint(Comm comm, const std::filesystem::path& path, const Checkpoint& checkpoint) {
  Results file;
  file.groups["/"] = {{"format_version", format_version},
                      {"version", std::string(SONDE_VERSION)},
                      {"checkpoint_of", checkpoint.fingerprint},
                      {"summary", std::string("A checkpoint. Repeat its command to resume.\n")}};
  if (comm.is_root()) {
    for (const auto& [stage, state] : checkpoint.stages) {
      for (const auto& [name, values] : state) {
        const auto group = fmt::format("/{}", file.groups.size());
        file.groups[group] = {{"stage", stage}, {"name", name}};
        if (!values.empty()) file.put(group + "/values", "entry" + group.substr(1), values);
      }
    }
  }
  write_results(comm, path, file);
}

Checkpoint read_checkpoint(Comm comm, const std::filesystem::path& path) {
  Results file =
      read_results(comm, path, [](const auto& name) { return name.ends_with("values"); });
  Checkpoint checkpoint{text_attribute(file, "/", "checkpoint_of"), {}};
  if (checkpoint.fingerprint.empty() || text_attribute(file, "/", "version") != SONDE_VERSION) {
    throw InputError("{}: not a checkpoint of sonde {}", path.string(), SONDE_VERSION);
  }
  for (const auto& [group, attributes] : file.groups) {
    if (!attributes.contains("stage")) continue;
    auto& state = checkpoint.stages[text_attribute(file, group, "stage")];
    state[text_attribute(file, group, "name")] =
        std::move(std::get<std::vector<double>>(file.datasets[group + "/values"].values));
  }
  return checkpoint;
}

}  // namespace sonde
