#include "cli/fit.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/space/sobolev.hpp>

#include "cli/design.hpp"
#include "cli/fit_summary.hpp"
#include "io/design_table.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

/// The design's problem and points.
struct Setting {
  Problem problem;
  Points points;
};

/// A list in `space.noise` has one level for each point of the design. The problem is made with
/// the level 1, which the points then replace by their own.
Setting rebuild_setting(Invocation& call, const Results& design) {
  Settings& job = call.job;
  const Index count = design_keys(design, {}).points();
  const bool listed =
      job.has("space.noise") && job.value("space.noise").as<Value::List>() != nullptr;
  const std::vector<double> levels = listed ? job.numbers("space.noise") : std::vector<double>();
  if (listed && (std::ssize(levels) != count || std::ranges::min(levels) < 0)) {
    job.fail("space.noise", "a list needs {} values of at least 0, one a point; found {}", count,
             job.value("space.noise").describe());
  }
  if (listed) job.set("space.noise", 1.0);
  job.set("design.points", count);

  Problem problem = make_problem(call.comm, job);
  Points points = recorded_points(design, problem);
  if (listed) {
    const double factor = job.has("space.noise_points") ? job.positive("space.noise_points") : 1;
    Matrix variances(count, problem.space->readings());
    for (Index i = 0; i < std::ssize(variances.values()); ++i) {
      variances.values()[i] = factor * std::pow(levels[i % count], 2);
    }
    points.attach(Block::noise, variances);
    job.set("space.noise", Value::List(levels.begin(), levels.end()));
  }
  return {std::move(problem), std::move(points)};
}

DesignKeys keys_of_setting(const Results& design, const Problem& problem) {
  DesignKeys keys = design_keys(design, problem.dictionary.geometry());
  const Index readings = problem.space->readings();
  keys.readings = design_values<std::string>(design, "reading");
  for (Index a = std::ssize(keys.readings); a < readings && readings > 1; ++a) {
    keys.readings.push_back(fmt::format("r{}", a));
  }
  // A whole field holds a design's readings only if they are plain point values.
  if (dynamic_cast<const IndirectReadings*>(&problem.space->signal()) == nullptr) {
    keys.shape = problem.dictionary.geometry().shape;
  }
  return keys;
}

std::string value_origin(const Arguments& arguments) {
  return arguments.values.size() == 1 ? arguments.values.front().string() : "--values";
}

void require_enough_readings(const Arguments& arguments, const Values& values, Index needed) {
  for (Index field = 0; field < values.fields(); ++field) {
    const auto usable = std::ranges::count_if(values.readings.col(field),
                                              [](double value) { return !std::isnan(value); });
    if (usable == 0) {
      throw InputError("{}: field '{}' has no values", value_origin(arguments),
                       values.labels[field]);
    }
    if (usable < needed) {
      throw InputError(
          "{}: field '{}' has {} usable values of {}, fewer than the {} dimensions of the "
          "subspace; add points, or lower the dimension with --set",
          value_origin(arguments), values.labels[field], usable, values.readings.rows(), needed);
    }
  }
}

/// The kernel matrix, its factor and that of one pattern of gaps; and a few copies of the readings.
void require_fit_memory(Invocation& call, const Values& values, Index dimension) {
  const auto rows = static_cast<double>(values.readings.rows());
  const auto columns = static_cast<double>(values.fields() + dimension);
  require_memory(fmt::format("a fit of {} fields from {} readings", values.fields(), rows),
                 8 * rows * ((3 * rows) + (4 * columns)), read_memory(call.comm, call.job));
}

void require_finite_mu(const Arguments& arguments, const Fit& fit, const Values& values,
                       const DesignKeys& keys) {
  const GapPattern& worst = worst_pattern(fit);
  if (std::isfinite(worst.mu)) return;
  throw InputError(
      "{}: field '{}': the points{} do not determine the {} dimensions of the subspace, so mu is "
      "infinite; add points, or lower the dimension with --set",
      value_origin(arguments), values.labels[worst.fields.front()],
      worst.missing.empty() ? "" : " that are left without " + name_readings(keys, worst.missing),
      fit.factors.dimension());
}

void note_unused_readings(Monitor& monitor, const Fit& fit, const Values& values,
                          const DesignKeys& keys) {
  std::vector<Index> unused;
  for (Index row = 0; row < values.readings.rows(); ++row) {
    for (Index field = 0; field < values.fields() && !fit.factors.informative[row]; ++field) {
      if (std::abs(values.readings(row, field)) > 0) {
        unused.push_back(row);
        break;
      }
    }
  }
  if (unused.empty()) return;
  monitor.note(fmt::format(
      "the kernel is zero or overflows at {}, so the values there were not used. If it is zero, no "
      "field of the space has such values, and the bounds do not apply.",
      name_readings(keys, unused)));
}

/// Moves the model to the places of --at.
void evaluate_elsewhere(Invocation& call, FieldModel& model) {
  if (model.places.has(Block::kernel) || model.space->solves_columns() ||
      dynamic_cast<const MeshProduct*>(model.space.get()) != nullptr) {
    throw InputError("--at: this space is known on its mesh only; leave --at out");
  }
  model.places = read_call_places(call, model.places.geometry());
  if (const auto* sobolev = dynamic_cast<const SobolevSpace*>(model.space.get())) {
    call.comm.agree(
        [&] { require_inside(sobolev->box(), model.places, call.arguments.at.string()); });
  }
}

/// The error map and each batch of fields pass over the places, and would each evaluate it again.
void store_costly_basis(Invocation& call, FieldModel& model) {
  Dictionary& places = model.places;
  const Index readings = model.space->readings();
  const Index width = model.subspace->dimension() * readings;
  const double bytes = 8 * static_cast<double>(width) * static_cast<double>(places.most_rows());
  if (model.subspace->costly() && 2 * bytes <= read_memory(call.comm, call.job) &&
      TileArray::fits(call.comm, places.size(), width)) {
    tabulate(*model.subspace, places, readings, call.monitor);
  }
}

void record_fields(Results& results, const FieldModel& model, const Fit& fit) {
  results.fields["/fit/field"] = {model.places, "sample", fit.fields(), fitted_fields(model, fit)};
  const bool alike = fit.patterns.size() == 1;
  results.fields["/fit/error_map"] = {model.places, alike ? "" : "sample", alike ? 1 : fit.fields(),
                                      field_error_maps(model, fit)};
}

std::string noise_kernel_of(Settings& job, const Space& space) {
  if (&space.signal() == &space) return "";
  return job.has("space.noise_kernel") ? job.text("space.noise_kernel") : "white";
}

Outcome run_fit(Invocation& call) {
  const Arguments& arguments = call.arguments;
  const Estimator estimator = read_estimator(arguments);
  const bool uses_subspace = estimator != Estimator::interpolation;
  const Results design = read_results(call.comm, arguments.inputs.front(), [](const auto& path) {
    return path.starts_with("/design/");
  });
  const auto [problem, points] = rebuild_setting(call, design);
  const DesignKeys keys = keys_of_setting(design, problem);
  const Values values = read_call_values(call, keys);
  require_enough_readings(arguments, values, uses_subspace ? problem.dimension() : 1);
  require_fit_memory(call, values, problem.dimension());
  FieldModel model = field_model(problem, points);
  if (!arguments.at.empty()) evaluate_elsewhere(call, model);

  const Fit fit =
      fit_fields(*problem.space, *problem.subspace, points, values.readings, estimator, call.comm);
  if (uses_subspace) require_finite_mu(arguments, fit, values, keys);
  note_unused_readings(call.monitor, fit, values, keys);

  Outcome outcome{.summary =
                      summarise_fit(fit, values, keys, noise_kernel_of(call.job, *problem.space))};
  Results& results = outcome.results;
  record_values(results, design, values);
  record_fit(results, fit);
  store_costly_basis(call, model);
  record_fields(results, model, fit);
  record_places(results, model.places, arguments.at.empty() && !call.job.has("dictionary.file"));
  const double mu = worst_pattern(fit).mu;
  results.groups["/fit"]["estimator"] = estimator_name(estimator);
  results.groups["/certificate"] = {{"mu", mu}, {"dimension", problem.dimension()}};
  return outcome;
}

const Registered<Command> fit_entry("fit", run_fit);

}  // namespace
}  // namespace sonde
