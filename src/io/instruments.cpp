// The job's keys for `space.kind = "gram"` and for [sensors].
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sonde/subspace/sensors.hpp>

#include "io/mesh_matrix.hpp"
#include "io/problem.hpp"
#include "subspace/gram_modes.hpp"

namespace sonde {
namespace {

const JobKeys instrument_files({"space.file", "sensors.matrix"}, JobKeys::Kind::input_file);
const JobKeys instrument_keys{"sensors.kinds",  "sensors.noise", "sensors.cost",
                              "sensors.radius", "sensors.pitch", "sensors.gradient"};

std::shared_ptr<const Space> make_gram_space(Settings& job, Dictionary& dictionary) {
  const std::string path = job.text("space.file");
  return std::make_shared<ModalGramSpace>(dictionary, read_gram_matrix(path, dictionary), path,
                                          read_memory(dictionary.comm(), job));
}
const Registered<SpaceMaker> gram_space_entry("gram", make_gram_space);

std::vector<std::string> read_kind_names(Settings& job) {
  constexpr std::size_t most_kinds = 100;
  if (!job.has("sensors.kinds")) return {SensorKind().name};
  std::vector<std::string> names = job.texts("sensors.kinds");
  if (names.empty() || names.size() > most_kinds) {
    job.fail("sensors.kinds", "expected 1 to {} names, found {}", most_kinds, names.size());
  }
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) job.fail("sensors.kinds", "\"{}\" comes twice", name);
  }
  return names;
}

/// The keys of [sensors] as they hold for one kind: each is a value for all, or a table by kind.
Settings keys_of_kind(Settings& job, const std::vector<std::string>& names,
                      const std::string& name) {
  Settings own;
  own.set_origin(names.size() > 1 ? fmt::format("{}: kind \"{}\"", job.origin(), name)
                                  : job.origin());
  for (const char* key : {"sensors.noise", "sensors.cost", "sensors.radius", "sensors.pitch",
                          "sensors.gradient", "sensors.matrix"}) {
    if (!job.has(key)) continue;
    const auto* table = job.value(key).as<Value::Table>();
    if (table == nullptr) {
      own.set(key, job.value(key));
      continue;
    }
    for (const auto& [kind, value] : *table) {
      if (!job.has("sensors.kinds") || std::ranges::find(names, kind) == names.end()) {
        job.fail(key, "\"{}\" is not among sensors.kinds", kind);
      }
      if (kind == name) own.set(key, value);
    }
  }
  return own;
}

SensorKind read_kind(Settings keys, const std::string& name, const Dictionary& cells) {
  SensorKind kind{name};
  kind.cost = keys.positive("sensors.cost", 1);
  kind.radius = keys.number("sensors.radius", 0, 1e300, 0);
  kind.pitch = keys.number("sensors.pitch", 0, 1e300, 0);
  kind.gradient = keys.flag("sensors.gradient", false);
  if (keys.has("sensors.noise")) kind.noise = keys.numbers("sensors.noise");
  for (const double deviation : kind.noise) {
    if (deviation < 0 || !std::isfinite(deviation * deviation)) {
      keys.fail("sensors.noise", "expected a standard deviation, found {}", deviation);
    }
  }
  if (kind.radius > 0 && cells.axes() == 0) {
    keys.fail("sensors.radius", "the cells have no coordinates");
  }
  if (kind.pitch > 0 && kind.radius == 0) {
    keys.fail("sensors.pitch", "thins the sites of averages, and so needs sensors.radius");
  }
  if (!keys.has("sensors.matrix")) return kind;
  if (kind.radius > 0) keys.fail("sensors.matrix", "give a radius or a matrix, not both");
  if (keys.texts("sensors.matrix").empty()) keys.fail("sensors.matrix", "names no file");
  for (const std::string& path : keys.texts("sensors.matrix")) {
    kind.functionals.push_back(read_functionals(path, cells));
    const Index first = cells.comm().max(kind.functionals.front().rows());
    if (const Index rows = cells.comm().max(kind.functionals.back().rows()); rows != first) {
      throw InputError(
          "{}: the matrix has the wrong size: expected {} rows, as the first reading "
          "has, found {}",
          path, first, rows);
    }
  }
  return kind;
}

void add_sensors(Settings& job, Problem& problem) {
  if (!job.has_table("sensors")) return;
  if (job.has("sensors.noise") && job.has("space.noise")) {
    job.fail("sensors.noise", "give this or space.noise, not both");
  }
  const std::vector<std::string> names = read_kind_names(job);
  std::vector<SensorKind> kinds;
  kinds.reserve(names.size());
  for (const std::string& name : names) {
    kinds.push_back(read_kind(keys_of_kind(job, names, name), name, problem.dictionary));
  }
  const double memory = read_memory(problem.comm(), job);
  try {
    problem = with_sensors(problem, std::move(kinds), memory);
  } catch (const InputError& error) {
    job.fail("[sensors]", "{}", error.what());
  }
}
const Registered<ProblemModifier> sensors_entry("30-sensors", add_sensors);

}  // namespace
}  // namespace sonde
