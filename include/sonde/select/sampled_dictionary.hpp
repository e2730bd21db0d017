#pragma once
#include <sonde/select/sampler.hpp>

/// Dictionaries that are drawn from the candidates of a problem, which each rank holds whole on
/// MPI_COMM_SELF. They are weighted by the inverse of the Christoffel function, so that they still
/// stand for the problem's measure. Both are collective on `comm`.
namespace sonde {

/// Independent draws, computed tile by tile and never stored. On a grid each is spread evenly over
/// its node's cell, so that none repeats.
[[nodiscard]] Dictionary christoffel_dictionary(Comm comm, const Problem& source, Index size,
                                                Random random);
/// One design of sivs. Throws InputError if the source runs out of candidates.
[[nodiscard]] Dictionary sivs_dictionary(Comm comm, const Problem& source, const Request& request);

}  // namespace sonde
