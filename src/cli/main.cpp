#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iomanip>
#include <sonde/parallel/petsc.hpp>
#include <sstream>

#include "cli/command.hpp"
#include "cli/status.hpp"
#include "cli/stop.hpp"

namespace {

using sonde::Arguments;
using Words = std::vector<std::string>;

constexpr const char* overview = R"(Examples:
  sonde design job.toml -o design.h5
  sonde design --snapshots sst.nc --variable SST --points 30 -o design.h5
  sonde show design.h5 --csv > sites.csv
  sonde fit design.h5 --values readings.csv -o field.h5
  mpirun -n 64 sonde design job.toml -o design.h5 -- -log_view

`sonde COMMAND --help` lists a command's options. PETSc options follow `--`.

Exit status: 0 done; 1 internal failure; 2 bad input; 3 target missed, with the best design
written; 75 stopped, with a checkpoint from which the same command resumes.)";

/// Keeps a footer's lines as they are written, where CLI11 would fill them like a paragraph.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    const std::string options = Formatter::make_help(app, std::move(name), mode);
    return fmt::format("{}\n\n{}\n", options.substr(0, options.find_last_not_of('\n') + 1),
                       app->get_footer());
  }
};

/// One TOML string, or a list of several, so that a name such as 2020 stays text.
std::string as_toml(const Words& texts) {
  std::ostringstream out;
  for (const auto& text : texts) out << (out.tellp() > 0 ? ", " : "") << std::quoted(text);
  return texts.size() == 1 ? out.str() : "[" + out.str() + "]";
}

/// An option that stands for the job's `key`, which holds text.
CLI::Option* add_text_key(CLI::App& command, Arguments& arguments, const std::string& name,
                          const std::string& key, const std::string& help) {
  const auto assign = [&arguments, key](const Words& texts) {
    arguments.overrides.push_back(key + "=" + as_toml(texts));
  };
  return command.add_option_function<Words>(name, assign, help + " (" + key + ")");
}

/// An option that stands for the job's `key`, which holds a number.
CLI::Option* add_number_key(CLI::App& command, Arguments& arguments, const std::string& name,
                            const std::string& key, const std::string& help) {
  const auto assign = [&arguments, key](const std::string& number) {
    arguments.overrides.push_back(key + "=" + number);
  };
  return command.add_option_function<std::string>(name, assign, help + " (" + key + ")");
}

CLI::Option* add_input(CLI::App& command, Arguments& arguments, const std::string& name,
                       const std::string& help) {
  const auto keep = [&arguments](const std::string& path) { arguments.inputs.emplace_back(path); };
  return command.add_option_function<std::string>(name, keep, help)->type_name("FILE");
}

void add_output(CLI::App& command, Arguments& arguments) {
  command.add_option("-o,--output", arguments.output, "The HDF5 file to write")->type_name("FILE");
  command.add_flag("-f,--force", arguments.force, "Replace an existing output");
  command.add_flag("-q,--quiet", arguments.quiet, "Print neither progress nor the summary");
}

void add_overrides(CLI::App& command, Arguments& arguments) {
  const auto keep = [&arguments](const Words& words) {
    arguments.overrides.insert(arguments.overrides.end(), words.begin(), words.end());
  };
  command.add_option_function<Words>("--set", keep, "Override a key of the job; may be repeated")
      ->type_name("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
}

void add_xdmf(CLI::App& command, Arguments& arguments) {
  command.add_flag("--xdmf", arguments.xdmf, "Also write an XDMF file, which ParaView opens");
}

/// What `design` and `certify` share.
void add_problem(CLI::App& command, Arguments& arguments) {
  add_input(command, arguments, "job", "The job, in TOML; optional with --snapshots");
  add_output(command, arguments);
  add_overrides(command, arguments);
  add_text_key(command, arguments, "--snapshots", "snapshots.file", "Past states of the field")
      ->type_name("FILE");
  add_text_key(command, arguments, "--variable", "snapshots.variable", "Their variables")
      ->type_name("NAME");
  add_text_key(command, arguments, "--coordinates", "snapshots.coordinates", "Their cells' places")
      ->type_name("FILE")
      ->expected(1)
      ->allow_extra_args(false);
  add_number_key(command, arguments, "--mu", "design.mu", "The target for mu")->type_name("M");
  add_xdmf(command, arguments);
}

void add_design(CLI::App& app, Arguments& arguments) {
  auto& command = *app.add_subcommand("design", "Choose points and certify them");
  add_problem(command, arguments);
  add_number_key(command, arguments, "--points", "design.points", "The most points")
      ->type_name("N");
  add_number_key(command, arguments, "--error", "design.error", "The target for the error")
      ->type_name("E");
  command.add_flag("--dry-run", arguments.dry_run, "Estimate memory and time; write nothing");
  command.footer(R"(Examples:
  sonde design job.toml -o design.h5
  sonde design job.toml --mu 2 --set space.length=500 -o design.h5
  sonde design job.toml --dry-run
  sonde design --snapshots winds.nc --variable U V --points 40 -o design.h5)");
}

void add_certify(CLI::App& app, Arguments& arguments) {
  auto& command = *app.add_subcommand("certify", "Certify points that you already have");
  add_problem(command, arguments);
  command.add_option("--design", arguments.design, "The points: a table, an array or a design")
      ->type_name("FILE")
      ->required();
  command.footer("Example:\n  sonde certify job.toml --design sites.csv -o design.h5");
}

void add_fit(CLI::App& app, Arguments& arguments) {
  auto& command = *app.add_subcommand("fit", "Reconstruct fields from readings at a design");
  add_input(command, arguments, "design", "The output of design or certify")->required();
  add_output(command, arguments);
  add_overrides(command, arguments);
  command.add_option("--values", arguments.values, "The readings")->type_name("FILE")->required();
  command.add_option("--variable", arguments.variables, "The variables that hold the readings")
      ->type_name("NAME");
  command.add_option("--at", arguments.at, "Evaluate at these points, not on the dictionary")
      ->type_name("FILE");
  command.add_option("--estimator", arguments.estimator, "How to reconstruct")->type_name("NAME");
  command.add_option("--layout", arguments.layout, "What a row holds, where that is ambiguous")
      ->type_name("NAME");
  command.add_option("--missing", arguments.missing, "A value that means no reading")
      ->type_name("VALUE");
  add_xdmf(command, arguments);
  command.footer(R"(Examples:
  sonde fit design.h5 --values readings.csv -o field.h5
  sonde fit design.h5 --values readings.npy --missing -999 --at probes.csv -o probes.h5)");
}

void add_study(CLI::App& app, Arguments& arguments) {
  auto& command = *app.add_subcommand("study", "Compare methods over repeated trials");
  add_input(command, arguments, "job", "The job, in TOML")->required();
  add_output(command, arguments);
  add_overrides(command, arguments);
  command.add_option("--part", arguments.part, "Run part K of M, for merge; K counts from 0")
      ->type_name("K/M");
  command.footer(R"(Examples:
  sonde study job.toml -o study.h5
  sonde study job.toml --part 0/8 -o part-0.h5)");
}

void add_merge(CLI::App& app, Arguments& arguments) {
  auto& command = *app.add_subcommand("merge", "Join the parts of a study");
  command.add_option("parts", arguments.inputs, "The outputs of study --part")
      ->type_name("FILE")
      ->required();
  add_output(command, arguments);
  command.footer("Example:\n  sonde merge part-*.h5 -o study.h5");
}

void add_show(CLI::App& app, Arguments& arguments) {
  auto& command = *app.add_subcommand("show", "Print the summary or the points of a result");
  add_input(command, arguments, "results", "An output of sonde")->required();
  auto* csv = command.add_flag("--csv", arguments.csv, "Print a table");
  command.add_flag("--new", arguments.only_new, "Only the points of the last campaign")->needs(csv);
  command.footer("Examples:\n  sonde show design.h5\n  sonde show design.h5 --csv > sites.csv");
}

/// What is wrong with a command line that CLI11 refused.
std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  if (!app.get_subcommands().empty()) {
    const auto& name = app.get_subcommands().front()->get_name();
    return fmt::format("{}: {}; see `sonde {} --help`", name, error.what(), name);
  }
  Words names;
  for (const auto* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto words = app.remaining();
  const auto found = words.empty() ? "" : fmt::format(", found \"{}\"", words.front());
  return fmt::format("expected one of the commands {}{}; see `sonde --help`",
                     fmt::join(names, ", "), found);
}

int run_program(const Words& words) {
  Arguments arguments;
  CLI::App app("Chooses where to measure, reconstructs the field, and certifies the error.",
               "sonde");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "sonde " SONDE_VERSION);
  app.require_subcommand(1);
  for (const auto add : {add_design, add_certify, add_fit, add_study, add_merge, add_show}) {
    add(app, arguments);
  }
  app.footer(overview);

  if (words.empty()) {
    fmt::print(stderr, "{}", app.help());
    return sonde::status::bad_input;
  }

  const auto dashes = std::ranges::find(words, "--");
  std::string mistake;
  try {
    app.parse(Words(std::make_reverse_iterator(dashes), words.rend()));
    arguments.command = app.get_subcommands().front()->get_name();
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    mistake = explain(app, error);
  }

  // Before MPI starts, which takes long on many nodes, so that no early signal kills the run.
  const bool resumable = arguments.command == "design" || arguments.command == "study";
  if (resumable && !arguments.dry_run) sonde::catch_stop_signals();
  const sonde::Runtime runtime(Words(dashes == words.end() ? dashes : dashes + 1, words.end()));
  const sonde::Comm world(MPI_COMM_WORLD);
  if (mistake.empty()) return sonde::run_command(world, arguments);
  return sonde::exit_status(world, [&]() -> int { throw sonde::InputError("{}", mistake); });
}

}  // namespace

int main(int argc, char** argv) {
  std::set_terminate(sonde::abort_run);
  return run_program(Words(argv + 1, argv + argc));
}
