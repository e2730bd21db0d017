#include <algorithm>
#include <sonde/parallel/limits.hpp>
#include <sonde/study/designs.hpp>

#include "cli/design_plan.hpp"
#include "cli/study.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

const JobKeys pool_keys({"study.pool"});

const std::map<std::string, StudyKind> design_study_kinds{{"phase", StudyKind::phase},
                                                          {"subsampling", StudyKind::subsampling},
                                                          {"normalisers", StudyKind::normalisers}};

std::vector<std::string> read_studied_methods(Settings& job, StudyKind kind) {
  if (kind == StudyKind::phase) {
    job.set_default("study.methods", Value::List{"christoffel", "volume", "sivs"});
  }
  job.set_default("study.methods",
                  Value::List(1, kind == StudyKind::subsampling ? "christoffel" : "sivs"));
  const auto known = kind == StudyKind::normalisers ? std::vector<std::string>{"sivs"}
                                                    : Registered<MethodMaker>::names();
  return read_study_methods(job, known);
}

/// Three times the largest dimension, which is enough for sivs; d for normalisers.
Index read_study_length(Settings& job, StudyKind kind, Index dimension) {
  const Index factor = kind == StudyKind::phase ? 3 : (kind == StudyKind::subsampling ? 2 : 1);
  return job.integer("study.max_points", 1, limits::points,
                     std::min(factor * dimension, limits::points));
}

/// Every trial reads these blocks in every pass, so a small dictionary keeps them.
void keep_small_blocks(Dictionary& dictionary, Request& request) {
  const double bytes = sizeof(double) * static_cast<double>(dictionary.most_rows()) *
                       static_cast<double>(dictionary.axes() + 3);
  if (bytes > request.memory / 4) return;
  request.memory -= bytes;
  for (const Block block : {Block::coordinates, Block::weight, Block::allowed, Block::cost}) {
    if (!dictionary.has(block) ||
        !TileArray::fits(dictionary.comm(), dictionary.size(), dictionary.width(block))) {
      continue;
    }
    dictionary.attach(
        block, stored_block(dictionary.comm(), dictionary.rows(), *dictionary.source(block)));
  }
}

/// Reading even a cheap basis beats computing it, if the table stays in cache.
void plan_cached_basis(const Problem& problem, MemoryPlan& plan) {
  constexpr double cache_bytes = 1 << 20;
  const double table = sizeof(double) * static_cast<double>(problem.dictionary.most_rows()) *
                       static_cast<double>(problem.dimension() * problem.space->readings());
  if (table <= std::min(cache_bytes, plan.room() - plan.divisible()) &&
      !problem.dictionary.has(Block::basis)) {
    plan.basis = table;
  }
}

/// The problem of one subspace, with the request of its trials.
struct TrialSetUp {
  Problem problem;
  Request request;
  MemoryPlan plan;

  /// A study asks for its own number of points, whatever [design] says. `job` gets the defaults.
  TrialSetUp(const Invocation& call, Comm comm, Settings& job, StudyKind kind) {
    Settings own = job;
    own.erase("design.mu");
    // The default dictionary and the norm of bounded noise follow the number of points.
    if (own.has("study.max_points")) own.set("design.points", read_study_length(own, kind, 1));
    problem = make_problem(comm, own);
    own.set("design.points", read_study_length(own, kind, problem.dimension()));
    Invocation trial{comm, call.arguments, own, call.monitor};
    request = read_design_task(trial, problem).request;
    request.monitor = &Monitor::silent();
    for (const char* table : {"dictionary", "space", "subspace", "sensors", "constraints"}) {
      own.reject_unread(table);
    }
    own.erase("design.points");
    for (const auto& [key, value] : own.values()) job.set_default(key, value);
    plan = plan_memory(problem, request);
    if (!plan.refusal.empty()) throw InputError("{}: {}", job.origin(), plan.refusal);
  }
};

Outcome study_command(Invocation& call) {
  Settings& job = call.job;
  if (job.has_table("snapshots")) {
    throw InputError("{}: a study needs [space] and [subspace], and takes no [snapshots]",
                     job.origin());
  }
  Study study{.kind = job.choice("study.kind", {"phase", "subsampling", "normalisers"}, "phase"),
              .arrays = {"mu", "eta"}};
  DesignStudy design{.kind = design_study_kinds.at(study.kind)};
  study.methods = read_studied_methods(job, design.kind);
  for (const auto& name : study.methods) {
    if (const auto sampler = read_sampler(job, name)) {
      design.methods.emplace_back(*sampler);
    } else {
      design.methods.emplace_back((*Registered<MethodMaker>::find(name))(job));
    }
  }
  if (design.kind == StudyKind::normalisers) {
    study.arrays.insert(study.arrays.begin(), "normaliser");
  } else {
    study.target = job.number("study.target", 1, 1e300, 2);
  }

  if (job.has("design.points")) {
    job.set_default("study.max_points", job.integer("design.points", 1, limits::points));
  }
  const StudiedSubspaces subspaces(job);
  study.dimensions = subspaces.survey(job, [&](Settings& own) {
    const auto [problem, request, plan] = TrialSetUp(call, call.comm, own, design.kind);
    const double residuals = residual_bytes(problem, Storage::stored, *request.points) *
                             static_cast<double>(study.methods.size());
    study.trial_bytes =
        std::max(study.trial_bytes, (plan.dictionary + plan.basis + residuals) * call.comm.size());
    study.candidates = problem.dictionary.size();
    return problem.dimension();
  });
  study.max_points = read_study_length(job, design.kind, study.dimensions.back());
  if (design.kind == StudyKind::subsampling) {
    design.pool = job.integer("study.pool", study.max_points, limits::points,
                              std::clamp<Index>(5 * study.max_points, 100, limits::points));
    study.attributes["pool"] = design.pool;
  }
  study.make_trial = [&](Comm group, Index number) {
    Settings own = subspaces.job_of(job, number);
    auto [problem, request, plan] = TrialSetUp(call, group, own, design.kind);
    plan_cached_basis(problem, plan);
    follow_plan(plan, problem, request);
    keep_small_blocks(problem.dictionary, request);
    return design_trials(problem, request, design);
  };
  return run_study(call, study);
}

const Registered<Command> study_entry("study", study_command);

}  // namespace
}  // namespace sonde
