#include "select/envelopes.hpp"

#include <sonde/select/christoffel.hpp>

namespace sonde {
namespace {

using EnvelopeValues = std::shared_ptr<const TileSource>;

Density envelope_density(const Dictionary& dictionary, EnvelopeValues values, bool stored) {
  if (stored) values = stored_block(dictionary.comm(), dictionary.rows(), *values);
  return {dictionary, std::move(values)};
}

EnvelopeValues kernel_diagonal(const Problem& problem) {
  return computed_block(1, [problem](Index tile, double* out) {
    problem.space->diagonal(problem.dictionary.tile(tile), out);
  });
}

EnvelopeValues spanning_envelope(const Problem& problem, const Density& christoffel) {
  const EnvelopeValues diagonal = kernel_diagonal(problem);
  const EnvelopeValues norms = christoffel_function(problem.dictionary, problem.subspace);
  return computed_block(1, [&christoffel, diagonal, norms](Index tile, double* out) {
    const double* values = christoffel.values().tile(tile);
    const double* k = diagonal->tile(tile);
    const double* b = norms->tile(tile);
    for (Index i = 0; i < tile_rows; ++i) out[i] = values[i] / b[i] * k[i];
  });
}

}  // namespace

Envelopes::Envelopes(const Problem& problem, Sampling sampling, bool stored)
    : map(sampling == Sampling::volume
              ? Matrix()
              : orthonormalising_map(problem.dictionary, *problem.subspace)),
      later(envelope_density(problem.dictionary,
                             sampling == Sampling::volume
                                 ? kernel_diagonal(problem)
                                 : christoffel_function(problem.dictionary, problem.subspace, map),
                             stored)),
      first(sampling == Sampling::sivs
                ? envelope_density(problem.dictionary, spanning_envelope(problem, later), stored)
                : later) {}

double Envelopes::bytes(const Problem& problem, Sampling sampling) {
  return (sampling == Sampling::sivs ? 16 : 8) *
         static_cast<double>(problem.dictionary.most_rows());
}

}  // namespace sonde
