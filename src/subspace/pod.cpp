#include <slepcsvd.h>

#include <algorithm>
#include <cmath>
#include <sonde/linalg/qr.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/subspace/pod.hpp>

namespace sonde {
namespace {

/// A mode with less than this share of the largest energy is the rounding of inner products.
constexpr double least_energy = 1e-14;
constexpr Index most_direct_vectors = 512;
constexpr Index least_iterated_modes = 256;

/// F with F F' = products, by Cholesky's method with pivoting; it has the numerical rank's columns.
Matrix square_root_factor(const Matrix& products) {
  const Index size = products.rows();
  std::vector<double> left(size);
  double trace = 0;
  for (Index i = 0; i < size; ++i) trace += left[i] = products(i, i);
  Matrix factor(size, size);
  Index rank = 0;
  for (; rank < size; ++rank) {
    const Index pivot = std::ranges::max_element(left) - left.begin();
    if (left[pivot] <= least_energy * trace / std::sqrt(static_cast<double>(size))) break;
    const std::span next = factor.col(rank);
    std::ranges::copy(products.col(pivot), next.begin());
    for (Index j = 0; j < rank; ++j) add_scaled(next, -factor(pivot, j), factor.col(j));
    scale(next, 1 / std::sqrt(left[pivot]));
    for (Index i = 0; i < size; ++i) left[i] -= next[i] * next[i];
    left[pivot] = 0;
  }
  return factor.block(0, 0, size, rank);
}

/// The left singular vectors and squared singular values.
Pod singular_pairs(Matrix factor) {
  const auto rows = static_cast<PetscInt>(factor.rows());
  const auto cols = static_cast<PetscInt>(factor.cols());
  Owned<Mat, MatDestroy> matrix;
  Owned<SVD, SVDDestroy> solver;
  Owned<Vec, VecDestroy> vector;
  check_petsc(MatCreateSeqDense(PETSC_COMM_SELF, rows, cols, factor.data(), matrix.out()));
  check_petsc(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, rows, nullptr, vector.out()));
  check_petsc(SVDCreate(PETSC_COMM_SELF, solver.out()));
  check_petsc(SVDSetOperators(solver, matrix, nullptr));
  check_petsc(SVDSetType(solver, SVDLAPACK));
  check_petsc(SVDSolve(solver));
  PetscInt converged = 0;
  check_petsc(SVDGetConverged(solver, &converged));
  if (converged < cols) {
    throw SolverError("SLEPc converged on {} of {} singular values", converged, cols);
  }
  Pod pod{Matrix(rows, cols), {}};
  for (PetscInt j = 0; j < cols; ++j) {
    PetscReal value = 0;
    const std::span mix = pod.mix.col(j);
    check_petsc(VecPlaceArray(vector, mix.data()));
    check_petsc(SVDGetSingularTriplet(solver, j, &value, vector, nullptr));
    check_petsc(VecResetArray(vector));
    if (j > 0 && value * value <= least_energy * pod.energies.front()) break;
    // The solver leaves the sign open.
    if (std::ranges::max(mix, {}, [](double x) { return std::abs(x); }) < 0) scale(mix, -1);
    pod.energies.push_back(value * value);
  }
  pod.mix = pod.leading(std::ssize(pod.energies));
  return pod;
}

Matrix summed_over(const std::vector<Columns>& parts,
                   const std::function<Matrix(const Columns&)>& term) {
  Matrix sum = term(parts.front());
  for (const Columns& part : std::span(parts).subspan(1)) {
    add_scaled(sum.values(), 1, term(part).values());
  }
  return sum;
}

}  // namespace

Pod pod_of_products(const Matrix& products) {
  Matrix factor = square_root_factor(products);
  if (factor.empty()) return {std::move(factor), {}};
  return singular_pairs(std::move(factor));
}

Pod pod_of_vectors(const Dictionary& cells, const std::vector<Columns>& parts, Index wanted) {
  const LogEvent event("Pod");
  const Index count = parts.front()->width();
  const Index length = cells.size() * std::ssize(parts);
  const Index block = std::min(length, std::max(least_iterated_modes, 2 * wanted));
  if (count <= std::max(most_direct_vectors, block)) {
    return pod_of_products(summed_over(
        parts, [&](const Columns& part) { return cross_products(cells, *part, *part); }));
  }
  Matrix span(count, block);
  for (Index i = 0; i < count * block; ++i) span.values()[i] = Random(0).uniform(i) - 0.5;
  // One step is exact if the block is as large as the vectors are long.
  for (int step = 0; step < (block == length ? 1 : 2); ++step) {
    span = thin_qr(summed_over(parts, [&](const Columns& part) {
             return cross_products(cells, *part, *mixed_columns(part, span));
           })).q;
  }
  Pod pod = pod_of_products(summed_over(parts, [&](const Columns& part) {
    const Columns reduced = mixed_columns(part, span);
    return cross_products(cells, *reduced, *reduced);
  }));
  pod.mix = pod.rank() > 0 ? product(span, pod.mix) : Matrix(count, 0);
  return pod;
}

Pod pod_of_snapshots(const Snapshots& data, const Times& times, Index wanted) {
  std::vector<Columns> parts;
  parts.reserve(data.variables.size());
  for (Index v = 0; v < data.variable_count(); ++v) {
    parts.push_back(data.weighted(anomalies(data, v, times), v));
  }
  return pod_of_vectors(data.cells, parts, wanted);
}

Pod pod_in_space(const Space& space, const Dictionary& cells, const Columns& vectors,
                 Index wanted) {
  if (const auto* mesh = dynamic_cast<const MeshProduct*>(&space)) {
    return pod_of_products(mesh->inner_products(cells, *vectors));
  }
  if (!cells.has(Block::weight)) return pod_of_vectors(cells, {vectors}, wanted);
  const Columns roots = computed_block(1, [&](Index number, double* out) {
    const double* weights = cells.tile(number)[Block::weight];
    std::transform(weights, weights + tile_rows, out, [](double w) { return std::sqrt(w); });
  });
  return pod_of_vectors(cells, {scaled_rows(vectors, roots)}, wanted);
}

}  // namespace sonde
