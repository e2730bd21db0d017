#pragma once
#include <filesystem>
#include <optional>
#include <sonde/parallel/monitor.hpp>
#include <sonde/parallel/registry.hpp>
#include <string>
#include <vector>

#include "io/results.hpp"

namespace sonde {

/// The command line, parsed.
struct Arguments {
  std::string command;
  /// The job, the design to fit, the parts to merge or the file to show.
  std::vector<std::filesystem::path> inputs;
  std::filesystem::path output;
  /// "table.key=value", from --set and from options that stand for a key.
  std::vector<std::string> overrides;
  bool force = false;
  bool quiet = false;

  bool dry_run = false;
  bool xdmf = false;
  std::filesystem::path design;

  std::vector<std::filesystem::path> values;
  std::vector<std::string> variables;
  std::filesystem::path at;
  std::string estimator;
  std::string layout;
  std::optional<double> missing;

  std::string part;

  bool csv = false;
  bool only_new = false;
};

struct Invocation {
  Comm comm;
  const Arguments& arguments;
  /// With the overrides applied. For `fit` it is the design's job, and for `merge` it is empty.
  Settings& job;
  Monitor& monitor;
};

/// The driver adds the root attributes, /timing's total and the monitor's notes, writes the file,
/// and prints the summary, which `show` prints again.
struct Outcome {
  Results results;
  std::string summary;
  /// False gives exit status 3.
  bool target_met = true;
};

/// Registered as "design", "certify", "fit", "study" or "merge". A family of jobs that needs its
/// own adds its name: "design/l2" for `space.kind = "l2"`, "design/snapshots" for a job with
/// `snapshots.file`. Collective.
using Command = Outcome (*)(Invocation& call);

/// Runs the command, with the guards on its output, and returns the exit status.
int run_command(Comm comm, const Arguments& arguments);

/// `sonde show`.
void show(Comm comm, const Arguments& arguments);

}  // namespace sonde
