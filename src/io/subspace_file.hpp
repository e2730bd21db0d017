#pragma once
#include <sonde/subspace/pod.hpp>

/// Subspaces from the user's vectors. All is collective.
namespace sonde {

/// The vectors of `subspace.file` at the candidates.
[[nodiscard]] Columns read_subspace_vectors(Settings& job, const Dictionary& dictionary);

/// `subspace.centres`, or 0 for a space that needs none.
[[nodiscard]] Index read_subspace_centres(Settings& job, const Space& space);

}  // namespace sonde
