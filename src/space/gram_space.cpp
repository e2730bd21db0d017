#include "space/gram_space.hpp"

#include <cfloat>
#include <sonde/space/gram.hpp>

#include "dictionary/mesh_vectors.hpp"

namespace sonde {

GramSpace::GramSpace(Dictionary& cells, SparseRows matrix, const std::string& origin, double memory)
    : SolvedSpace(cells, 1, memory),
      solver_(cells.comm(), std::move(matrix), cells.rows(), origin, memory),
      first_position_(cells.comm().sum_before(cells.rows())) {
  auto diagonal = std::make_shared<TileArray>(cells.comm(), cells.rows(), 1);
  for (Index row = 0; row < cells.rows(); ++row) diagonal->at(row, 0) = solver_.diagonal()[row];
  cells.attach(Block::kernel, std::move(diagonal));
}

Matrix GramSpace::inner_products(const Dictionary& cells, const TileSource& vectors) const {
  const auto images = map_columns(cells, vectors, cells.rows(), 1, [&](std::span<const double> x) {
    return solver_.matrix().times(x);
  });
  Matrix products = cross_products(cells, vectors, *images);
  for (Index j = 0; j < products.cols(); ++j) {
    for (Index i = 0; i < j; ++i) products(i, j) = products(j, i);
  }
  return products;
}

double GramSpace::product_rounding() const {
  return solver_.product_error() + MeshProduct::product_rounding();
}

std::vector<double> GramSpace::representer(const SparseRows& functional) const {
  std::vector<double> load(candidates().rows());
  for (Index k = 0; k < functional.entries(); ++k) {
    const Index row = functional.columns[k] - first_position_;
    if (row >= 0 && row < candidates().rows()) load[row] = functional.values[k];
  }
  return solver_.solve(load);
}

std::unique_ptr<KernelColumns> GramSpace::representers(
    const std::vector<SparseRows>& functionals) const {
  std::vector<SolvedColumn> columns;
  columns.reserve(functionals.size());
  for (const SparseRows& functional : functionals) {
    columns.push_back(std::make_shared<std::vector<double>>(representer(functional)));
  }
  return serve_columns(candidates(), 1, std::move(columns), {});
}

std::vector<double> GramSpace::forms(const SparseRows& functionals, Index group) const {
  return solver_.forms(functionals, group);
}

/// A solve's error is bounded in the space's norm, so only the final sum can cancel.
double GramSpace::functional_rounding(Index terms, double cancellation) const {
  return rounding() + (cancellation * static_cast<double>(terms) * DBL_EPSILON);
}

std::vector<double> GramSpace::solve_column(Index index, Index /*reading*/) const {
  std::vector<double> load(candidates().rows());
  if (const Index row = candidates().row_of(index); row >= 0) load[row] = 1;
  return solver_.solve(load);
}

std::shared_ptr<const Space> gram_space(Dictionary& cells, SparseRows matrix,
                                        const std::string& origin, double memory) {
  return std::make_shared<GramSpace>(cells, std::move(matrix), origin, memory);
}

}  // namespace sonde
