#pragma once
#include <optional>

#include "cli/command.hpp"
#include "io/checkpoint.hpp"

namespace sonde {

/// The files that a run writes, and their guards. All is collective.
class Output {
 public:
  /// Throws InputError if one of them would replace a folder, a device or one of `inputs`.
  Output(Comm comm, const Arguments& arguments, const std::vector<std::filesystem::path>& inputs);

  [[nodiscard]] const std::filesystem::path& checkpoint_path() const { return checkpoint_; }

  /// The attributes of the results, if the run with this fingerprint has already written them.
  /// Any other file in their place is an InputError. Under --force it finds nothing.
  [[nodiscard]] std::optional<Results> finished(const std::string& fingerprint) const;

  /// What the run with this fingerprint has saved, if anything. Any other file in the checkpoint's
  /// place is an InputError, except under --force.
  [[nodiscard]] Checkpoint saved(const std::string& fingerprint) const;

  /// Throws InputError if they cannot be written. Removes what killed runs have left half written.
  void require_writable() const;
  /// Writes the results, and then removes the checkpoint.
  void write(Results& results) const;

 private:
  [[nodiscard]] bool exists(const std::filesystem::path& path) const;
  /// Nothing if the file is no checkpoint of that run.
  [[nodiscard]] std::optional<Checkpoint> own_checkpoint(const std::string& fingerprint) const;
  void remove_checkpoint() const;

  Comm comm_;
  bool force_;
  std::filesystem::path path_;
  std::filesystem::path checkpoint_;
  /// Empty unless it is asked for.
  std::filesystem::path xdmf_;
};

}  // namespace sonde
