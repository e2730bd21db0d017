#include <algorithm>
#include <cmath>
#include <sonde/parallel/limits.hpp>

#include "cli/design.hpp"
#include "cli/design_plan.hpp"
#include "cli/progress.hpp"
#include "cli/snapshot_learning.hpp"
#include "cli/snapshot_report.hpp"
#include "io/reconstruction_file.hpp"

namespace sonde {
namespace {

/// Where the search for `design.error` ends, unless `design.points` says otherwise.
constexpr Index default_most_sensors = 256;
/// Snapshots that are held out for good cannot correct the number of sensors, so it aims lower.
constexpr double target_margin = 0.95;
/// An estimate of the error is made on a sample of about this many cells.
constexpr Index estimate_cells = 12'000;

/// The snapshots' cells as a problem that constraints can be read on, before anything is learnt.
Problem stand_in_problem(const Snapshots& data) {
  Dictionary cells = data.cells;
  const Columns ones = computed_block(
      data.observed,
      [m = data.observed](Index /*number*/, double* out) { std::fill_n(out, m * tile_rows, 1.0); });
  cells.attach(Block::kernel, ones);
  cells.attach(Block::basis, ones);
  return {cells, covariance_space(cells, data.observed, std::vector(data.observed, 1.0)),
          tabulated_subspace(1)};
}

/// The fewest modes, up to 100, that hold 95% of the variance.
Index dimension_for_mu(const Snapshots& data, const Times& times) {
  const std::vector<double> energies = pod_of_snapshots(data, times, 1).energies;
  const double total = summed(energies);
  Index count = 1;
  while (count < std::min<Index>(100, std::ssize(energies)) &&
         summed(std::span(energies).first(count)) < 0.95 * total) {
    ++count;
  }
  return count;
}

/// A design that is made without the last fifth of the snapshots, to be tested on them.
class Rehearsal {
 public:
  Rehearsal(const Learning& learning, const SnapshotRecord& record, Request request)
      : data_(&record.data), request_(std::move(request)) {
    const Times& all = record.learning;
    const auto cut = all.end() - std::lround(0.2 * static_cast<double>(all.size()));
    const Times training(all.begin(), cut);
    test_.assign(cut, all.end());
    request_.mu.reset();
    request_.monitor = &Monitor::silent();
    const Index cells = std::max(estimate_cells, 8 * request_.points.value_or(0));
    const bool sampled = learning.works_on_samples && 2 * data_->cells.size() > 3 * cells;
    learner_ = learning.make(
        sampled ? sample_cells(*data_, cell_variances(*data_, training), cells,
                               cell_indices(request_.constraints.fixed), request_.random.stream(2))
                : *data_,
        training);
  }

  [[nodiscard]] Learner& learner() { return *learner_; }

  [[nodiscard]] Validation run(Index points) {
    request_.points = points;
    const Recipe recipe = learner_->tune(request_, Trials::quick).recipe;
    const std::vector<Index> sensors = cell_indices(learner_->select(recipe, request_).points);
    const Model model = learner_->model(recipe, learner_->data());
    return {held_out_errors(*learner_, recipe, model, reconstruct(model, learner_->data(), sensors),
                            test_, request_.random),
            test_, true, recipe.estimator,
            reconstruct(learner_->model(recipe, *data_), *data_, sensors)};
  }

 private:
  const Snapshots* data_;
  Request request_;
  Times test_;
  std::unique_ptr<Learner> learner_;
};

class SnapshotDesigner {
 public:
  SnapshotDesigner(Invocation& call, bool selects) : call_(&call), selects_(selects) {
    Settings& job = call.job;
    if (job.has_table("sensors")) {
      throw InputError(
          "{}: [sensors] does not work with [snapshots]; give the snapshots as "
          "subspace.file with subspace.kind = \"pod\"",
          job.origin());
    }
    if (selects) read_target();
    record_ = read_snapshots(call.comm, job, call.monitor);
    require_distinct_names(record_.data);
    if (selects && job.has("design.mu")) prepare_for_mu();
    read_task();
    learning_ = read_learning(call, record_, selects);
    for (const char* table : {"snapshots", "dictionary", "space", "subspace"})
      job.reject_unread(table);
  }

  Outcome run() {
    const double bytes = planned_bytes();
    if (call_->arguments.dry_run) return {.summary = describe_plan(bytes)};
    require_memory("the snapshots and the design's fields", bytes, task_.request.memory);
    task_.request.memory -= record_.bytes;
    const bool estimates = record_.holdout.empty();
    std::optional<Validation> validation;
    if (estimates && target_) validation = rehearse_for_target();

    const auto learner = learning_.make(record_.data, record_.learning);
    const Tuning tuning = tune(*learner, !estimates && target_);
    const double before_selection = MPI_Wtime();
    Selection selection = learner->select(tuning.recipe, task_.request);
    const double after_selection = MPI_Wtime();
    const std::vector<Index> sensors = cell_indices(selection.points);
    if (sensors.empty())
      throw InputError("{}: no sensor can be placed: {}", call_->job.origin(), selection.shortfall);
    const Model model = learner->model(tuning.recipe, record_.data);
    if (model.problem.dimension() < learning_.given.dimension.value_or(0)) {
      call_->monitor.note(fmt::format("subspace.dimension is lowered to {}, the snapshots' rank.",
                                      model.problem.dimension()));
    }
    const std::optional<double> mismatch = *learning_.mismatch;
    const Reconstruction reconstruction = reconstruct(model, record_.data, sensors, true);

    call_->monitor.progress("held-out error", 0, 0);
    if (!estimates) {
      validation = {held_out_errors(*learner, tuning.recipe, model, reconstruction, record_.holdout,
                                    task_.request.random),
                    record_.holdout, false, tuning.recipe.estimator, reconstruction};
    } else if (!validation) {
      validation = Rehearsal(learning_, record_, task_.request).run(std::ssize(sensors));
    }
    Outcome outcome = report(model, std::move(selection), tuning, *validation);
    record_snapshot_model(outcome.results, record_.data, model, reconstruction, tuning);
    record_validation(outcome.results, *validation, record_, task_.request.random);
    if (mismatch) {
      outcome.summary += fmt::format(
          "The basis is interpolated on subspace.centres cells, and misses {:.2g}% of itself.\n",
          100 * *mismatch);
      outcome.results.groups["/snapshots"]["mismatch"] = *mismatch;
    }
    outcome.results.groups["/timing"]["setup"] = before_selection - start_;
    outcome.results.groups["/timing"]["select"] = after_selection - before_selection;
    return outcome;
  }

 private:
  /// The snapshots, and beside them first the modes that steer the choice and then the results.
  [[nodiscard]] double planned_bytes() const {
    const Snapshots& data = record_.data;
    const Index points = target_ ? 1 : task_.request.points.value_or(1);
    const Index readings = points * data.observed;
    const Index picking =
        4 * data.observed * std::min(data.count, std::max<Index>(96, 2 * readings));
    const Index results = 8 * data.variable_count() * (readings + (readings / 2) + 4);
    return record_.bytes + (static_cast<double>(data.cells.most_rows()) *
                            static_cast<double>(std::max(picking, results) + 100));
  }

  [[nodiscard]] std::string describe_plan(double bytes) const {
    const Snapshots& data = record_.data;
    const auto count = static_cast<double>(data.count);
    const auto readings = static_cast<double>(task_.request.points.value_or(40) * data.observed);
    const auto values = static_cast<double>(data.cells.most_rows() * data.values->width());
    const double operations = values * (std::min(count, 2000.0) + 200 + (6 * readings));
    const double validation = 0.5 + (readings / 25);
    const double seconds =
        MPI_Wtime() - start_ + (operations / 2e10) + ((target_ ? 4 : 1) * validation);
    const Comm comm = call_->comm;
    const double peak = peak_bytes_so_far(comm) + bytes - record_.bytes;
    return describe_snapshots(record_) +
           fmt::format(
               "Ranks: {}.\nMemory: {} a rank, of {} available.\n"
               "Time: about {}, estimated from the sizes.\n\n",
               comm.size(), format_bytes(peak), format_bytes(task_.request.memory),
               rough_duration(seconds)) +
           sbatch_lines(comm.size(), peak, seconds);
  }

  void read_target() {
    Settings& job = call_->job;
    if (job.has("design.error")) {
      target_ = job.number("design.error", 1e-6, 1);
      if (job.has("design.mu")) job.fail("design.error", "give this or design.mu, not both");
    } else if (!job.has("design.points") && !job.has("design.mu")) {
      job.fail("design.points", "is missing; give --points N, or a target such as --error 0.05");
    }
  }

  /// A target for mu concerns PBDW in a dimension that is known beforehand, and the bound on mu
  /// under a taper could put it out of reach.
  void prepare_for_mu() {
    Settings& job = call_->job;
    if (!job.has("subspace.dimension") && !job.has("subspace.file")) {
      job.set("subspace.dimension",
              std::min(dimension_for_mu(record_.data, record_.learning),
                       job.has("design.points") ? job.integer("design.points", 1, limits::points)
                                                : limits::points));
    }
    job.set_default("design.estimator", "pbdw");
    const bool own_space = !job.has("space.kind") || job.text("space.kind") == "snapshots";
    if (own_space && !job.has("subspace.file")) job.set_default("space.taper", 0);
  }

  void read_task() {
    Dictionary& cells = record_.data.cells;
    Problem stand_in = stand_in_problem(record_.data);
    if (target_) {
      call_->job.set_default("design.points",
                             std::min(default_most_sensors, cells.size() - record_.gappy_cells));
    }
    task_ = selects_ ? read_design_task(*call_, stand_in) : read_given_design(*call_, stand_in);
    const Points& fixed = task_.request.constraints.fixed;
    if (!selects_) task_.request.points = fixed.rows();
    for (Index i = 0; i < fixed.rows(); ++i) {
      if (fixed.index(i) >= 0) continue;
      throw InputError(
          "{}: given point {} is on no cell of the snapshots; set constraints.snap to move it to "
          "the nearest",
          call_->job.origin(), i);
    }
    cells.attach(Block::cost, stand_in.dictionary.source(Block::cost));
    Columns allowed = stand_in.dictionary.source(Block::allowed);
    if (record_.complete)
      allowed = allowed ? scaled_rows(allowed, record_.complete) : record_.complete;
    cells.attach(Block::allowed, allowed);
  }

  /// Settles the number of sensors too if it `sizes`.
  Tuning tune(Learner& learner, bool sizes) {
    call_->monitor.progress("validation", 0, 0);
    Request& request = task_.request;
    if (sizes) {
      SizedTuning sized = fewest_sensors(learner, request, target_margin * *target_);
      request.points = sized.points;
      return std::move(sized.tuning);
    }
    Request typical = request;
    if (!request.points) {
      typical.points =
          std::min(record_.data.cells.size(),
                   request.constraints.fixed.rows() + (2 * learning_.given.dimension.value_or(1)));
    }
    return learner.tune(typical, Trials::quick);
  }

  /// Validation settles the number of sensors. Should the last fifth of the snapshots then show a
  /// larger error, up to twice as many are tried.
  Validation rehearse_for_target() {
    Request& request = task_.request;
    const Index most = *request.points;
    Rehearsal rehearsal(learning_, record_, request);
    const Index fewest = fewest_sensors(rehearsal.learner(), request, *target_).points;
    std::map<Index, Validation> runs;
    const Index points =
        fewest_that_meet({fewest, std::min(most, std::max<Index>(2 * fewest, 6)) + 1}, *target_,
                         [&](Index n) { return (runs[n] = rehearsal.run(n)).error(); })
            .value_or(fewest);
    if (points > fewest) {
      call_->monitor.note(fmt::format(
          "validation chose {} sensors, which missed design.error on the last fifth of the "
          "snapshots; those raised the number to {}, so the estimate errs on the low side.",
          fewest, points));
    }
    request.points = points;
    return std::move(runs[points]);
  }

  Outcome report(const Model& model, Selection selection, const Tuning& tuning,
                 const Validation& validation) {
    const Snapshots& data = record_.data;
    const Dictionary& cells = model.problem.dictionary;
    selection.points = cells.find(cell_indices(selection.points));
    Outcome outcome = report_design(model.problem, task_, selection);
    outcome.summary = describe_snapshots(record_) + outcome.summary +
                      describe_recipe(tuning.recipe, cells.geometry(), learning_.works_on_samples) +
                      describe_validation(validation, record_);
    if (target_) {
      const bool met = validation.error() <= *target_;
      outcome.summary +=
          fmt::format("The target error of {:g} was {}.\n", *target_, met ? "met" : "missed");
      outcome.target_met = outcome.target_met && met;
      outcome.results.groups["/certificate"]["target_met"] = outcome.target_met;
    }
    if (data.observed > 1) {
      std::vector<std::string> names(data.observed);
      for (Index v = 0; v < data.observed; ++v) names[v] = data.variables[v].name;
      outcome.results.put("/design/reading", "reading", names);
    }
    return outcome;
  }

  Invocation* call_;
  bool selects_;
  double start_ = MPI_Wtime();
  std::optional<double> target_;
  SnapshotRecord record_;
  DesignTask task_;
  Learning learning_;
};

const JobKeys snapshot_design_keys{"design.error"};
const Registered<Command> design_snapshots_entry("design/snapshots", [](Invocation& call) {
  return SnapshotDesigner(call, true).run();
});
const Registered<Command> certify_snapshots_entry("certify/snapshots", [](Invocation& call) {
  return SnapshotDesigner(call, false).run();
});

}  // namespace
}  // namespace sonde
