// Where to put thermometers on a rod with cold ends, from a PETSc program with no file in between.
#include <cmath>
#include <sonde/sonde.hpp>

namespace {

constexpr PetscInt nodes = 999;
constexpr PetscInt modes = 6;
constexpr double step = 1.0 / (nodes + 1);

void place_thermometers(MPI_Comm comm, Mat stiffness, Mat shapes, PetscInt rows) {
  const auto problem = sonde::mesh_problem(sonde::local_candidates(comm, rows), stiffness, shapes);
  const auto design = sonde::design(problem, {.mu = 1.2});
  if (!sonde::Comm(comm).is_root()) return;
  for (const auto node : design.indices) fmt::print("x = {:.3f}\n", double(node + 1) * step);
  fmt::print("{} thermometers give mu = {:.4f}\n", design.indices.size(), design.certificate.mu);
}

}  // namespace

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  MPI_Comm comm = PETSC_COMM_WORLD;
  Mat stiffness = nullptr;  // The norm: the integral of u'^2.
  Mat shapes = nullptr;     // The expected temperatures: one sine a column.
  PetscCall(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, nodes, nodes, 3, nullptr, 2, nullptr,
                         &stiffness));
  PetscCall(MatCreateDense(comm, PETSC_DECIDE, PETSC_DECIDE, nodes, modes, nullptr, &shapes));

  PetscInt first = 0;
  PetscInt end = 0;
  PetscCall(MatGetOwnershipRange(stiffness, &first, &end));
  for (PetscInt i = first; i < end; ++i) {
    for (PetscInt j = PetscMax(i - 1, 0); j <= PetscMin(i + 1, nodes - 1); ++j) {
      PetscCall(MatSetValue(stiffness, i, j, (i == j ? 2 : -1) / step, INSERT_VALUES));
    }
    for (PetscInt k = 0; k < modes; ++k) {
      const double value = std::sin(PETSC_PI * step * double((k + 1) * (i + 1)));
      PetscCall(MatSetValue(shapes, i, k, value, INSERT_VALUES));
    }
  }
  for (Mat matrix : {stiffness, shapes}) {
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  }

  place_thermometers(comm, stiffness, shapes, end - first);

  PetscCall(MatDestroy(&stiffness));
  PetscCall(MatDestroy(&shapes));
  return PetscFinalize();
}
