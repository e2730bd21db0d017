#pragma once
#include <sonde/subspace/subspace.hpp>

namespace sonde {

/// Nested orthonormal functions of one axis.
class AxisBasis {
 public:
  virtual ~AxisBasis() = default;
  /// Column j of `out` is function j at the `tile_rows` values `x`, for j < count.
  virtual void fill(const double* x, Index count, double* out) const = 0;
  /// Whether function 0 is the constant 1, which products can skip.
  [[nodiscard]] virtual bool starts_with_one() const { return true; }
};

/// One function number an axis.
using MultiIndex = std::vector<int>;

/// How many multi-indices sum to at most `degree`; a real, since it may be astronomical.
[[nodiscard]] double total_degree_size(Index axes, Index degree);
/// Those multi-indices, by ascending sum.
[[nodiscard]] std::vector<MultiIndex> total_degree(Index axes, Index degree);

/// Products of one function an axis, in the order of `indices`.
[[nodiscard]] std::shared_ptr<const Subspace> tensor_subspace(
    std::vector<std::shared_ptr<const AxisBasis>> axes, const std::vector<MultiIndex>& indices);

/// The total-degree set that `subspace.degree`, or on one axis `subspace.dimension`, asks for.
[[nodiscard]] std::vector<MultiIndex> read_total_degree(Settings& job, Index axes);

}  // namespace sonde
