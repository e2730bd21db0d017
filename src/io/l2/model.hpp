#pragma once
#include <filesystem>
#include <sonde/certificate/l2/system.hpp>
#include <sonde/parallel/settings.hpp>

#include "io/results.hpp"

/// From a job with `space.kind = "l2"` to a Model. All is collective.
namespace sonde::l2 {

/// Reads [dictionary], [space] and [subspace].
[[nodiscard]] Model read_model(Comm comm, Settings& job);

/// Of the points that a design may hold.
[[nodiscard]] Geometry geometry_of(const Model& model);

/// The family of `subspace.index_set` and `anisotropy`.
[[nodiscard]] IndexFamily read_family(Settings& job, Index axes, bool periodic);
/// The multi-indices that [subspace] asks for. A set that `subspace.grow` gives is written into the
/// job as `subspace.indices`, so that the design does not depend on the fit's file.
[[nodiscard]] std::vector<MultiIndex> read_indices(Comm comm, Settings& job,
                                                   const IndexFamily& family);

/// A dataset with one row a function and one column an axis, and back.
[[nodiscard]] Dataset index_dataset(const std::vector<MultiIndex>& indices);
[[nodiscard]] std::vector<MultiIndex> recorded_indices(const Dataset& dataset);

/// The candidates that `dictionary.generate` names, weighted as a sample of the product measure.
[[nodiscard]] Dictionary generate_candidates(Settings& job, const Model& model);

/// The cells of `subspace.file`, with its vectors as Block::basis. With no `cells`, they are the
/// positions in the array.
[[nodiscard]] Dictionary read_tabulated(Comm comm, Settings& job, std::optional<Dictionary> cells);

/// Throws InputError, starting with `origin`, for a point outside the support of a product measure.
/// Not collective.
void require_in_support(const Model& model, const Candidates& points, const std::string& origin);

}  // namespace sonde::l2
