#pragma once
#include <filesystem>
#include <sonde/parallel/monitor.hpp>

/// Checkpoints, stored as results files. All is collective.
namespace sonde {

struct Checkpoint {
  /// Of the run that it belongs to.
  std::string fingerprint;
  std::map<std::string, SavedState> stages;
};

/// Saves rank 0's. The file appears whole or not at all. Throws InputError if it cannot be written.
void write_checkpoint(Comm comm, const std::filesystem::path& path, const Checkpoint& checkpoint);

/// Throws InputError unless this release wrote the file as a checkpoint.
[[nodiscard]] Checkpoint read_checkpoint(Comm comm, const std::filesystem::path& path);

}  // namespace sonde
