#pragma once
#include <sonde/parallel/settings.hpp>

#include "io/array.hpp"

/// Which axes of an array count its snapshots, and which snapshots a job means. Not collective.
namespace sonde {

/// The consecutive axes of `array` that `key` gives, by name or by number.
[[nodiscard]] Range read_stack_axes(Settings& job, const std::string& key, const Array& array);

/// The leading axes, or else the trailing ones, that leave exactly `cells` cells.
[[nodiscard]] std::optional<Range> axes_leaving(std::span<const Index> shape, Index cells);

/// Those of `snapshots.axis`, or else those that the file marks, or else those that leave a cell
/// for each of `coordinate_rows`, or else the first. None means that the array is a single
/// snapshot.
[[nodiscard]] Range snapshot_axes(Settings& job, const ArrayFile& file, const std::string& variable,
                                  std::optional<Index> coordinate_rows);

/// The ascending positions among `count` that `key` gives as a slice, such as "4::5", or as a list.
[[nodiscard]] std::vector<Index> read_slice(Settings& job, const std::string& key, Index count);

}  // namespace sonde
