#include "cli/study.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <sonde/parallel/limits.hpp>

#include "io/problem.hpp"

namespace sonde {
namespace {

const JobKeys study_keys({"study.kind", "study.methods", "study.dimensions", "study.degrees",
                          "study.max_points", "study.trials", "study.target",
                          "run.ranks_per_trial"});

/// Trials that run side by side need no messages, so ranks team up only where memory asks for it,
/// where a trial would be long, or where some would be idle.
int choose_ranks_per_trial(Invocation& call, const Study& study, Index tasks) {
  const int ranks = call.comm.size();
  if (call.job.has("run.ranks_per_trial")) {
    return std::min(ranks, static_cast<int>(call.job.integer("run.ranks_per_trial", 1, 1 << 30)));
  }
  const auto candidates = static_cast<double>(study.candidates);
  const double for_memory = std::ceil(study.trial_bytes / read_memory(call.comm, call.job));
  const double for_time = std::ceil(candidates / 1e6);
  const double spare = std::min(ranks / static_cast<double>(tasks), candidates / 1e4);
  return static_cast<int>(std::clamp<double>(std::max({for_memory, for_time, spare}), 1, ranks));
}

std::vector<Index> count_through(Range range) {
  std::vector<Index> numbers(range.size());
  std::iota(numbers.begin(), numbers.end(), range.begin);
  return numbers;
}

}  // namespace

StudyPart parse_study_part(std::string_view text, Index trials) {
  StudyPart part;
  if (text.empty()) return part;
  const auto read = [](std::string_view digits, Index& value) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return error == std::errc() && end == digits.data() + digits.size();
  };
  const auto slash = text.find('/');
  if (slash == std::string_view::npos || !read(text.substr(0, slash), part.number) ||
      !read(text.substr(slash + 1), part.count) || part.number < 0 || part.number >= part.count) {
    throw InputError("--part {}: expected K/M with K from 0 to M - 1, such as 0/8", text);
  }
  if (part.count > trials) {
    throw InputError("--part {}: {} parts are too many for {} trials", text, part.count, trials);
  }
  return part;
}

StudiedSubspaces::StudiedSubspaces(Settings& job) {
  const bool by_degree = job.has("study.degrees");
  if (by_degree && job.has("study.dimensions")) {
    job.fail("study.degrees", "give this or study.dimensions, not both");
  }
  const std::string listed = by_degree ? "study.degrees" : "study.dimensions";
  if (!job.has(listed)) return;
  key_ = by_degree ? "subspace.degree" : "subspace.dimension";
  const double least = by_degree ? 0 : 1;
  for (const double value : job.numbers(listed)) {
    if (value != std::floor(value) || value < least || value > limits::dimension) {
      job.fail(listed, "expected whole numbers from {} to {}, found {}", least, limits::dimension,
               value);
    }
    values_.push_back(static_cast<Index>(value));
  }
  if (values_.empty()) job.fail(listed, "the list is empty");
  std::ranges::sort(values_);
  if (const auto twice = std::ranges::adjacent_find(values_); twice != values_.end()) {
    job.fail(listed, "{} is listed twice", *twice);
  }
}

Settings StudiedSubspaces::job_of(Settings job, Index number) const {
  if (key_.empty()) return job;
  job.erase("subspace.degree");
  job.erase("subspace.dimension");
  job.set(key_, values_[number]);
  return job;
}

std::vector<Index> StudiedSubspaces::survey(Settings& job,
                                            const std::function<Index(Settings&)>& set_up) const {
  std::vector<Index> dimensions(size());
  for (Index number = size() - 1; number >= 0; --number) {
    Settings own = job_of(job, number);
    dimensions[number] = set_up(own);
    for (const auto& [key, value] : own.values()) {
      const bool varies =
          !key_.empty() && (key == "subspace.degree" || key == "subspace.dimension");
      if (!varies) job.set_default(key, value);
    }
  }
  return dimensions;
}

std::vector<std::string> read_study_methods(Settings& job, const std::vector<std::string>& known) {
  std::vector<std::string> methods;
  for (const auto& text : job.texts("study.methods")) {
    Settings one{{"study.methods", text}};
    one.set_origin(job.origin());
    methods.push_back(one.choice("study.methods", known));
    if (std::ranges::count(methods, methods.back()) > 1) {
      job.fail("study.methods", "{} is listed twice", text);
    }
  }
  if (methods.empty()) job.fail("study.methods", "the list is empty");
  return methods;
}

Outcome run_study(Invocation& call, const Study& study) {
  const Index trials = call.job.integer("study.trials", 1, limits::trials, 200);
  const StudyPart part = parse_study_part(call.arguments.part, trials);
  TrialPlan plan{.methods = std::ssize(study.methods),
                 .dimensions = std::ssize(study.dimensions),
                 .trials = partition(trials, part.number, part.count),
                 .arrays = std::ssize(study.arrays),
                 .length = study.max_points};
  plan.ranks_per_trial = choose_ranks_per_trial(call, study, plan.dimensions * plan.trials.size());
  // Rank 0 holds the results, and two more copies while it writes a checkpoint.
  require_memory(call.job.origin() + ": the results of study.trials (--part divides them)",
                 3 * sizeof(double) * plan.values(), memory_per_rank(call.comm) * call.comm.size());
  call.job.reject_unread("study");

  const double start = MPI_Wtime();
  auto arrays = run_trials(call.comm, plan, study.make_trial, call.monitor);
  Outcome outcome;
  Results& results = outcome.results;
  results.groups["/timing"]["select"] = call.comm.max(MPI_Wtime() - start);
  Attributes& attributes = results.groups["/study"] = study.attributes;
  attributes.insert({{"kind", study.kind},
                     {"space", call.job.text("space.kind")},
                     {"measure", study.arrays.front()},
                     {"trials", trials},
                     {"part", part.number},
                     {"parts", part.count}});
  if (study.target) attributes["target"] = *study.target;
  results.put("/study/method", "method", study.methods);
  results.put("/study/dimension", "dimension", study.dimensions);
  results.put("/study/trial", "trial", count_through(plan.trials));
  results.put("/study/n", "n", count_through({1, plan.length + 1}));
  for (Index a = 0; a < plan.arrays; ++a) {
    results.datasets["/study/" + study.arrays[a]] = {
        {"method", "dimension", "trial", "n"},
        {plan.methods, plan.dimensions, plan.trials.size(), plan.length},
        std::move(arrays[a])};
  }
  outcome.summary = summarise_study(call.comm, results);
  return outcome;
}

}  // namespace sonde
