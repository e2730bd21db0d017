#pragma once
#include "cli/design.hpp"

/// Points that the user already has, and their place in a problem. All is collective.
namespace sonde {

struct PlacedSite {
  Index index = -1;                 ///< Negative off the dictionary.
  std::vector<double> coordinates;  ///< Needed off the dictionary only.
  std::string id;                   ///< May be empty.
  Index campaign = 0;
  double snapped = 0;
};

/// Whether the problem means nothing between its candidates.
[[nodiscard]] bool known_on_cells_only(const Problem& problem);

/// The points of a table, an array or a design. On a mesh they snap to the nearest cell, within
/// `constraints.snap`.
[[nodiscard]] std::vector<PlacedSite> place_sites(Settings& job, const Problem& problem,
                                                  const std::filesystem::path& path);

/// With the problem's blocks.
[[nodiscard]] Points points_of_sites(const Problem& problem, std::span<const PlacedSite> sites);

}  // namespace sonde
