// With s the square roots of diag(M^-1), every vector has |u_i| <= s_i |u|_M, and every residual
// |r|_{M^-1} <= s'|r|. Both error bounds rest on that, and neither depends on how M is scaled.
#include "linalg/gram_solver.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/parcels.hpp>

namespace sonde {
namespace {

/// Past this relative error a solve is of no use to a certificate.
constexpr double useless_solve_error = 1e-2;

/// An error handler whose context is a std::string.
PetscErrorCode keep_first_message(MPI_Comm /*comm*/, int /*line*/, const char* /*function*/,
                                  const char* /*file*/, PetscErrorCode code, PetscErrorType type,
                                  const char* message, void* kept) {
  if (type == PETSC_ERROR_INITIAL && message != nullptr) *static_cast<std::string*>(kept) = message;
  return code;
}

}  // namespace

GramSolver::GramSolver(Comm comm, SparseRows matrix, Index rows, std::string origin, double memory)
    : comm_(comm), origin_(std::move(origin)), memory_(memory) {
  comm.agree([&] {
    if (!comm.is_root()) return;
    factor_on_root(matrix);
    diagonal_ = inverse_diagonal(*factor_);
  });
  diagonal_ = scatter_from_root(comm, std::move(diagonal_), rows);
  deviations_.reserve(rows);
  for (const double variance : diagonal_) deviations_.push_back(std::sqrt(variance));

  const SparseRows local = scatter_rows(comm, std::move(matrix), rows);
  matrix_.emplace(comm, local, rows);
  bound_products(local);
  set_up_ksp();
}

void GramSolver::factor_on_root(const SparseRows& matrix) {
  const LogEvent event("GramFactor");
  factor_ = std::make_unique<SparseCholesky>(matrix);
  require_memory(origin_ + ": the Cholesky factor, on rank 0,", factor_->bytes(), memory_);
  if (!factor_->factor(matrix)) {
    throw InputError(
        "{}: the matrix is not positive definite, so it gives no norm; a stiffness matrix needs "
        "a mass matrix added, or boundary conditions",
        origin_);
  }
}

void GramSolver::bound_products(const SparseRows& local) {
  const std::vector<double> sums =
      SparseOperator::magnitudes(comm_, local, local.rows()).times(deviations_);
  double condition = 0;
  for (Index row = 0; row < local.rows(); ++row) {
    condition += static_cast<double>(local.length(row) + 2) * deviations_[row] * sums[row];
  }
  product_error_ = comm_.sum(condition) * DBL_EPSILON / 2;
  // The residual of a direct solve is itself rounding. Allowing for it here keeps the certificate
  // from depending on which solves came before.
  solve_error_ = 2 * product_error_;
  if (!(solve_error_ < useless_solve_error)) {
    throw InputError(
        "{}: the matrix is not positive definite beyond rounding: it is singular, or too "
        "ill-conditioned for double precision; a stiffness matrix needs a mass matrix added, or "
        "boundary conditions",
        origin_);
  }
}

void GramSolver::set_up_ksp() {
  check_petsc(MatSetOption(matrix_->mat(), MAT_SPD, PETSC_TRUE));
  check_petsc(VecScatterCreateToZero(vec_over(comm_, diagonal_), to_root_.out(), root_vec_.out()));
  check_petsc(KSPCreate(comm_.handle(), ksp_.out()));
  check_petsc(KSPSetOperators(ksp_, matrix_->mat(), matrix_->mat()));
  PC preconditioner = nullptr;
  check_petsc(KSPGetPC(ksp_, &preconditioner));
  check_petsc(PCSetType(preconditioner, PCSHELL));
  check_petsc(PCShellSetName(preconditioner, "CHOLMOD on rank 0"));
  check_petsc(PCShellSetContext(preconditioner, this));
  check_petsc(PCShellSetApply(preconditioner, apply_factor));

  PetscBool chosen = PETSC_FALSE;
  check_petsc(PetscOptionsHasName(nullptr, nullptr, "-pc_type", &chosen));
  check_petsc(KSPSetType(ksp_, chosen == PETSC_TRUE ? KSPCG : KSPPREONLY));
  check_petsc(KSPSetTolerances(ksp_, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  // PETSc's message for a mistaken option names it, and is the user's to mend.
  std::string detail;
  check_petsc(PetscPushErrorHandler(keep_first_message, &detail));
  PetscErrorCode status = KSPSetFromOptions(ksp_);
  // solve() names a failure, where PETSc would abort.
  if (status == 0) status = KSPSetErrorIfNotConverged(ksp_, PETSC_FALSE);
  if (status == 0) status = KSPSetUp(ksp_);
  check_petsc(PetscPopErrorHandler());
  if (comm_.any(status != 0)) {
    throw InputError("PETSc cannot set up the solver that its options ask for: {}", detail);
  }
}

PetscErrorCode GramSolver::apply_factor(PC preconditioner, Vec in, Vec out) {
  GramSolver* self = nullptr;
  PetscScalar* values = nullptr;
  PetscFunctionBeginUser;
  PetscCall(PCShellGetContext(preconditioner, static_cast<void*>(&self)));
  PetscCall(VecScatterBegin(self->to_root_, in, self->root_vec_, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(self->to_root_, in, self->root_vec_, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecGetArray(self->root_vec_, &values));
  if (self->factor_) self->factor_->solve(std::span(values, self->factor_->size()));
  PetscCall(VecRestoreArray(self->root_vec_, &values));
  PetscCall(VecScatterBegin(self->to_root_, self->root_vec_, out, INSERT_VALUES, SCATTER_REVERSE));
  PetscCall(VecScatterEnd(self->to_root_, self->root_vec_, out, INSERT_VALUES, SCATTER_REVERSE));
  PetscFunctionReturn(PetscErrorCode{});
}

std::vector<double> GramSolver::forms(const SparseRows& functionals, Index group) const {
  const auto entries = static_cast<double>(comm_.sum(functionals.entries()));
  require_memory("gathering the sensors' cells on rank 0", 2 * sizeof(SparseEntry) * entries,
                 memory_);
  const SparseRows all = gather_rows(comm_, functionals);
  std::vector<double> forms;
  comm_.agree([&] {
    if (factor_) forms = inverse_forms(*factor_, all, group);
  });
  return scatter_from_root(comm_, std::move(forms), functionals.rows() * group);
}

std::vector<double> GramSolver::solve(std::span<const double> b) const {
  std::vector<double> x(b.size());
  {
    const auto right_side = vec_over(comm_, b);
    const auto solution = vec_over(comm_, x);
    check_petsc(KSPSolve(ksp_, right_side, solution));
  }
  KSPConvergedReason reason{};
  check_petsc(KSPGetConvergedReason(ksp_, &reason));
  if (reason < 0) {
    PetscInt iterations = 0;
    check_petsc(KSPGetIterationNumber(ksp_, &iterations));
    throw InputError("{}: a solve did not converge: {} after {} iterations", origin_,
                     KSPConvergedReasons[reason], iterations);
  }
  bound_solve(b, x);
  return x;
}

void GramSolver::bound_solve(std::span<const double> b, std::span<const double> x) const {
  std::vector<double> residual = matrix_->times(x);
  const double energy = dot(residual, x);
  for (std::size_t i = 0; i < b.size(); ++i) residual[i] = std::abs(b[i] - residual[i]);
  std::array sums{dot(residual, deviations_), energy};
  comm_.reduce(sums, MPI_SUM);
  if (sums[0] == 0) return;
  const double error = product_error_ + (sums[0] / std::sqrt(sums[1]));
  if (!(error < useless_solve_error)) {
    throw InputError(
        "{}: a solve did not converge: its residual allows a relative error of {:.1e}; lower "
        "-ksp_rtol, or leave the solver at its default",
        origin_, error);
  }
  solve_error_ = std::max(solve_error_, error);
}

}  // namespace sonde
