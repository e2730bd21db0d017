#include "io/generated.hpp"

#include <cmath>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/sobolev.hpp>

#include "io/problem.hpp"

namespace sonde {
namespace {

const JobKeys generated_keys{"dictionary.size", "dictionary.axes"};

/// Every rank holds each axis's nodes.
constexpr double longest_side = 1e7;

Dictionary make_uniform_dictionary(Comm comm, Settings& job) {
  const Box box = read_generated_box(job);
  return uniform_dictionary(comm, box, job.integer("dictionary.size", 1, limits::candidates),
                            read_seed(job).stream(0x756e69));
}

Dictionary make_sobol_dictionary(Comm comm, Settings& job) {
  const Box box = read_generated_box(job);
  return sobol_dictionary(comm, box, job.integer("dictionary.size", 1, limits::candidates));
}

Dictionary make_grid_dictionary(Comm comm, Settings& job) {
  const Box box = read_generated_box(job);
  std::vector<AxisRule> rules;
  for (const Index side : read_grid_sides(job, std::ssize(box))) {
    rules.push_back(equispaced(box[rules.size()], side));
  }
  return grid_dictionary(comm, std::move(rules));
}

const Registered<DictionaryMaker> uniform_dictionary_entry("uniform", make_uniform_dictionary);
const Registered<DictionaryMaker> sobol_dictionary_entry("sobol", make_sobol_dictionary);
const Registered<DictionaryMaker> grid_dictionary_entry("grid", make_grid_dictionary);

const Value::List* listed_value(const Settings& job, const std::string& key) {
  return job.has(key) ? job.values().at(key).as<Value::List>() : nullptr;
}

}  // namespace

Box read_generated_box(Settings& job) {
  Index listed = 1;
  const auto* domain = listed_value(job, "space.domain");
  if (domain != nullptr && !domain->empty() && !domain->front().number()) {
    listed = std::ssize(*domain);
  }
  if (const auto* sides = listed_value(job, "dictionary.size")) {
    listed = std::max(listed, std::ssize(*sides));
  }
  return read_domain(job, job.integer("dictionary.axes", 1, limits::axes, listed));
}

std::vector<Index> read_grid_sides(Settings& job, Index axes, std::optional<Index> fallback) {
  const std::string key = "dictionary.size";
  std::vector<double> sides;
  if (listed_value(job, key) != nullptr) {
    sides = job.numbers(key);
    if (std::ssize(sides) != axes) job.fail(key, "expected {} sides, found {}", axes, sides.size());
  } else {
    const auto size = static_cast<double>(job.integer(key, 1, limits::candidates, fallback));
    sides.assign(axes, std::round(std::pow(size, 1 / static_cast<double>(axes))));
  }
  double size = 1;
  for (const double side : sides) {
    if (side < 2 || side > longest_side || side != std::round(side)) {
      job.fail(key, "a grid needs a whole number of nodes from 2 to {:g} on each axis, not {:g}",
               longest_side, side);
    }
    size *= side;
  }
  if (size > static_cast<double>(limits::candidates)) {
    job.fail(key, "the grid has {:g} nodes; the limit is {}", size, limits::candidates);
  }
  return {sides.begin(), sides.end()};
}

}  // namespace sonde
