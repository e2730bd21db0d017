#include "io/problem.hpp"

#include <cmath>
#include <limits>
#include <regex>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>

#include "io/dictionary_file.hpp"

namespace sonde {
namespace {

const JobKeys problem_keys{"seed",       "run.memory",   "run.path", "dictionary.generate",
                           "space.kind", "subspace.kind"};

/// A kernel's own eigenfunctions where it has no polynomials.
std::string default_subspace(Settings& job) {
  return job.text("space.kind").starts_with("h1") ? "polynomial" : "eigen";
}

/// Other parts of the job look at `space.kind` before the space is made.
const SpaceMaker& chosen_space(Settings& job) {
  return Registered<SpaceMaker>::chosen(job, "space.kind");
}

}  // namespace

double read_memory(Comm comm, Settings& job) {
  if (!job.has("run.memory")) return memory_per_rank(comm);
  const Value& value = job.value("run.memory");
  static const std::regex size(R"( *(\d{1,15}(?:\.\d{0,9})?) *([KMGT])(?:i?B)? *)",
                               std::regex::icase);
  const auto* text = value.as<std::string>();
  std::smatch parts;
  if (text == nullptr || text->size() > 40 || !std::regex_match(*text, parts, size)) {
    job.fail("run.memory", R"(expected a size with its unit, such as "500M" or "2G", found {})",
             value.describe());
  }
  const auto unit = std::string_view("KMGTkmgt").find(parts.str(2)) % 4;
  return std::stod(parts[1]) * std::pow(1024.0, static_cast<double>(unit + 1));
}

Random read_seed(Settings& job) {
  return Random(job.integer("seed", 0, std::numeric_limits<Index>::max(), 0));
}

Dictionary make_dictionary(Comm comm, Settings& job) {
  const LogEvent event("SondeDictionary");
  if (!job.has("dictionary.file")) {
    return Registered<DictionaryMaker>::chosen(job, "dictionary.generate", "quadrature")(comm, job);
  }
  if (job.has("dictionary.generate"))
    job.fail("dictionary.generate", "give this or file, not both");
  // The sweep needs most of the memory.
  return read_dictionary(comm, job, read_memory(comm, job) / 4);
}

Problem make_problem(Comm comm, Settings& job) {
  static_cast<void>(chosen_space(job));
  return make_problem(make_dictionary(comm, job), job);
}

Problem make_problem(Dictionary dictionary, Settings& job) {
  const LogEvent event("SondeProblem");
  Problem problem{.dictionary = std::move(dictionary)};
  problem.space = chosen_space(job)(job, problem.dictionary);
  problem.subspace = Registered<SubspaceMaker>::chosen(job, "subspace.kind", default_subspace(job))(
      job, problem.dictionary, problem.space);
  for (const std::string& name : Registered<ProblemModifier>::names()) {
    (*Registered<ProblemModifier>::find(name))(job, problem);
  }
  return problem;
}

}  // namespace sonde
