#include <algorithm>
#include <cctype>

#include "cli/identity.hpp"
#include "cli/output.hpp"
#include "cli/run_monitor.hpp"
#include "cli/status.hpp"
#include "io/attribute.hpp"
#include "io/field_progress.hpp"
#include "io/job.hpp"

namespace sonde {
namespace {

/// A job, and for `fit` the checksums that its files had when the design was made.
struct LoadedJob {
  Settings job;
  std::string checksums;
};

/// Drops the keys of `table`, or only those that name files.
void drop_keys(Settings& job, const std::string& table, bool files_only) {
  for (const auto& [key, value] : std::map(job.values())) {
    if (!key.starts_with(table + ".")) continue;
    if (!files_only || names_files(key, value)) job.erase(key);
  }
}

LoadedJob job_of_design(Comm comm, const std::filesystem::path& path) {
  const Results design = read_attributes(comm, path);
  if (!design.groups.contains("/design") || text_attribute(design, "/", "command") == "fit") {
    throw InputError("{}: not a design; fit takes the output of design or certify", path.string());
  }
  Settings job = parse_job(text_attribute(design, "/", "job"), path.string());
  // These belong to the machine and the files with which the points were chosen.
  drop_keys(job, "run", false);
  drop_keys(job, "design", true);
  drop_keys(job, "constraints", true);
  return {job, text_attribute(design, "/", "checksums")};
}

LoadedJob load_job(Comm comm, const Arguments& arguments) {
  LoadedJob loaded;
  if (arguments.command == "merge") return loaded;
  if (arguments.command == "fit") {
    loaded = job_of_design(comm, arguments.inputs.front());
  } else if (!arguments.inputs.empty()) {
    loaded.job = read_job(comm, arguments.inputs.front());
  } else if (arguments.overrides.empty()) {
    throw InputError("{0}: name a job file or --snapshots; see `sonde {0} --help`",
                     arguments.command);
  } else {
    loaded.job.set_origin("command line");
  }
  for (const auto& assignment : arguments.overrides) override_key(loaded.job, assignment);
  loaded.job.reject_unknown();
  return loaded;
}

std::string family_of(const Settings& job) {
  if (job.has_table("snapshots")) return "snapshots";
  const auto* kind =
      job.has("space.kind") ? job.values().at("space.kind").as<std::string>() : nullptr;
  std::string family = kind != nullptr ? *kind : "";
  for (char& letter : family) letter = static_cast<char>(std::tolower(std::uint8_t(letter)));
  return family;
}

Command find_command(const std::string& name, const Settings& job) {
  const Command* command = Registered<Command>::find(name + "/" + family_of(job));
  if (command == nullptr) command = Registered<Command>::find(name);
  if (command == nullptr) throw InputError("there is no command {}", name);
  return *command;
}

Identity identify_inputs(Comm comm, const Arguments& arguments, const LoadedJob& loaded) {
  Settings needed = loaded.job;
  if (arguments.command == "fit" && family_of(needed) == "snapshots") {
    // Such a design holds all that fit needs.
    for (const char* table : {"snapshots", "dictionary", "space", "subspace"}) {
      drop_keys(needed, table, true);
    }
  }
  Identity identity = identify(comm, arguments, needed);
  require_unchanged_inputs(needed, identity, loaded.checksums);
  return identity;
}

Outcome perform(Comm comm, const Arguments& arguments, Settings& job, RunMonitor& monitor) {
  Invocation call{comm, arguments, job, monitor};
  Outcome outcome = find_command(arguments.command, job)(call);
  if (!outcome.summary.empty() && !outcome.summary.ends_with('\n')) outcome.summary += '\n';
  outcome.summary += monitor.gather_notes();
  return outcome;
}

int conclude(Comm comm, const std::string& summary, bool target_met) {
  if (comm.is_root()) {
    fmt::print("{}", summary);
    std::fflush(stdout);
  }
  return target_met ? status::done : status::target_missed;
}

void add_provenance(Outcome& outcome, Comm comm, const Arguments& arguments, Settings& job,
                    const Identity& identity) {
  const Index seed = job.integer("seed", 0, std::numeric_limits<Index>::max(), 0);
  Attributes& root = outcome.results.groups["/"];
  // What the command has set stands: merge passes on the job of its parts.
  root.insert({{"job", format_job(job)}, {"seed", seed}, {"checksums", identity.checksums}});
  root["format_version"] = format_version;
  root["version"] = std::string(SONDE_VERSION);
  root["ranks"] = Index{comm.size()};
  root["command"] = arguments.command;
  root["summary"] = outcome.summary;
  root["status"] = Index{outcome.target_met ? status::done : status::target_missed};
  root["fingerprint"] = identity.fingerprint;
}

int produce(Comm comm, const Arguments& arguments) {
  RunMonitor monitor(comm, arguments.quiet);
  LoadedJob loaded = load_job(comm, arguments);
  Settings& job = loaded.job;
  const double interval = read_checkpoint_interval(job);
  if (arguments.dry_run) {
    const Outcome outcome = perform(comm, arguments, job, monitor);
    monitor.clear_progress();
    return conclude(comm, outcome.summary, outcome.target_met);
  }

  auto inputs = argument_files(arguments);
  std::ranges::copy(input_files(job), std::back_inserter(inputs));
  const Output output(comm, arguments, inputs);
  const Identity identity = identify_inputs(comm, arguments, loaded);
  if (const auto earlier = output.finished(identity.fingerprint)) {
    monitor.tell(arguments.output.string() + " already holds these results");
    return conclude(comm, arguments.quiet ? "" : text_attribute(*earlier, "/", "summary"),
                    find_attribute<Index>(*earlier, "/", "status") != status::target_missed);
  }
  Checkpoint saved = output.saved(identity.fingerprint);
  output.require_writable();
  if (!saved.stages.empty()) monitor.tell("resuming from " + output.checkpoint_path().string());
  monitor.keep_checkpoints(output.checkpoint_path(), std::move(saved), interval);

  Outcome outcome = perform(comm, arguments, job, monitor);
  add_provenance(outcome, comm, arguments, job, identity);
  outcome.results.groups["/timing"]["total"] = comm.max(monitor.seconds());
  report_field_progress(outcome.results, monitor);
  output.write(outcome.results);
  monitor.clear_progress();
  return conclude(comm, arguments.quiet ? "" : outcome.summary, outcome.target_met);
}

}  // namespace

int run_command(Comm comm, const Arguments& arguments) {
  return exit_status(comm, [&] {
    if (arguments.command != "show") return produce(comm, arguments);
    show(comm, arguments);
    return status::done;
  });
}

}  // namespace sonde
