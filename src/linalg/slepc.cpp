#include <slepceps.h>

#include <sonde/linalg/slepc.hpp>
#include <sonde/parallel/petsc.hpp>

namespace sonde {

namespace {

/// The `count` largest eigenpairs of a matrix, which must outlive it.
class SymmetricSolve {
 public:
  SymmetricSolve(const Matrix& symmetric, Index count) {
    const auto size = static_cast<PetscInt>(symmetric.rows());
    // SLEPc only reads the matrix.
    auto* values = const_cast<double*>(symmetric.data());
    check_petsc(MatCreateSeqDense(PETSC_COMM_SELF, size, size, values, matrix_.out()));
    check_petsc(EPSCreate(PETSC_COMM_SELF, solver_.out()));
    check_petsc(EPSSetOperators(solver_, matrix_, nullptr));
    check_petsc(EPSSetProblemType(solver_, EPS_HEP));
    check_petsc(EPSSetWhichEigenpairs(solver_, EPS_LARGEST_REAL));
    // Krylov-Schur can miss copies of a repeated eigenvalue, and fails on small ill-conditioned
    // matrices, so it serves only where a full solve would be slow.
    if (size <= 400 || 4 * count > size) {
      use_lapack();
    } else {
      check_petsc(
          EPSSetDimensions(solver_, static_cast<PetscInt>(count), PETSC_DEFAULT, PETSC_DEFAULT));
      check_petsc(EPSSetConvergenceTest(solver_, EPS_CONV_NORM));
      check_petsc(EPSSetTolerances(solver_, 1e-13, 300));
    }
    check_petsc(EPSSolve(solver_));
    PetscInt converged = 0;
    check_petsc(EPSGetConverged(solver_, &converged));
    if (converged < count) {
      throw SolverError("SLEPc converged on {} of {} eigenvalues", converged, count);
    }
  }

  [[nodiscard]] double value(Index i) const {
    PetscScalar real = 0;
    check_petsc(EPSGetEigenvalue(solver_, static_cast<PetscInt>(i), &real, nullptr));
    return real;
  }

  void copy_vector(Index i, std::span<double> out) const {
    Owned<Vec, VecDestroy> view;
    check_petsc(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, static_cast<PetscInt>(out.size()),
                                      out.data(), view.out()));
    check_petsc(EPSGetEigenvector(solver_, static_cast<PetscInt>(i), view, nullptr));
  }

 private:
  void use_lapack() {
    constexpr PetscInt divide_and_conquer = 2;
    DS dense = nullptr;
    check_petsc(EPSSetType(solver_, EPSLAPACK));
    check_petsc(EPSGetDS(solver_, &dense));
    check_petsc(DSSetMethod(dense, divide_and_conquer));
  }

  Owned<Mat, MatDestroy> matrix_;
  Owned<EPS, EPSDestroy> solver_;
};

}  // namespace

ExtremeEigenvalues extreme_eigenvalues(const Matrix& symmetric) {
  const SymmetricSolve solve(symmetric, symmetric.rows());
  return {solve.value(symmetric.rows() - 1), solve.value(0)};
}

Spectrum leading_eigenpairs(const Matrix& symmetric, Index count) {
  const SymmetricSolve solve(symmetric, count);
  Spectrum spectrum{std::vector<double>(count), Matrix(symmetric.rows(), count)};
  for (Index i = 0; i < count; ++i) {
    spectrum.values[i] = solve.value(i);
    solve.copy_vector(i, spectrum.vectors.col(i));
  }
  return spectrum;
}

}  // namespace sonde
