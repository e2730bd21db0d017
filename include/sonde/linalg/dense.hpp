#pragma once
#include <sonde/linalg/matrix.hpp>
#include <span>
#include <vector>

/// BLAS and LAPACK on Matrix. A failed decomposition throws SolverError.
namespace sonde {

enum class Op : std::uint8_t { plain, transposed };

[[nodiscard]] double dot(std::span<const double> x, std::span<const double> y);
/// y += alpha x
void add_scaled(std::span<double> y, double alpha, std::span<const double> x);
void scale(std::span<double> x, double alpha);
/// a += alpha x y'
void add_outer(Matrix& a, double alpha, std::span<const double> x, std::span<const double> y);
/// c += alpha op(a) op(b)
void add_product(Matrix& c, double alpha, const Matrix& a, const Matrix& b, Op op_a = Op::plain,
                 Op op_b = Op::plain);
[[nodiscard]] Matrix product(const Matrix& a, const Matrix& b, Op op_a = Op::plain,
                             Op op_b = Op::plain);
[[nodiscard]] std::vector<double> product(const Matrix& a, std::span<const double> x,
                                          Op op = Op::plain);
/// op(a)' op(a), with both triangles filled.
[[nodiscard]] Matrix gram_matrix(const Matrix& a, Op op = Op::plain);

/// Replaces `a` by its lower Cholesky factor. False if it is not positive definite.
[[nodiscard]] bool cholesky(Matrix& a);
/// b = op(lower)^-1 b, with the leading block of `lower` that fits b.
void solve_lower(const Matrix& lower, Matrix& b, Op op = Op::plain);
void solve_lower(const Matrix& lower, std::span<double> b, Op op = Op::plain);
[[nodiscard]] Matrix invert_lower(Matrix lower);

struct Spectrum {
  std::vector<double> values;  ///< Ascending.
  Matrix vectors;              ///< One a column.
};
[[nodiscard]] Spectrum eigen_decomposition(Matrix symmetric);
[[nodiscard]] std::vector<double> eigenvalues(Matrix symmetric);

/// The least eigenvalue of diag(ascending) - u u'.
[[nodiscard]] double least_after_downdate(std::span<const double> ascending, const Matrix& u);

}  // namespace sonde
