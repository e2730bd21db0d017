#include <algorithm>
#include <sonde/parallel/limits.hpp>
#include <sonde/study/designs.hpp>

#include "cli/design.hpp"
#include "cli/study.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

const JobKeys pool_keys({"study.pool"});

const std::map<std::string, StudyKind> design_study_kinds{{"phase", StudyKind::phase},
                                                          {"subsampling", StudyKind::subsampling},
                                                          {"normalisers", StudyKind::normalisers}};

std::vector<std::string> read_studied_methods(Settings& job, StudyKind kind) {
  if (kind == StudyKind::phase)
    job.set_default("study.methods", Value::List{"christoffel", "volume", "sivs"});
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
void keep_small_blocks(Problem& problem, Request& request) {
  Dictionary& dictionary = problem.dictionary;
  const Index width = problem.dimension() * problem.space->readings();
  const double bytes = sizeof(double) * static_cast<double>(dictionary.most_rows()) *
                       static_cast<double>(width + dictionary.axes() + 1);
  if (bytes > request.memory / 4 || !TileArray::fits(problem.comm(), dictionary.size(), width))
    return;
  request.memory -= bytes;
  for (const Block block : {Block::coordinates, Block::weight}) {
    if (!dictionary.has(block)) continue;
    dictionary.attach(block,
                      stored_block(problem.comm(), dictionary.rows(), *dictionary.source(block)));
  }
  if (problem.subspace->costly() && !dictionary.has(Block::basis)) {
    tabulate(*problem.subspace, dictionary, problem.space->readings());
  }
}

/// A study asks for its own number of points, whatever [design] says.
Request read_trial_request(const Invocation& call, Comm comm, Settings& job, Problem& problem,
                           Index points) {
  Settings own = job;
  own.set("design.points", points);
  own.erase("design.mu");
  Invocation trial{comm, call.arguments, own, call.monitor};
  Request request = read_design_task(trial, problem).request;
  own.erase("design.points");
  for (const auto& [key, value] : own.values()) job.set_default(key, value);
  return request;
}

Outcome study_command(Invocation& call) {
  Settings& job = call.job;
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

  const StudiedSubspaces subspaces(job);
  study.dimensions = subspaces.survey(job, [&](Settings& own) {
    Problem problem = make_problem(call.comm, own);
    study.max_points = read_study_length(job, design.kind, problem.dimension());
    static_cast<void>(read_trial_request(call, call.comm, own, problem, study.max_points));
    const double bytes = residual_bytes(problem, Storage::stored, study.max_points);
    study.trial_bytes = std::max(
        study.trial_bytes, bytes * call.comm.size() * static_cast<double>(study.methods.size()));
    study.candidates = problem.dictionary.size();
    return problem.dimension();
  });
  if (design.kind == StudyKind::subsampling) {
    design.pool = job.integer("study.pool", study.max_points, limits::points,
                              std::clamp<Index>(5 * study.max_points, 100, limits::points));
    study.attributes["pool"] = design.pool;
  }
  study.make_trial = [&](Comm group, Index number) {
    Settings own = subspaces.job_of(job, number);
    Problem problem = make_problem(group, own);
    Request request = read_trial_request(call, group, own, problem, study.max_points);
    keep_small_blocks(problem, request);
    return design_trials(problem, request, design);
  };
  return run_study(call, study);
}

const Registered<Command> study_entry("study", study_command);

}  // namespace
}  // namespace sonde
