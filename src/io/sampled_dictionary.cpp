#include <sonde/parallel/limits.hpp>
#include <sonde/select/sampled_dictionary.hpp>

#include "io/problem.hpp"

namespace sonde {
namespace {

/// The job's problem on a quadrature grid of at least `nodes` nodes, whole on each rank.
Problem quadrature_source(Settings& job, Index nodes) {
  Settings own = job;
  own.set("dictionary.generate", "quadrature");
  own.erase("dictionary.size");
  Dictionary grid = make_dictionary(MPI_COMM_SELF, own);
  if (grid.size() < nodes) {
    own.set("dictionary.size", nodes);
    grid = make_dictionary(MPI_COMM_SELF, own);
  }
  job.integer("dictionary.axes", 1, limits::axes, grid.axes());
  return make_problem(std::move(grid), own);
}

/// Apart from the numbers that a sampler would use on the dictionary.
Random dictionary_draws(Settings& job) { return read_seed(job).stream(0x64696374); }

Dictionary make_christoffel_dictionary(Comm comm, Settings& job) {
  const Index size = job.integer("dictionary.size", 1, limits::candidates);
  return christoffel_dictionary(comm, quadrature_source(job, 0), size, dictionary_draws(job));
}

Dictionary make_sivs_dictionary(Comm comm, Settings& job) {
  const Index size = job.integer("dictionary.size", 1, limits::points);
  return sivs_dictionary(
      comm, quadrature_source(job, 4 * size),
      {.points = size, .random = dictionary_draws(job), .memory = read_memory(comm, job)});
}

const Registered<DictionaryMaker> christoffel_dictionary_entry("christoffel",
                                                               make_christoffel_dictionary);
const Registered<DictionaryMaker> sivs_dictionary_entry("sivs", make_sivs_dictionary);

}  // namespace
}  // namespace sonde
