#pragma once
#include <filesystem>
#include <sonde/subspace/problem.hpp>

/// Given points in a problem with several kinds of sensor, which share their places. All is
/// collective.
namespace sonde {

/// For each point of a table or a design, the number of the kind that it names.
[[nodiscard]] std::vector<Index> read_site_kinds(const Problem& problem,
                                                 const std::filesystem::path& path);

/// The candidates of one kind, without their kernel and basis.
[[nodiscard]] Dictionary places_of_kind(const Dictionary& sensors, Index kind);

}  // namespace sonde
