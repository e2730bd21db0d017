#pragma once
#include <sonde/dictionary/dictionary.hpp>

/// Dictionaries that are computed tile by tile and never stored. All are collective.
namespace sonde {

/// Nodes on one axis, with weights that sum to 1, or none for equal weights.
struct AxisRule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// Ends included.
[[nodiscard]] AxisRule equispaced(Interval interval, Index count);
[[nodiscard]] AxisRule gauss_legendre(Interval interval, Index count);

[[nodiscard]] Dictionary uniform_dictionary(Comm comm, const Box& box, Index size, Random random);
[[nodiscard]] Dictionary sobol_dictionary(Comm comm, const Box& box, Index size);
/// The tensor product; the last axis runs fastest.
[[nodiscard]] Dictionary grid_dictionary(Comm comm, std::vector<AxisRule> rules);

}  // namespace sonde
