#include "space/gram_space.hpp"

#include <cfloat>
#include <sonde/space/gram.hpp>

#include "dictionary/mesh_vectors.hpp"

namespace sonde {

GramSpace::GramSpace(const Dictionary& cells, std::unique_ptr<const GramSolver> solver,
                     double memory)
    : SolvedSpace(cells, 1, memory),
      solver_(std::move(solver)),
      first_position_(cells.comm().sum_before(cells.rows())) {}

Matrix GramSpace::inner_products(const Dictionary& cells, const TileSource& vectors) const {
  const auto images = map_columns(cells, vectors, cells.rows(), 1, [&](std::span<const double> x) {
    return solver_->matrix().times(x);
  });
  Matrix products = cross_products(cells, vectors, *images);
  for (Index j = 0; j < products.cols(); ++j) {
    for (Index i = 0; i < j; ++i) products(i, j) = products(j, i);
  }
  return products;
}

double GramSpace::product_rounding() const {
  return solver_->product_error() + MeshProduct::product_rounding();
}

std::vector<double> GramSpace::representer(std::span<const Index> positions,
                                           std::span<const double> weights) const {
  std::vector<double> load(candidates().rows());
  for (std::size_t k = 0; k < positions.size(); ++k) {
    const Index row = positions[k] - first_position_;
    if (row >= 0 && row < candidates().rows()) load[row] = weights[k];
  }
  return solver_->solve(load);
}

std::vector<double> GramSpace::forms(const SparseRows& functionals, Index group) const {
  return solver_->forms(functionals, group);
}

/// A solve's error is bounded in the space's norm, so only the final sum can cancel.
double GramSpace::functional_rounding(Index terms, double cancellation) const {
  return rounding() + (cancellation * static_cast<double>(terms) * DBL_EPSILON);
}

std::vector<double> GramSpace::solve_column(Index index, Index /*reading*/) const {
  std::vector<double> load(candidates().rows());
  if (const Index row = candidates().row_of(index); row >= 0) load[row] = 1;
  return solver_->solve(load);
}

std::shared_ptr<const Space> gram_space(Dictionary& cells, SparseRows matrix,
                                        const std::string& origin, double memory) {
  auto solver =
      std::make_unique<GramSolver>(cells.comm(), std::move(matrix), cells.rows(), origin, memory);
  auto diagonal = std::make_shared<TileArray>(cells.comm(), cells.rows(), 1);
  for (Index row = 0; row < cells.rows(); ++row) diagonal->at(row, 0) = solver->diagonal()[row];
  cells.attach(Block::kernel, std::move(diagonal));
  return std::make_shared<GramSpace>(cells, std::move(solver), memory);
}

}  // namespace sonde
