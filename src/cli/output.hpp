#pragma once
#include <optional>

#include "io/checkpoint.hpp"
#include "io/results.hpp"

namespace sonde {

/// Guards a run's output and its checkpoint. All is collective.
class Output {
 public:
  /// Throws InputError if the output would replace a folder, a device or one of `inputs`.
  Output(Comm comm, std::filesystem::path path, const std::vector<std::filesystem::path>& inputs);

  [[nodiscard]] const std::filesystem::path& checkpoint_path() const { return checkpoint_; }

  /// The attributes of the output, if the run with this fingerprint has already written it.
  /// Throws InputError if any other file is in its place.
  [[nodiscard]] std::optional<Results> finished(const std::string& fingerprint) const;

  /// What the run with this fingerprint has saved, if anything. Any other file in the checkpoint's
  /// place is an InputError, unless `force` allows its replacement.
  [[nodiscard]] Checkpoint saved(const std::string& fingerprint, bool force) const;

  /// Removes what killed runs have left half written. Throws InputError if nothing can be written.
  void prepare() const;
  void remove_checkpoint() const;
  /// Removes the checkpoint only if it belongs to the run with this fingerprint.
  void remove_own_checkpoint(const std::string& fingerprint) const;

 private:
  [[nodiscard]] bool exists(const std::filesystem::path& path) const;

  Comm comm_;
  std::filesystem::path path_;
  std::filesystem::path checkpoint_;
};

}  // namespace sonde
