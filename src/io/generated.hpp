#pragma once
#include <sonde/dictionary/generate.hpp>
#include <sonde/parallel/settings.hpp>

/// The keys that generated dictionaries share.
namespace sonde {

/// `space.domain` on `dictionary.axes` axes, which default to as many as the domain lists.
[[nodiscard]] Box read_generated_box(Settings& job);

/// The nodes on each axis of a grid. `dictionary.size` lists them, or is their product, for which
/// the nearest grid with equal sides is taken.
[[nodiscard]] std::vector<Index> read_grid_sides(Settings& job, Index axes,
                                                 std::optional<Index> fallback = {});

}  // namespace sonde
