#pragma once
#include <sonde/subspace/tensor.hpp>

namespace sonde::l2 {

/// A nested family of lower sets. With a the anisotropy and l a function's degree or frequency on
/// each axis, the set of order p holds the multi-indices that the comments give.
struct IndexFamily {
  enum class Shape : std::uint8_t {
    total_degree,      ///< sum a l <= p
    tensor,            ///< max a l <= p
    hyperbolic_cross,  ///< product (l + 1)^a <= p + 1
  };
  Shape shape = Shape::total_degree;
  std::vector<double> anisotropy;  ///< One positive number an axis.
  bool periodic = false;           ///< Functions 2 l - 1 and 2 l have frequency l.
};

struct SetSize {
  double count = 0;
  bool exact = true;  ///< Otherwise counting was given up, and there are more.
};
[[nodiscard]] SetSize set_size(const IndexFamily& family, double order);

/// The first `count` multi-indices, by order, then by sum. Every prefix is a lower set.
[[nodiscard]] std::vector<MultiIndex> first_indices(const IndexFamily& family, Index count);

/// The highest function number on each axis.
[[nodiscard]] MultiIndex highest(const std::vector<MultiIndex>& indices);

/// `indices`, then `count` more, each next to large `amplitudes`. A lower set stays lower.
[[nodiscard]] std::vector<MultiIndex> grow(std::vector<MultiIndex> indices,
                                           std::span<const double> amplitudes, Index count);

}  // namespace sonde::l2
