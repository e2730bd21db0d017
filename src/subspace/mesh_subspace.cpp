#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/subspace/expansion.hpp>
#include <sonde/subspace/pod.hpp>

namespace sonde {
namespace {

/// The Frobenius distance from the identity.
double orthonormal_defect(Matrix products) {
  for (Index j = 0; j < products.rows(); ++j) products(j, j) -= 1;
  return std::sqrt(dot(products.values(), products.values()));
}

/// The triangular map that makes vectors with these products orthonormal.
Matrix orthonormaliser_of(const Matrix& products, const std::string& origin) {
  Matrix factor = products;
  bool independent = cholesky(factor);
  for (Index j = 0; j < factor.rows() && independent; ++j) {
    independent = factor(j, j) * factor(j, j) > 1e-13 * products(j, j);
  }
  if (!independent) {
    throw InputError("{}: the {} vectors are dependent to rounding; lower subspace.dimension",
                     origin, products.rows());
  }
  return invert_lower(std::move(factor)).transposed();
}

std::shared_ptr<const Subspace> orthonormalised_on_mesh(const MeshProduct& space, Dictionary& cells,
                                                        const Columns& vectors,
                                                        const std::string& origin) {
  Columns basis = stored_block(cells.comm(), cells.rows(), *vectors);
  Matrix products = space.inner_products(cells, *basis);
  std::vector<double> variances(basis->width());
  for (Index j = 0; j < basis->width(); ++j) variances[j] = products(j, j);
  // A second pass mends what nearly dependent vectors lose in the first.
  for (int pass = 0; pass < 2 && orthonormal_defect(products) > space.product_rounding(); ++pass) {
    basis = stored_block(cells.comm(), cells.rows(),
                         *mixed_columns(basis, orthonormaliser_of(products, origin)));
    products = space.inner_products(cells, *basis);
  }
  cells.attach(Block::basis, basis);
  const double rounding = static_cast<double>(basis->width()) * space.product_rounding();
  return tabulated_subspace(basis->width(), variances, orthonormal_defect(products) + rounding);
}

std::shared_ptr<const Subspace> interpolated_on_centres(const std::shared_ptr<const Space>& space,
                                                        Dictionary& cells, const Columns& vectors,
                                                        Index count) {
  Dictionary carrying = cells;
  carrying.attach(Block::basis, vectors);
  const Points centres = spread_landmarks(cells, count).points;
  std::vector<Index> indices(centres.rows());
  for (Index i = 0; i < centres.rows(); ++i) indices[i] = centres.index(i);
  Matrix coefficients = carrying.find(indices).matrix(Block::basis);

  Matrix kernel = kernel_matrix(*space, centres);
  // Smooth kernels are singular to rounding; this keeps the coefficients within 1e8 of the values.
  for (Index i = 0; i < kernel.rows(); ++i) kernel(i, i) = (kernel(i, i) * (1 + 1e-8)) + 1e-300;
  if (!cholesky(kernel)) throw SolverError("the kernel at the centres could not be factored");
  solve_lower(kernel, coefficients);
  std::vector<double> variances(coefficients.cols());
  for (Index j = 0; j < coefficients.cols(); ++j) {
    variances[j] = dot(coefficients.col(j), coefficients.col(j));
  }
  solve_lower(kernel, coefficients, Op::transposed);
  const auto subspace = kernel_expansions(space, centres, coefficients, variances);
  tabulate(*subspace, cells);
  return subspace;
}

}  // namespace

std::shared_ptr<const Subspace> mesh_subspace(const std::shared_ptr<const Space>& space,
                                              Dictionary& cells, const Columns& vectors,
                                              Index centres, const std::string& origin) {
  cells.attach(Block::basis, nullptr);
  if (const auto* mesh = dynamic_cast<const MeshProduct*>(space.get())) {
    return orthonormalised_on_mesh(*mesh, cells, vectors, origin);
  }
  return interpolated_on_centres(space, cells, vectors, centres);
}

double basis_mismatch(const Dictionary& cells, const Columns& vectors) {
  const TileSource& basis = *cells.source(Block::basis);
  const Pod axes = pod_of_products(cross_products(cells, basis, basis));
  const Matrix parts = product(axes.mix, cross_products(cells, basis, *vectors), Op::transposed);
  double inside = 0;
  for (Index j = 0; j < parts.cols(); ++j) {
    for (Index i = 0; i < parts.rows(); ++i) inside += parts(i, j) * parts(i, j) / axes.energies[i];
  }
  const double whole = column_sums(cells, *squared_row_norms(vectors)).front();
  return std::sqrt(std::max(0.0, 1 - (inside / whole)));
}

}  // namespace sonde
