#pragma once
#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/select.hpp>

#include "io/problem.hpp"

namespace sonde::test {

inline const std::vector<std::string> every_space{"h1",       "h10",      "h1-gauss", "matern12",
                                                  "matern32", "matern52", "gaussian"};

/// One of every_space, with a subspace of the dimension of that total degree.
inline Settings kernel_job(const std::string& space, Index axes, Index degree) {
  Settings job{{"dictionary.axes", axes}};
  if (space.starts_with("h1")) {
    job.set("space.kind", space);
    job.set("subspace.degree", degree);
    if (space == "h1-gauss") job.set("space.domain", Value::List{-5, 5});
    return job;
  }
  Index dimension = 1;
  for (Index a = 1; a <= axes; ++a) dimension = dimension * (degree + a) / a;
  job.set("space.kind", space == "gaussian" ? "gaussian" : "matern");
  if (space != "gaussian") job.set("space.smoothness", (space[6] - '0') / 2.0);
  job.set("space.length", 0.4);
  job.set("subspace.dimension", dimension);
  job.set("subspace.landmarks", 6 * dimension);
  return job;
}

inline Problem generated_problem(Comm comm, Settings job, const std::string& generate, Index size,
                                 Index seed = 0) {
  job.set("dictionary.generate", generate);
  job.set("dictionary.size", size);
  job.set("seed", seed);
  return make_problem(comm, job);
}

inline Problem problem_on(Comm comm, Settings job, const Matrix& coordinates) {
  return make_problem(distribute(comm, coordinates), job);
}

inline Matrix on_a_line(const std::vector<double>& xs) {
  Matrix points(std::ssize(xs), 1);
  std::ranges::copy(xs, points.data());
  return points;
}

inline std::vector<Index> indices_of(const Points& points) {
  std::vector<Index> indices(points.rows());
  for (Index i = 0; i < points.rows(); ++i) indices[i] = points.index(i);
  return indices;
}

/// G = B'K^+B, from the eigenvectors of K scaled to a unit diagonal.
inline Matrix dense_gramian(const Matrix& kernel, const Matrix& basis,
                            std::span<const Index> rows) {
  const Index n = std::ssize(rows);
  Matrix k(n, n);
  Matrix b(n, basis.cols());
  for (Index i = 0; i < n; ++i) {
    const double norm = std::sqrt(kernel(rows[i], rows[i]));
    for (Index j = 0; j < n; ++j) {
      k(i, j) = kernel(rows[i], rows[j]) / norm / std::sqrt(kernel(rows[j], rows[j]));
    }
    for (Index j = 0; j < basis.cols(); ++j) b(i, j) = basis(rows[i], j) / norm;
  }
  Spectrum spectrum = eigen_decomposition(k);
  for (Index j = 0; j < n; ++j) {
    const double value = spectrum.values[j];
    scale(spectrum.vectors.col(j), value > 1e-13 ? 1 / std::sqrt(value) : 0);
  }
  return gram_matrix(product(spectrum.vectors, b, Op::transposed));
}

}  // namespace sonde::test
