#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {

namespace {

int blas_size(auto size) { return static_cast<int>(size); }
int blas_stride(const Matrix& a) { return std::max(1, blas_size(a.rows())); }
CBLAS_TRANSPOSE blas_op(Op op) { return op == Op::plain ? CblasNoTrans : CblasTrans; }
Index rows_after(const Matrix& a, Op op) { return op == Op::plain ? a.rows() : a.cols(); }
Index cols_after(const Matrix& a, Op op) { return op == Op::plain ? a.cols() : a.rows(); }

std::vector<double> solve_symmetric_eigenproblem(Matrix& a, char vectors) {
  std::vector<double> values(a.rows());
  const int status = LAPACKE_dsyevd(LAPACK_COL_MAJOR, vectors, 'L', blas_size(a.rows()), a.data(),
                                    blas_stride(a), values.data());
  if (status != 0) throw SolverError("an eigenvalue solve failed (dsyevd gave {})", status);
  return values;
}

}  // namespace

double dot(std::span<const double> x, std::span<const double> y) {
  return cblas_ddot(blas_size(x.size()), x.data(), 1, y.data(), 1);
}

void add_scaled(std::span<double> y, double alpha, std::span<const double> x) {
  cblas_daxpy(blas_size(y.size()), alpha, x.data(), 1, y.data(), 1);
}

void scale(std::span<double> x, double alpha) {
  for (double& value : x) value *= alpha;
}

void add_outer(Matrix& a, double alpha, std::span<const double> x, std::span<const double> y) {
  cblas_dger(CblasColMajor, blas_size(x.size()), blas_size(y.size()), alpha, x.data(), 1, y.data(),
             1, a.data(), blas_stride(a));
}

void add_product(Matrix& c, double alpha, const Matrix& a, const Matrix& b, Op op_a, Op op_b) {
  cblas_dgemm(CblasColMajor, blas_op(op_a), blas_op(op_b), blas_size(c.rows()), blas_size(c.cols()),
              blas_size(cols_after(a, op_a)), alpha, a.data(), blas_stride(a), b.data(),
              blas_stride(b), 1, c.data(), blas_stride(c));
}

Matrix product(const Matrix& a, const Matrix& b, Op op_a, Op op_b) {
  Matrix c(rows_after(a, op_a), cols_after(b, op_b));
  add_product(c, 1, a, b, op_a, op_b);
  return c;
}

std::vector<double> product(const Matrix& a, std::span<const double> x, Op op) {
  std::vector<double> y(rows_after(a, op));
  cblas_dgemv(CblasColMajor, blas_op(op), blas_size(a.rows()), blas_size(a.cols()), 1, a.data(),
              blas_stride(a), x.data(), 1, 1, y.data(), 1);
  return y;
}

Matrix gram_matrix(const Matrix& a, Op op) {
  const Index size = cols_after(a, op);
  Matrix c(size, size);
  cblas_dsyrk(CblasColMajor, CblasLower, op == Op::plain ? CblasTrans : CblasNoTrans,
              blas_size(size), blas_size(rows_after(a, op)), 1, a.data(), blas_stride(a), 1,
              c.data(), blas_stride(c));
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < j; ++i) c(i, j) = c(j, i);
  }
  return c;
}

bool cholesky(Matrix& a) {
  if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', blas_size(a.rows()), a.data(), blas_stride(a)) != 0) {
    return false;
  }
  for (Index j = 0; j < a.cols(); ++j) std::ranges::fill(a.col(j).first(j), 0.0);
  return true;
}

void solve_lower(const Matrix& lower, Matrix& b, Op op) {
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, blas_op(op), CblasNonUnit, blas_size(b.rows()),
              blas_size(b.cols()), 1, lower.data(), blas_stride(lower), b.data(), blas_stride(b));
}

void solve_lower(const Matrix& lower, std::span<double> b, Op op) {
  cblas_dtrsv(CblasColMajor, CblasLower, blas_op(op), CblasNonUnit, blas_size(b.size()),
              lower.data(), blas_stride(lower), b.data(), 1);
}

Matrix invert_lower(Matrix lower) {
  const int status = LAPACKE_dtrtri(LAPACK_COL_MAJOR, 'L', 'N', blas_size(lower.rows()),
                                    lower.data(), blas_stride(lower));
  if (status != 0) throw SolverError("a triangular factor is singular (dtrtri gave {})", status);
  return lower;
}

Spectrum eigen_decomposition(Matrix symmetric) {
  std::vector<double> values = solve_symmetric_eigenproblem(symmetric, 'V');
  return {std::move(values), std::move(symmetric)};
}

std::vector<double> eigenvalues(Matrix symmetric) {
  return solve_symmetric_eigenproblem(symmetric, 'N');
}

double least_after_downdate(std::span<const double> ascending, const Matrix& u) {
  if (u.cols() > 1) {
    Matrix left(u.rows(), u.rows());
    for (Index i = 0; i < u.rows(); ++i) left(i, i) = ascending[i];
    add_product(left, -1, u, u, Op::plain, Op::transposed);
    return eigenvalues(std::move(left)).front();
  }
  // Bisection on the secular equation, which rises towards its first pole.
  double low = ascending[0] - dot(u.values(), u.values());
  double high = ascending[0];
  for (int step = 0; step < 54; ++step) {
    const double middle = (low + high) / 2;
    double sum = 0;
    for (Index i = 0; i < u.rows(); ++i) sum += u(i, 0) * u(i, 0) / (ascending[i] - middle);
    (sum < 1 ? low : high) = middle;
  }
  return low;
}

}  // namespace sonde
