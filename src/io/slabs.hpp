#pragma once
#include <functional>
#include <sonde/parallel/comm.hpp>
#include <span>
#include <vector>

/// Between flat C-order indices and the boxes that file formats address.
namespace sonde {

struct Hyperslab {
  std::vector<Index> start;
  std::vector<Index> count;
  /// The same cells, by flat index.
  Range flat;
};

[[nodiscard]] Index cell_count(std::span<const Index> shape);
/// The position on each axis of a flat index.
[[nodiscard]] std::vector<Index> unravel(std::span<const Index> shape, Index flat);
/// The fewest boxes that make up `range`, in order.
[[nodiscard]] std::vector<Hyperslab> hyperslabs(std::span<const Index> shape, Range range);
/// Cuts `range` into pieces of at most `most`, and visits them in order.
void for_each_piece(Range range, Index most, const std::function<void(Range)>& visit);

/// Walks `range` of an array of `shape` in runs along the last axis. `visit(run, offset)` gets the
/// run's flat indices, and the place of its first cell in a layout with the given `strides`.
void for_each_run(std::span<const Index> shape, std::span<const Index> strides, Range range,
                  const std::function<void(Range, Index)>& visit);

}  // namespace sonde
