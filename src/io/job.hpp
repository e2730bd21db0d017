#pragma once
#include <filesystem>
#include <sonde/parallel/settings.hpp>
#include <string>
#include <vector>

/// Jobs as TOML. The caller runs Settings::reject_unknown.
namespace sonde {

/// Collective. The paths of input files come back absolute, resolved from the job's folder.
[[nodiscard]] Settings read_job(Comm comm, const std::filesystem::path& path);
/// A job as format_job wrote it.
[[nodiscard]] Settings parse_job(const std::string& text, const std::string& origin);
[[nodiscard]] std::string format_job(const Settings& job);

/// Applies "table.key=value". A value that is not TOML is text. Paths are resolved from the
/// working directory.
void override_key(Settings& job, const std::string& assignment);

/// The files that the job's input_file keys name.
[[nodiscard]] std::vector<std::filesystem::path> input_files(const Settings& job);

}  // namespace sonde
