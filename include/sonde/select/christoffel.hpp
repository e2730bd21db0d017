#pragma once
#include <sonde/select/density.hpp>
#include <sonde/subspace/subspace.hpp>

/// A subspace as seen in L2 of a dictionary's sampling weights, scaled to sum to 1. Its orthonormal
/// basis there is phi = map' b. An empty map means that b is orthonormal already.
namespace sonde {

/// Collective; one pass, or two if b is far from orthogonal. d x r, where r is less than d if the
/// basis is dependent on the candidates. Throws InputError if it vanishes on all of them.
[[nodiscard]] Matrix orthonormalising_map(const Dictionary& dictionary, const Subspace& subspace);

/// The sum of phi_j^2 at each candidate, computed whenever it is read.
[[nodiscard]] std::shared_ptr<const TileSource> christoffel_function(
    Candidates candidates, std::shared_ptr<const Subspace> subspace, Matrix map = {});

/// Collective. r points from the projection determinantal process of phi, on every rank.
/// `propose` gives numbered draws from the Christoffel density. About r log r are thinned, so
/// this makes no pass over the dictionary.
[[nodiscard]] Points draw_projection_process(const std::function<Points(Range draws)>& propose,
                                             const Subspace& subspace, const Matrix& map,
                                             Random random);

}  // namespace sonde
