#include "cli/study.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sonde/study/l2/convergence.hpp>

#include "io/dictionary_file.hpp"
#include "io/l2/model.hpp"
#include "io/problem.hpp"

namespace sonde::l2 {
namespace {

const JobKeys l2_study_keys{"study.points", "study.function"};

/// `study.points`; by default every size for a phase diagram, and otherwise a geometric ladder.
std::vector<Index> read_sizes(Settings& job, Index least, Index most, bool every) {
  std::set<Index> sizes;
  if (job.has("study.points")) {
    for (const double size : job.numbers("study.points")) {
      if (size != std::floor(size) || size < 1 || size > static_cast<double>(most)) {
        job.fail("study.points", "expected whole numbers from 1 to {}, found {}", most, size);
      }
      sizes.insert(static_cast<Index>(size));
    }
    return {sizes.begin(), sizes.end()};
  }
  for (Index size = 1; every && size < most; ++size) sizes.insert(size);
  constexpr int rungs = 24;
  for (int rung = 0; rung < rungs && least < most; ++rung) {
    const double ratio = static_cast<double>(most) / static_cast<double>(least);
    sizes.insert(std::llround(static_cast<double>(least) *
                              std::pow(ratio, static_cast<double>(rung) / rungs)));
  }
  sizes.insert(most);
  return {sizes.begin(), sizes.end()};
}

PointFunction read_function(Settings& job, const Model& model) {
  if (!job.has("study.function")) return {};
  if (!model.point_values()) job.fail("study.function", "a formula gives plain point values only");
  return [job, geometry = geometry_of(model)](const Points& points) mutable {
    const Matrix coordinates = points.matrix(Block::coordinates);
    Candidates plain = points_at(coordinates);
    plain.attach(Block::extra,
                 formula_block(job, "study.function", Dictionary(Comm(), plain, geometry)));
    Matrix values = plain.matrix(Block::extra);
    if (!std::ranges::all_of(values.values(), [](double x) { return std::isfinite(x); })) {
      job.fail("study.function", "is not finite on all of the measure's range");
    }
    return values;
  };
}

/// One subspace of a study, with its methods set up.
struct StudiedModel {
  StudiedModel(Comm comm, Settings& job, const Study& study)
      : model(read_model(comm, job)),
        trials(model,
               read_sizes(job, least_points(model, {}), study.max_points, study.kind == "phase"),
               read_function(job, model)),
        request{.effort = job.number("design.effort", 0, 1000, 1), .random = read_seed(job)} {
    for (const std::string& name : study.methods) {
      job.set("design.method", name);
      methods.push_back(Registered<MethodMaker>::chosen(job, "design.method")(job, model));
    }
    job.erase("design.method");
  }

  Model model;
  ConvergenceTrials trials;
  Request request;
  std::vector<Method> methods;
};

Outcome run_l2_study(Invocation& call) {
  Settings& job = call.job;
  if (job.has_table("constraints") || job.has("design.extend")) {
    job.fail(job.has("design.extend") ? "design.extend" : "constraints",
             "a least-squares study draws all of its points freely");
  }
  job.set_default("study.methods", Value::List{"monte-carlo", "christoffel"});
  Study study{.kind = job.choice("study.kind", {"convergence", "phase"}, "convergence"),
              .methods = read_study_methods(job, Registered<MethodMaker>::names()),
              .arrays = {"condition"},
              .target = job.number("study.target", 1, 1e15, 3.0)};
  if (job.has("study.points") && !job.numbers("study.points").empty()) {
    job.set_default("study.max_points", std::ranges::max(job.numbers("study.points")));
  }
  study.max_points = job.integer("study.max_points", 1, most_design_points);
  if (job.has("study.function")) {
    job.text("study.function");
    study.arrays.emplace_back("error");
  }

  const StudiedSubspaces subspaces(job);
  study.dimensions = subspaces.survey(job, [&](Settings& own) {
    const StudiedModel studied(call.comm, own, study);
    if (studied.model.candidates) study.candidates = studied.model.candidates->size();
    return studied.model.dimension();
  });
  study.make_trial = [&](Comm group, Index number) -> Trial {
    Settings own = subspaces.job_of(job, number);
    return [studied = std::make_shared<const StudiedModel>(group, own, study)](
               Index method, Index trial, Matrix& out) {
      Request request = studied->request;
      request.random = request.random.stream(studied->model.dimension()).stream(trial);
      studied->trials.run(studied->methods[method], request, out);
    };
  };
  return run_study(call, study);
}

const Registered<Command> l2_study_entry("study/l2", run_l2_study);

}  // namespace
}  // namespace sonde::l2
