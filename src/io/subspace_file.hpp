#pragma once
#include <sonde/subspace/pod.hpp>

/// Subspaces from the user's vectors. All is collective.
namespace sonde {

/// The vectors of `subspace.file` at the candidates.
[[nodiscard]] Columns read_subspace_vectors(Settings& job, const Dictionary& dictionary);

/// mesh_subspace, with the job's `subspace.centres` if the space needs them.
[[nodiscard]] std::shared_ptr<const Subspace> span_in_space(
    Settings& job, Dictionary& dictionary, const std::shared_ptr<const Space>& space,
    const Columns& vectors, const std::string& origin);

/// `subspace.centres`, or 0 for a space that needs none.
[[nodiscard]] Index read_subspace_centres(Settings& job, const Space& space);

}  // namespace sonde
