#pragma once
#include <sonde/subspace/subspace.hpp>

namespace sonde {

/// Candidates that cover a dictionary evenly, the same on any rank count.
struct Landmarks {
  Points points;
  /// The share of the dictionary's weight that lies nearest to each.
  std::vector<double> weights;
};
/// Collective. Fewer than `count` if the dictionary has fewer distinct points.
[[nodiscard]] Landmarks spread_landmarks(const Dictionary& dictionary, Index count);

/// The span of the functions k(., centres) * coefficients, made V-orthonormal in their order.
/// Throws InputError if they are dependent to rounding.
[[nodiscard]] std::shared_ptr<const Subspace> kernel_expansions(std::shared_ptr<const Space> space,
                                                                const Points& centres,
                                                                const Matrix& coefficients,
                                                                std::vector<double> variances = {});

/// Collective. The kernel's leading eigenfunctions under the dictionary's measure, by Nystrom's
/// method. Throws InputError if the kernel's numerical rank is below `dimension`.
[[nodiscard]] std::shared_ptr<const Subspace> eigenfunctions(std::shared_ptr<const Space> space,
                                                             const Dictionary& dictionary,
                                                             Index dimension, Index landmarks);

/// A Space that has a better way to its eigenfunctions than landmarks also derives from this.
class OwnEigenfunctions {
 public:
  virtual ~OwnEigenfunctions() = default;
  [[nodiscard]] virtual std::shared_ptr<const Subspace> eigenfunctions(Dictionary& dictionary,
                                                                       Index dimension) const = 0;
};

/// The basis k(., centres) * coefficients.
struct Expansion {
  Points centres;
  Matrix coefficients;
};
/// Null unless the subspace is made of kernel expansions.
[[nodiscard]] const Expansion* expansion_of(const Subspace& subspace);

}  // namespace sonde
