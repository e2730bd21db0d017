#include <algorithm>
#include <cmath>
#include <sonde/parallel/limits.hpp>

#include "cli/l2/dry_run.hpp"
#include "cli/l2/sites.hpp"
#include "io/l2/model.hpp"
#include "io/problem.hpp"

namespace sonde::l2 {
namespace {

const JobKeys l2_design_keys{"design.method", "design.points",  "design.condition",
                             "design.effort", "design.weights", "design.risk"};

/// Past this dimension a stored Gramian would be most of the file.
constexpr Index largest_stored_gramian = 4000;

std::optional<double> read_target(Settings& job, const Model& model) {
  if (!job.has("design.condition")) return std::nullopt;
  if (model.sparsity > 0) {
    job.fail("design.condition",
             "no condition number can be certified for a sparse model; give design.points");
  }
  const double target = job.number("design.condition", 1, 1e15);
  if (target == 1) job.fail("design.condition", "rounding puts exactly 1 out of reach; try 1.01");
  return target;
}

Request read_l2_request(Invocation& call, const Model& model, const GivenPoints& given,
                        Index candidates) {
  Settings& job = call.job;
  if (!job.has("design.points") && model.sparsity == 0) job.set_default("design.condition", 3.0);
  Request request{.condition = read_target(job, model),
                  .fixed = given.design,
                  .draws = given.draws,
                  .effort = job.number("design.effort", 0, 1000, 1),
                  .random = read_seed(job),
                  .monitor = &call.monitor};
  if (request.condition && !job.has("design.points")) return request;
  const Index points = job.integer("design.points", 1, most_design_points);
  if (points < given.design.size()) {
    job.fail("design.points", "counts the {} fixed or earlier points too, found {}",
             given.design.size(), points);
  }
  if (const Index least = least_points(model, request); points < least) {
    job.fail("design.points",
             "{} points are rank-deficient for {} dimensions; at least {} are needed", points,
             model.local_dimension(), least);
  }
  const Index room = given.design.size() + (candidates * std::ssize(model.measurements));
  if (model.candidates && model.linear() && points > room && job.text("design.method") == "auto") {
    job.fail("design.points", "only {} points can be chosen, found {}", room, points);
  }
  const Index width =
      std::ssize(model.axes) + (model.candidates ? model.candidates->width(Block::basis) : 0);
  require_memory(job.origin() + ": design.points", 32.0 * static_cast<double>(points * (width + 8)),
                 read_memory(call.comm, job));
  request.points = points;
  return request;
}

std::string describe_model(const Model& model) {
  std::string text = fmt::format("Subspace: dimension {}", model.dimension());
  if (model.sparsity > 0) text += fmt::format(", at most {} terms", model.sparsity);
  if (!model.parts.empty()) text += fmt::format(", a union of {} parts", model.parts.size());
  text += model.domain ? fmt::format(", orthonormal on {} cells", model.domain->size())
                       : fmt::format(", under a product measure on {} {}", model.axes.size(),
                                     model.axes.size() == 1 ? "axis" : "axes");
  if (model.candidates && (!model.domain || model.spectral))
    text += fmt::format("; {} candidates", model.candidates->size());
  return text + ".\n";
}

/// Adds the sample size that Chernoff's bound asks of the sampler's independent draws.
void report_chernoff(Settings& job, const Model& model, const Sampler& sampler,
                     std::optional<double> target, Outcome& outcome) {
  const double condition = target.value_or(3);
  const double risk = job.number("design.risk", 1e-300, 0.999, 0.01);
  const auto d = static_cast<double>(model.dimension());
  const auto terms = static_cast<double>(model.sparsity);
  const double log_subspaces =
      model.parts.empty() ? std::lgamma(d + 1) - std::lgamma(terms + 1) - std::lgamma(d - terms + 1)
                          : std::log(model.parts.size());
  const double points =
      chernoff_points(sampler.kappa(), model.local_dimension(),
                      1 - (2 / ((condition * condition) + 1)), risk, log_subspaces);
  outcome.results.groups["/certificate"]["chernoff_points"] = points;
  outcome.summary +=
      std::isfinite(points)
          ? fmt::format(
                "For condition {:g}{} with probability {:g}, the Chernoff bound asks for {:.0f} "
                "independent draws.\n",
                condition, model.linear() ? "" : " on each subspace", 1 - risk, points)
          : "The Chernoff bound gives no sample size for these draws.\n";
}

std::string describe_stability(const Model& model, const Stability& stability) {
  if (stability.alpha > 0) {
    return fmt::format("alpha = {:.5g}, beta = {:.5g}, condition = {}{}.\n", stability.alpha,
                       stability.beta, bound_text(stability.condition()),
                       model.parts.empty() ? "" : ", on the sum of any two parts");
  }
  if (model.sparsity > 0) {
    return "The points do not determine the whole subspace; fit certifies the terms that it "
           "selects.\n";
  }
  return "The design is rank-deficient: alpha = 0, so its points do not determine the subspace.\n";
}

void record_measurements(const Model& model, const Design& design, Outcome& outcome) {
  std::vector<std::string> names;
  names.reserve(design.size());
  for (const Index kind : design.kinds) names.push_back(model.measurements[kind].name);
  for (const Measurement& kind : model.measurements) {
    outcome.summary += fmt::format("  {}: {}\n", kind.name, std::ranges::count(names, kind.name));
  }
  outcome.results.put("/design/measurement", "point", std::move(names));
}

/// Certifies the design afresh.
Outcome report_l2_design(const Model& model, const Design& design, const Lineage& lineage,
                         std::optional<double> target) {
  const System system = system_of(model, design);
  const bool stored = model.linear() && model.dimension() <= largest_stored_gramian;
  const Matrix gramian = stored ? gramian_of(system) : Matrix();
  const Stability stability = stored ? certify(system, gramian) : certify(model, design);
  Outcome outcome{.summary = describe_model(model) + fmt::format("Points: {}.\n", design.size())};
  if (!model.point_values()) record_measurements(model, design, outcome);
  outcome.summary += describe_stability(model, stability);
  outcome.target_met = model.sparsity > 0 ||
                       (stability.alpha > 0 && stability.condition() <= target.value_or(HUGE_VAL));
  if (target) {
    outcome.summary += fmt::format("The target, condition {:g}, is {}.\n", *target,
                                   outcome.target_met ? "met" : "missed");
  }

  Results& results = outcome.results;
  record_points(results, geometry_of(model), design.points, lineage);
  if (model.candidates) record_domain_sample(results, *model.candidates);
  results.put("/design/weight", "point", design.weights);
  if (!model.indices.empty()) {
    results.datasets["/subspace/multi_index"] = index_dataset(model.indices);
  }
  if (stored) results.put("/certificate/gramian", "mode", "other_mode", gramian);
  results.groups["/certificate"] = {{"alpha", stability.alpha},
                                    {"beta", stability.beta},
                                    {"condition", stability.condition()},
                                    {"dimension", model.dimension()},
                                    {"target_met", outcome.target_met}};
  return outcome;
}

void refuse_unserved_keys(Settings& job) {
  for (const char* key :
       {"constraints.spacing", "constraints.cost", "constraints.budget", "constraints.snap"}) {
    if (job.has(key))
      job.fail(key, "least-squares designs honour only fixed, allowed and forbidden");
  }
  for (const char* key : {"design.mu", "design.error"}) {
    if (job.has(key)) job.fail(key, "the target of a least-squares design is design.condition");
  }
}

Outcome run_l2_design(Invocation& call) {
  Settings& job = call.job;
  const double start = MPI_Wtime();
  refuse_unserved_keys(job);
  const bool restricted = job.has("constraints.allowed") || job.has("constraints.forbidden");
  if (restricted && !job.has_table("dictionary") &&
      job.text("subspace.kind", "polynomial") != "file") {
    job.set_default("space.measure", "uniform");
    job.set("dictionary.generate", "christoffel");
  }
  if (job.has("subspace.grow")) job.set_default("design.extend", job.text("subspace.grow"));
  Model model = read_model(call.comm, job);
  const Index candidates = model.candidates ? attach_allowed(call, *model.candidates) : 0;
  const GivenPoints given = read_starting_points(job, model);
  const MethodMaker make_method = Registered<MethodMaker>::chosen(job, "design.method", "auto");
  const Request request = read_l2_request(call, model, given, candidates);
  const Method method = make_method(job, model);
  if (request.points && *request.points < method.fewest_points) {
    job.fail("design.points", "{} needs at least {}, found {}", job.text("design.method"),
             method.fewest_points, *request.points);
  }
  Outcome plan{.summary = describe_model(model)};
  report_chernoff(job, model, *method.sampler, request.condition, plan);
  job.reject_unread("design");
  job.reject_unread("constraints");
  const double ready = MPI_Wtime();
  if (call.arguments.dry_run) {
    plan.summary += describe_needs(model, method, request, ready - start);
    return plan;
  }

  const Selection selection = method.select(request);
  const double selected = MPI_Wtime();
  Outcome outcome = report_l2_design(model, selection.design, given.lineage, request.condition);
  report_chernoff(job, model, *method.sampler, request.condition, outcome);
  if (const Index kept = given.design.size(); kept > 0) {
    const Index added = selection.design.size() - kept;
    outcome.summary += fmt::format("Kept: {}. New: {}{}.\n", kept, added,
                                   added > 0 ? "; `sonde show --csv --new` lists them" : "");
  }
  if (!selection.draws.empty()) outcome.results.put("/subspace/draws", "mode", selection.draws);
  outcome.results.groups["/timing"] = {{"setup", ready - start}, {"select", selected - ready}};
  return outcome;
}

Outcome run_l2_certify(Invocation& call) {
  Settings& job = call.job;
  const double start = MPI_Wtime();
  const Model model = read_model(call.comm, job);
  GivenPoints given = read_points(model, call.arguments.design);
  const std::optional<double> target = read_target(job, model);
  const std::string weights =
      job.choice("design.weights", {"given", "equal", "christoffel", "optimal"},
                 given.weighted ? "given" : "equal");
  if (weights == "given" && !given.weighted) {
    job.fail("design.weights", "{} has no weights", call.arguments.design.string());
  }
  if (weights == "optimal" && !model.linear())
    job.fail("design.weights", "optimal needs one linear subspace");
  const double ready = MPI_Wtime();
  const auto sampler = christoffel_sampler(model, 0);
  Design& design = given.design;
  if (weights == "equal") design.weights.assign(design.size(), 1);
  if (weights == "christoffel" || weights == "optimal") sampler->weigh(design);
  if (weights == "optimal")
    design = optimise_weights(model, design, job.number("design.effort", 0, 1000, 1));
  const double weighed = MPI_Wtime();
  Outcome outcome = report_l2_design(model, design, given.lineage, target);
  outcome.summary +=
      fmt::format("The weights are {}.\n", weights == "given" ? "the file's own" : weights);
  report_chernoff(job, model, *sampler, target, outcome);
  outcome.results.groups["/timing"] = {{"setup", ready - start}, {"select", weighed - ready}};
  return outcome;
}

const Registered<Command> l2_design_entry("design/l2", run_l2_design);
const Registered<Command> l2_certify_entry("certify/l2", run_l2_certify);

}  // namespace
}  // namespace sonde::l2
