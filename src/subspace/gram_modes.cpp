#include "subspace/gram_modes.hpp"

#include <slepceps.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>
#include <sonde/linalg/dense.hpp>

namespace sonde {
namespace {

/// The type that MatShellSetOperation takes, which differs between releases of PETSc.
template <class Operation>
Operation shell_operation_of(PetscErrorCode (*)(Mat, MatOperation, Operation));
using ShellOperation = decltype(shell_operation_of(MatShellSetOperation));

/// D M^-1 D, where D^2 holds the weights. Its eigenvector y gives the mode M^-1 D y.
class WeightedInverse {
 public:
  WeightedInverse(const GramSolver& solver, const Dictionary& cells)
      : solver_(solver), roots_(cells.rows(), 1) {
    if (cells.has(Block::weight)) {
      std::ranges::copy(cells.matrix(Block::weight).values(), roots_.begin());
    }
    const double total = cells.comm().sum(std::reduce(roots_.begin(), roots_.end()));
    // A symmetric mesh repeats eigenvalues, and rounding would then decide which modes are taken.
    // Weights that vary a little with the cell's index decide it the same way in every run.
    constexpr double variation = 1e-3;
    for (Index i = 0; i < cells.rows(); ++i) {
      const double nudge = variation * (Random(0).uniform(cells.index(i)) - 0.5);
      roots_[i] = std::sqrt(roots_[i] * (1 + nudge) / total);
    }
  }

  [[nodiscard]] std::vector<double> mode(std::span<const double> y) const {
    std::vector<double> load(roots_.size());
    std::ranges::transform(y, roots_, load.begin(), std::multiplies());
    return solver_.solve(load);
  }

  /// A failed solve must not unwind through SLEPc, so it is kept for rethrow().
  static PetscErrorCode apply(Mat shell, Vec in, Vec out) {
    WeightedInverse* self = nullptr;
    const PetscScalar* y = nullptr;
    PetscScalar* image = nullptr;
    PetscFunctionBeginUser;
    PetscCall(MatShellGetContext(shell, static_cast<void*>(&self)));
    PetscCall(VecCopy(in, out));
    PetscCall(VecGetArrayRead(in, &y));
    PetscCall(VecGetArray(out, &image));
    try {
      if (!self->failure_) {
        std::ranges::transform(self->mode({y, self->roots_.size()}), self->roots_, image,
                               std::multiplies());
      }
    } catch (const CollectiveError&) {
      self->failure_ = std::current_exception();
    }
    PetscCall(VecRestoreArray(out, &image));
    PetscCall(VecRestoreArrayRead(in, &y));
    PetscFunctionReturn(PetscErrorCode{});
  }
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const GramSolver& solver_;
  std::vector<double> roots_;
  std::exception_ptr failure_;
};

Owned<EPS, EPSDestroy> solve_for_modes(WeightedInverse& inverse, const Dictionary& cells,
                                       std::span<const double> start, Index count) {
  const auto rows = static_cast<PetscInt>(cells.rows());
  Owned<Mat, MatDestroy> shell;
  check_petsc(MatCreateShell(cells.comm().handle(), rows, rows, PETSC_DETERMINE, PETSC_DETERMINE,
                             &inverse, shell.out()));
  check_petsc(MatShellSetOperation(shell, MATOP_MULT,
                                   reinterpret_cast<ShellOperation>(WeightedInverse::apply)));
  Owned<EPS, EPSDestroy> solver;
  check_petsc(EPSCreate(cells.comm().handle(), solver.out()));
  check_petsc(EPSSetOperators(solver, shell, nullptr));
  check_petsc(EPSSetProblemType(solver, EPS_HEP));
  check_petsc(EPSSetDimensions(solver, static_cast<PetscInt>(count), PETSC_DEFAULT, PETSC_DEFAULT));
  check_petsc(EPSSetTolerances(solver, 1e-11, 500));
  auto first = vec_over(cells.comm(), start);
  check_petsc(EPSSetInitialSpace(solver, 1, first.out()));
  check_petsc(EPSSolve(solver));
  inverse.rethrow();
  PetscInt converged = 0;
  check_petsc(EPSGetConverged(solver, &converged));
  if (converged < count) {
    throw SolverError("SLEPc converged on {} of {} eigenvectors of the matrix", converged, count);
  }
  return solver;
}

}  // namespace

std::shared_ptr<const Subspace> ModalGramSpace::eigenfunctions(Dictionary& cells,
                                                               Index dimension) const {
  if (dimension > cells.size()) {
    throw InputError("subspace.dimension is {}, but the mesh has {} cells", dimension,
                     cells.size());
  }
  const Comm comm = cells.comm();
  auto modes = std::make_shared<TileArray>(comm, cells.rows(), dimension);
  std::vector<double> start(cells.rows());
  for (Index i = 0; i < cells.rows(); ++i) start[i] = Random(1).normal(cells.index(i));
  WeightedInverse inverse(solver(), cells);
  // Two more, so that a near tie at the cut is resolved.
  const auto pairs = solve_for_modes(inverse, cells, start, std::min(dimension + 2, cells.size()));

  std::vector<double> variances(dimension);
  std::vector<double> y(cells.rows());
  for (Index j = 0; j < dimension; ++j) {
    check_petsc(EPSGetEigenpair(pairs, static_cast<PetscInt>(j), &variances[j], nullptr,
                                vec_over(comm, y), nullptr));
    if (variances[j] <= 1e-14 * variances[0]) {
      throw InputError("subspace.dimension is {}, but the kernel's numerical rank is {}", dimension,
                       j);
    }
    const double factor = std::copysign(1 / std::sqrt(variances[j]), comm.sum(dot(y, start)));
    const std::vector<double> mode = inverse.mode(y);
    for (Index i = 0; i < cells.rows(); ++i) modes->at(i, j) = factor * mode[i];
  }

  Matrix excess = inner_products(cells, *modes);
  for (Index j = 0; j < dimension; ++j) excess(j, j) -= 1;
  const double defect = std::sqrt(dot(excess.values(), excess.values())) +
                        (static_cast<double>(dimension) * product_rounding());
  cells.attach(Block::basis, std::move(modes));
  return tabulated_subspace(dimension, std::move(variances), defect);
}

}  // namespace sonde
