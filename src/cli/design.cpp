// `sonde design` and `sonde certify` in a kernel space.
#include <algorithm>

#include "cli/design_plan.hpp"
#include "io/dictionary_file.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

const JobKeys design_method_key{"design.method"};

Dictionary dictionary_of_job(Invocation& call) {
  // A generated dictionary's box depends on it.
  static_cast<void>(Registered<SpaceMaker>::chosen(call.job, "space.kind"));
  return make_dictionary(call.comm, call.job);
}

void reject_unread_problem_keys(const Settings& job) {
  for (const char* table : {"dictionary", "space", "subspace", "sensors"}) job.reject_unread(table);
}

void note_untabulated_basis(Monitor& monitor, const Problem& problem) {
  if (!problem.subspace->costly() || problem.dictionary.has(Block::basis)) return;
  monitor.note(
      "the basis did not fit in memory or in PetscInt, and was computed again in each pass, which "
      "is slow.");
}

Outcome run_design(Invocation& call) {
  Settings& job = call.job;
  const double start = MPI_Wtime();
  const Method method = Registered<MethodMaker>::chosen(job, "design.method", "auto")(job);
  Dictionary dictionary = dictionary_of_job(call);
  if (!call.arguments.dry_run) require_sweepable(job, dictionary, read_memory(call.comm, job));
  Problem problem = make_problem(std::move(dictionary), job);
  DesignTask task = read_design_task(call, problem);
  reject_unread_problem_keys(job);
  job.reject_unread("design");
  job.reject_unread("constraints");

  const MemoryPlan plan = plan_memory(problem, task.request);
  if (call.arguments.dry_run) {
    const double setup = call.comm.max(MPI_Wtime() - start);
    return {.summary = describe_dry_run(problem, task.request, method, plan, setup)};
  }
  if (!plan.refusal.empty()) throw InputError("{}: {}", job.origin(), plan.refusal);
  follow_plan(plan, problem, task.request);
  note_untabulated_basis(call.monitor, problem);

  const double ready = MPI_Wtime();
  const Traffic before = traffic();
  const Selection selection = method(problem, task.request);
  const double selected = MPI_Wtime();
  const Traffic after = traffic();
  if (selection.points.rows() == 0) {
    throw InputError("{}: no point can be placed: {}", job.origin(), selection.shortfall);
  }
  Outcome outcome = report_design(problem, task, selection);
  auto& groups = outcome.results.groups;
  groups["/design"].insert({{"method", job.text("design.method")},
                            {"path", std::string(storage_name(selection.storage))},
                            {"passes", selection.passes},
                            {"collectives", call.comm.max(after.collectives - before.collectives)},
                            {"bytes", call.comm.max(after.bytes - before.bytes)}});
  groups["/timing"] = {{"setup", ready - start}, {"select", selected - ready}};
  return outcome;
}

Outcome run_certify(Invocation& call) {
  Settings& job = call.job;
  const double start = MPI_Wtime();
  Dictionary dictionary = dictionary_of_job(call);
  // The norm of bounded noise grows with the number of points.
  const SiteList sites = read_sites(call.comm, call.arguments.design, dictionary.geometry());
  job.set("design.points", std::max<Index>(sites.coordinates.rows(), std::ssize(sites.indices)));
  Problem problem = make_problem(std::move(dictionary), job);
  const DesignTask task = read_given_design(call, problem);
  reject_unread_problem_keys(job);
  const Points& points = task.request.constraints.fixed;
  require_certifiable(job, problem, points.rows(), task.request.memory);

  const double ready = MPI_Wtime();
  Outcome outcome = report_design(problem, task, {.points = points});
  outcome.results.groups["/timing"] = {{"setup", ready - start}, {"select", 0.0}};
  return outcome;
}

const Registered<Command> design_entry("design", run_design);
const Registered<Command> certify_entry("certify", run_certify);

}  // namespace
}  // namespace sonde
