#pragma once
#include "cli/command.hpp"

/// What makes two runs the same. Input files count by their contents, so they may be moved or
/// staged between runs. All is collective.
namespace sonde {

struct Identity {
  /// Of the command, its options, the job without [run], and every input file.
  std::string fingerprint;
  /// A line `key = checksum` for each key of the job that names files.
  std::string checksums;
};

[[nodiscard]] bool names_files(const std::string& key, const Value& value);

/// Call it before the command fills in the job's defaults.
[[nodiscard]] Identity identify(Comm comm, const Arguments& arguments, const Settings& job);

/// Throws InputError unless the files that the job names have the recorded `checksums`.
void require_unchanged_inputs(const Settings& job, const Identity& identity,
                              const std::string& checksums);

/// The files that the command line itself names, the job included.
[[nodiscard]] std::vector<std::filesystem::path> argument_files(const Arguments& arguments);

}  // namespace sonde
