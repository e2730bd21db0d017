#include "io/slabs.hpp"

#include <algorithm>
#include <numeric>

namespace sonde {

Index cell_count(std::span<const Index> shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
}

std::vector<Index> unravel(std::span<const Index> shape, Index flat) {
  std::vector<Index> position(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    position[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return position;
}

std::vector<Hyperslab> hyperslabs(std::span<const Index> shape, Range range) {
  std::vector<Hyperslab> boxes;
  while (range.size() > 0) {
    Hyperslab box{unravel(shape, range.begin), std::vector<Index>(shape.size(), 1), {}};
    Index cells = 1;
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      box.count[axis] = std::min(shape[axis] - box.start[axis], range.size() / cells);
      cells *= box.count[axis];
      if (box.count[axis] < shape[axis]) break;
    }
    box.flat = {range.begin, range.begin + cells};
    range.begin += cells;
    boxes.push_back(std::move(box));
  }
  return boxes;
}

void for_each_piece(Range range, Index most, const std::function<void(Range)>& visit) {
  for (Index begin = range.begin; begin < range.end; begin += most) {
    visit({begin, std::min(range.end, begin + most)});
  }
}

void for_each_run(std::span<const Index> shape, std::span<const Index> strides, Range range,
                  const std::function<void(Range, Index)>& visit) {
  if (range.size() <= 0) return;
  std::vector<Index> position = unravel(shape, range.begin);
  for (Index begin = range.begin; begin < range.end;) {
    const Index end = std::min(range.end, begin + shape.back() - position.back());
    visit({begin, end},
          std::inner_product(position.begin(), position.end(), strides.begin(), Index{0}));
    begin = end;
    position.back() = 0;
    for (auto axis = std::ssize(shape) - 2; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
    }
  }
}

}  // namespace sonde
