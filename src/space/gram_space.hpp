#pragma once
#include <sonde/space/mesh_product.hpp>

#include "linalg/gram_solver.hpp"
#include "space/mesh_kernel.hpp"
#include "space/solved_space.hpp"

namespace sonde {

class GramSpace : public SolvedSpace, public MeshProduct, public MeshKernel {
 public:
  /// As gram_space.
  GramSpace(Dictionary& cells, SparseRows matrix, const std::string& origin, double memory);

  [[nodiscard]] const GramSolver& solver() const { return solver_; }
  [[nodiscard]] double rounding() const override { return solver_.solve_error(); }

  [[nodiscard]] Matrix inner_products(const Dictionary& cells,
                                      const TileSource& vectors) const override;
  [[nodiscard]] double product_rounding() const override;

  [[nodiscard]] std::vector<double> representer(const SparseRows& functional) const override;
  [[nodiscard]] std::unique_ptr<KernelColumns> representers(
      const std::vector<SparseRows>& functionals) const override;
  [[nodiscard]] std::vector<double> forms(const SparseRows& functionals,
                                          Index group) const override;
  [[nodiscard]] double functional_rounding(Index terms, double cancellation) const override;

 private:
  [[nodiscard]] std::vector<double> solve_column(Index index, Index reading) const override;

  GramSolver solver_;
  Index first_position_;
};

}  // namespace sonde
