#pragma once
#include <sonde/parallel/monitor.hpp>
#include <sonde/subspace/problem.hpp>

/// From a job to a Problem. All is collective.
namespace sonde {

/// Makes the dictionary that `dictionary.generate` names.
using DictionaryMaker = Dictionary (*)(Comm comm, Settings& job);

/// Changes a problem once its dictionary, space and subspace stand, if the job asks for that: it
/// may turn points into functionals, or add noise. All run, in the order of their names.
using ProblemModifier = void (*)(Settings& job, Problem& problem);

/// `run.memory`, or what the machine gives each rank.
[[nodiscard]] double read_memory(Comm comm, Settings& job);
[[nodiscard]] Random read_seed(Settings& job);

/// From `dictionary.file` or `dictionary.generate`; with neither, a quadrature grid.
[[nodiscard]] Dictionary make_dictionary(Comm comm, Settings& job);

/// Reads [dictionary], [space] and [subspace]. A costly basis is not yet tabulated.
[[nodiscard]] Problem make_problem(Comm comm, Settings& job);
/// The same on a dictionary that the caller made.
[[nodiscard]] Problem make_problem(Dictionary dictionary, Settings& job);

}  // namespace sonde
