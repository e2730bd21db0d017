#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/fit.hpp"
#include "cli/fit_summary.hpp"
#include "io/attribute.hpp"
#include "io/problem.hpp"
#include "io/reconstruction_file.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

DesignKeys keys_of_sensors(const Results& design, const SavedReconstruction& saved) {
  const Geometry& geometry = saved.reconstruction.cells().geometry();
  DesignKeys keys = design_keys(design, geometry);
  keys.shape = geometry.shape;
  const Index m = saved.reconstruction.readings();
  for (Index v = 0; v < m && m > 1; ++v) keys.readings.push_back(saved.variables[v].name);
  return keys;
}

/// The labels of the fields that `flags` marks, for the summary.
std::string flagged_labels(const Values& values, const std::vector<std::int8_t>& flags) {
  std::vector<std::string> labels;
  for (Index field = 0; field < values.fields(); ++field) {
    if (flags[field] != 0) labels.push_back(values.labels[field]);
  }
  return labels.empty() ? ""
                        : fmt::format("{} of {} fields ({})", labels.size(), values.fields(),
                                      list_words(labels));
}

void record_variables(Results& results, const SavedReconstruction& saved, const GuidedFit& fit) {
  const Reconstruction& reconstruction = saved.reconstruction;
  const Dictionary& cells = reconstruction.cells();
  const bool alike = fit.patterns.size() == 1;
  for (Index v = 0; v < std::ssize(saved.variables); ++v) {
    const SnapshotVariable& variable = saved.variables[v];
    const auto field = [&](const std::string& name) -> FieldSet& {
      return results.fields[variable_path("/fit", name, saved.variables, v)];
    };
    field("field") = {cells, "sample", fit.fields(), reconstruction.fields(fit, v),
                      variable_attributes(variable)};
    field("std") = {cells, alike ? "" : "sample", alike ? 1 : fit.fields(),
                    expected_errors(reconstruction, fit, v, saved.error_scales[v]),
                    variable_attributes(variable, "expected error")};
    field("error_map") = {cells, alike ? "" : "sample", alike ? 1 : fit.fields(),
                          reconstruction.error_maps(fit, v)};
  }
}

std::string summarise_snapshot_fit(const Results& design, const GuidedFit& fit,
                                   const Values& values, const DesignKeys& keys,
                                   Estimator estimator, const std::vector<std::int8_t>& outside) {
  std::string text =
      fmt::format("Fitted {} field{} from {} sensors by {}{}.\n", values.fields(),
                  values.fields() == 1 ? "" : "s", keys.points(), estimator_name(estimator),
                  fit.loads.empty() ? "" : ", after a first guess from analogues");
  const auto error = find_attribute<double>(design, "/validation", "error");
  if (error && estimator_name(estimator) == text_attribute(design, "/snapshots", "estimator") &&
      fit.loads.empty() == (text_attribute(design, "/snapshots", "first_guess") == "mean")) {
    text += fmt::format("On held-out snapshots the relative error was {:.3g}.\n", *error);
  }
  std::vector<std::int8_t> gappy;
  std::vector<std::int8_t> empty;
  std::vector<std::int8_t> replaced;
  for (const Index number : fit.pattern_of) {
    const GapPattern& pattern = fit.patterns[number];
    empty.push_back(
        static_cast<std::int8_t>(std::ssize(pattern.missing) == values.readings.rows()));
    gappy.push_back(static_cast<std::int8_t>(!pattern.missing.empty() && empty.back() == 0));
    replaced.push_back(
        static_cast<std::int8_t>(pattern.estimator != estimator && empty.back() == 0));
  }
  const auto remark = [&](const std::vector<std::int8_t>& flags, std::string_view what) {
    const std::string which = flagged_labels(values, flags);
    if (!which.empty()) text += fmt::format("{} {}\n", which, what);
  };
  remark(gappy, "had gaps, and were fitted from the sensors that were left.");
  remark(empty, "had no reading at all, and are the snapshots' mean.");
  remark(replaced, "had readings that do not determine the subspace, and were interpolated.");
  remark(outside,
         "lie outside what the snapshots span, as their misfit shows.\n"
         "  Check their units and sensors: /fit/outside flags them, and /fit/std does not hold for "
         "them.");
  return text;
}

Outcome fit_from_snapshots(Invocation& call) {
  const Arguments& arguments = call.arguments;
  if (!arguments.at.empty()) {
    throw InputError("--at: a design from snapshots is known on their cells only; leave --at out");
  }
  for (const std::string& assignment : arguments.overrides) {
    if (assignment.starts_with("run.")) continue;
    throw InputError(
        "--set {}: a design from snapshots holds its kernel and basis; to change them, "
        "run sonde certify with the design as --design",
        assignment);
  }
  const std::filesystem::path& path = arguments.inputs.front();
  const Results design =
      read_results(call.comm, path, [](const auto& name) { return name.starts_with("/design/"); });
  const auto estimator_of = [&](const std::string& attribute) {
    return read_estimator({.estimator = text_attribute(design, "/snapshots", attribute)});
  };
  const Estimator estimator = read_estimator(arguments, estimator_of("estimator"));
  SavedReconstruction saved =
      read_reconstruction(call.comm, path, design, read_memory(call.comm, call.job));
  const DesignKeys keys = keys_of_sensors(design, saved);
  const Values values = read_call_values(call, keys);
  if (std::ranges::all_of(values.readings.values(), [](double x) { return std::isnan(x); })) {
    throw InputError("{}: holds no reading", arguments.values.front().string());
  }

  Reconstruction linear = saved.reconstruction;
  linear.set_analogues(nullptr);
  // Whoever names an estimator means that linear estimator.
  if (!arguments.estimator.empty()) saved.reconstruction = linear;
  const GuidedFit fit = saved.reconstruction.fit(values.readings, estimator, call.comm);
  std::vector<std::int8_t> outside;
  for (const double misfit :
       scaled_misfits(linear.fit(values.readings, estimator_of("screen"), call.comm))) {
    outside.push_back(static_cast<std::int8_t>(misfit > saved.misfit_limit));
  }

  Outcome outcome{.summary = summarise_snapshot_fit(design, fit, values, keys, estimator, outside)};
  Results& results = outcome.results;
  record_values(results, design, values);
  record_fit(results, fit);
  record_places(results, saved.reconstruction.cells(), false);
  record_variables(results, saved, fit);
  results.put("/fit/outside", "sample", outside);
  results.groups["/fit"] = {{"estimator", estimator_name(estimator)},
                            {"variables", text_attribute(design, "/snapshots", "variables")}};
  results.groups["/certificate"] = {{"mu", worst_pattern(fit).mu},
                                    {"dimension", saved.reconstruction.dimension()}};
  return outcome;
}

const Registered<Command> fit_snapshots_entry("fit/snapshots", fit_from_snapshots);

}  // namespace
}  // namespace sonde
