#pragma once
#include <sonde/subspace/l2/product_basis.hpp>

/// Bases that are orthonormal under a dictionary's weights. All is collective.
namespace sonde::l2 {

/// The sum of the dictionary's Block::weight, or its size.
[[nodiscard]] double total_weight(const Dictionary& dictionary);

/// The weighted mean of the products of the basis's readings `reading`.
[[nodiscard]] Matrix domain_gramian(const Dictionary& dictionary, const Subspace& basis,
                                    Index reading = 0);
/// The weighted mean of each function.
[[nodiscard]] std::vector<double> domain_means(const Dictionary& dictionary, const Subspace& basis);

/// Not collective. out = `tile` * `upper`, for an upper triangular matrix.
void multiply_upper(const double* tile, const Matrix& upper, double* out);

/// The functions `basis` * `upper`, for an upper triangular matrix or none, with reading r times
/// `scales[r]` if there are any. `defect` bounds their Gram matrix's distance from the identity.
[[nodiscard]] std::shared_ptr<const Subspace> combined_basis(std::shared_ptr<const Subspace> basis,
                                                             Matrix upper, double defect,
                                                             std::vector<double> scales = {});

/// The upper triangular matrix that makes functions with this Gram matrix orthonormal; empty if
/// the matrix is not positive definite.
[[nodiscard]] Matrix whitening(Matrix gramian);

struct Orthonormalised {
  std::shared_ptr<const Subspace> basis;
  Matrix upper;  ///< `basis` is the given functions times this.
};
/// By repeated Cholesky QR, until the measured defect is at rounding level. Throws InputError if
/// the functions are dependent on the dictionary, or too nearly so.
[[nodiscard]] Orthonormalised orthonormalise(const Dictionary& dictionary,
                                             const std::shared_ptr<const Subspace>& functions);

/// The span of product_basis(axes, indices). Total-degree sets are built degree by degree, by a
/// block Lanczos recurrence that stays accurate where the product basis is ill-conditioned.
[[nodiscard]] std::shared_ptr<const Subspace> domain_basis(const Dictionary& dictionary,
                                                           const std::vector<Axis>& axes,
                                                           const std::vector<MultiIndex>& indices);

}  // namespace sonde::l2
