#include "cli/identity.hpp"

#include <fmt/ranges.h>

#include <sstream>

#include "io/checksum.hpp"
#include "io/job.hpp"

namespace sonde {
namespace {

namespace fs = std::filesystem;

constexpr const char* absent_file = "absent";

std::string content_checksum(Comm comm, const fs::path& path) {
  std::error_code ignored;
  // The command names a missing file better than this could.
  return comm.any(!fs::is_regular_file(path, ignored)) ? absent_file : file_checksum(comm, path);
}

/// `value` with each path replaced by its file's checksum.
Value by_content(Comm comm, Value value) {
  if (auto* path = std::get_if<std::string>(&value.data)) return content_checksum(comm, *path);
  if (auto* list = std::get_if<Value::List>(&value.data)) {
    for (auto& item : *list) item = by_content(comm, item);
  } else if (auto* table = std::get_if<Value::Table>(&value.data)) {
    for (auto& entry : *table) entry.second = by_content(comm, entry.second);
  }
  return value;
}

std::string describe_options(Comm comm, const Arguments& arguments) {
  auto text = fmt::format("{}\n{}\n{}\n{}\n{}\n", arguments.command, arguments.estimator,
                          arguments.layout, arguments.part, fmt::join(arguments.variables, "\t"));
  if (arguments.missing) text += fmt::format("missing {}\n", *arguments.missing);
  auto files = argument_files(arguments);
  const bool reads_job_file = arguments.command != "fit" && arguments.command != "merge";
  // A job counts by its keys, not by its comments.
  if (reads_job_file && !arguments.inputs.empty()) files.erase(files.begin());
  for (const auto& file : files) text += content_checksum(comm, file) + "\n";
  return text + fmt::format("at {}\n", !arguments.at.empty());
}

}  // namespace

bool names_files(const std::string& key, const Value& value) {
  return !input_files(Settings{{key, value}}).empty();
}

Identity identify(Comm comm, const Arguments& arguments, const Settings& job) {
  Identity identity;
  Settings essence;
  for (const auto& [key, value] : job.values()) {
    if (key.starts_with("run.")) continue;
    essence.set(key, value);
    if (!names_files(key, value)) continue;
    const Value checksums = by_content(comm, value);
    essence.set(key, checksums);
    identity.checksums += fmt::format("{} = {}\n", key, checksums.describe());
  }
  identity.fingerprint = text_checksum(describe_options(comm, arguments) + format_job(essence));
  return identity;
}

void require_unchanged_inputs(const Settings& job, const Identity& identity,
                              const std::string& checksums) {
  std::istringstream lines(identity.checksums);
  for (std::string line; std::getline(lines, line);) {
    const auto key = line.substr(0, line.find(" = "));
    const bool recorded = ("\n" + checksums).find("\n" + key + " = ") != std::string::npos;
    if (!recorded || checksums.find(line + "\n") != std::string::npos) continue;
    const auto files = job.values().at(key).describe();
    if (line.find(absent_file) != std::string::npos) {
      job.fail(key, "{} is missing; if it has moved, name it with --set {}=FILE", files, key);
    }
    job.fail(key,
             "{} has changed since the design was made; use the original, or `sonde certify` "
             "the points on the new file",
             files);
  }
}

std::vector<fs::path> argument_files(const Arguments& arguments) {
  auto files = arguments.inputs;
  files.insert(files.end(), arguments.values.begin(), arguments.values.end());
  for (const auto& file : {arguments.design, arguments.at}) {
    if (!file.empty()) files.push_back(file);
  }
  return files;
}

}  // namespace sonde
