// Heat in a square plate of 3 x 3 blocks whose conductivities are unknown:
//
//     -div(a grad u) = 1 in the unit square,  u = 0 on its edge,  a in [1/2, 2] on each block.
//
// Assembles bilinear elements with PETSc, and writes what sonde needs into the working directory:
//
//     nodes.npy       the interior nodes, N x 2
//     h1.petsc        the matrix of the H1 inner product, N x N
//     snapshots.npy   solutions for random conductivities, to design from
//     unseen.npy      further solutions, to reconstruct
//
// Options: -cells 48 (along a side), -snapshots 100, -unseen 20, -seed 0, and PETSc's own.
#include <fmt/format.h>
#include <petscksp.h>

#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <functional>
#include <sonde/parallel/comm.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/parallel/random.hpp>

namespace {

using sonde::check_petsc;
using sonde::Index;
using OwnedMat = sonde::Owned<Mat, MatDestroy>;
using OwnedVec = sonde::Owned<Vec, VecDestroy>;

constexpr PetscInt blocks_a_side = 3;

class Plate {
 public:
  explicit Plate(PetscInt cells) : cells_(cells), width_(1 / static_cast<double>(cells)) {}

  [[nodiscard]] PetscInt nodes() const { return (cells_ - 1) * (cells_ - 1); }
  [[nodiscard]] double cell_area() const { return width_ * width_; }

  [[nodiscard]] std::vector<double> coordinates() const {
    std::vector<double> all;
    for (PetscInt i = 1; i < cells_; ++i) {
      for (PetscInt j = 1; j < cells_; ++j) {
        all.insert(all.end(), {width_ * static_cast<double>(i), width_ * static_cast<double>(j)});
      }
    }
    return all;
  }

  /// The matrix of the integral of conductivity(block) grad u . grad v + mass u v.
  [[nodiscard]] OwnedMat assemble(const std::function<double(PetscInt)>& conductivity,
                                  double mass) const {
    OwnedMat matrix;
    check_petsc(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, nodes(), nodes(), 9,
                             nullptr, 9, nullptr, matrix.out()));
    // By how many corners apart two nodes of an element are.
    constexpr std::array stiffness{4.0 / 6, -1.0 / 6, -2.0 / 6, -1.0 / 6};
    constexpr std::array overlap{4.0 / 36, 2.0 / 36, 1.0 / 36, 2.0 / 36};
    const sonde::Range own = sonde::Comm(PETSC_COMM_WORLD).share(cells_);
    for (auto i = static_cast<PetscInt>(own.begin); i < own.end; ++i) {
      for (PetscInt j = 0; j < cells_; ++j) {
        const double a = conductivity((block_of(i) * blocks_a_side) + block_of(j));
        const std::array corners{node(i, j), node(i + 1, j), node(i + 1, j + 1), node(i, j + 1)};
        std::array<double, 16> element{};
        for (int k = 0; k < 16; ++k) {
          const int apart = std::abs((k / 4) - (k % 4));
          element[k] = (a * stiffness[apart]) + (mass * cell_area() * overlap[apart]);
        }
        check_petsc(
            MatSetValues(matrix, 4, corners.data(), 4, corners.data(), element.data(), ADD_VALUES));
      }
    }
    check_petsc(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    check_petsc(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    return matrix;
  }

 private:
  [[nodiscard]] PetscInt block_of(PetscInt cell) const { return cell * blocks_a_side / cells_; }
  /// PETSc ignores the negative numbers of the nodes on the edge.
  [[nodiscard]] PetscInt node(PetscInt i, PetscInt j) const {
    const bool inside = i > 0 && j > 0 && i < cells_ && j < cells_;
    return inside ? ((i - 1) * (cells_ - 1)) + j - 1 : -1;
  }

  PetscInt cells_;
  double width_;
};

/// Appends the temperatures for one draw of the conductivities to `fields`, on rank 0.
void solve(const Plate& plate, sonde::Random draw, std::vector<double>& fields) {
  const OwnedMat matrix =
      plate.assemble([&](PetscInt block) { return std::exp2((2 * draw.uniform(block)) - 1); }, 0);
  OwnedVec temperature;
  OwnedVec load;
  check_petsc(MatCreateVecs(matrix, temperature.out(), load.out()));
  check_petsc(VecSet(load, plate.cell_area()));

  sonde::Owned<KSP, KSPDestroy> solver;
  PC preconditioner = nullptr;
  check_petsc(KSPCreate(PETSC_COMM_WORLD, solver.out()));
  check_petsc(KSPSetOperators(solver, matrix, matrix));
  check_petsc(KSPGetPC(solver, &preconditioner));
  check_petsc(PCSetType(preconditioner, PCREDUNDANT));
  check_petsc(KSPSetErrorIfNotConverged(solver, PETSC_TRUE));
  check_petsc(KSPSetFromOptions(solver));
  check_petsc(KSPSolve(solver, load, temperature));

  sonde::Owned<VecScatter, VecScatterDestroy> to_root;
  OwnedVec whole;
  check_petsc(VecScatterCreateToZero(temperature, to_root.out(), whole.out()));
  check_petsc(VecScatterBegin(to_root, temperature, whole, INSERT_VALUES, SCATTER_FORWARD));
  check_petsc(VecScatterEnd(to_root, temperature, whole, INSERT_VALUES, SCATTER_FORWARD));
  PetscInt size = 0;
  const PetscScalar* values = nullptr;
  check_petsc(VecGetLocalSize(whole, &size));
  check_petsc(VecGetArrayRead(whole, &values));
  fields.insert(fields.end(), values, values + size);
  check_petsc(VecRestoreArrayRead(whole, &values));
}

void write_npy(const char* name, const std::vector<double>& values, Index rows) {
  if (!sonde::Comm(PETSC_COMM_WORLD).is_root()) return;
  const std::string layout = fmt::format(
      "{{'descr': '{}f8', 'fortran_order': False, 'shape': ({}, {})}}",
      std::endian::native == std::endian::little ? '<' : '>', rows, std::ssize(values) / rows);
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(name, std::ios::binary);
  // Version 1.0, then a description of 118 bytes.
  file << std::string_view("\x93NUMPY\1\0\x76\0", 10) << fmt::format("{:117}\n", layout);
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(double)));
  file.close();
}

void write_solutions(const char* name, const Plate& plate, PetscInt count, sonde::Random random) {
  std::vector<double> fields;
  for (PetscInt k = 0; k < count; ++k) solve(plate, random.stream(k), fields);
  write_npy(name, fields, count);
}

void write_h1_matrix(const char* name, const Plate& plate) {
  sonde::Owned<PetscViewer, PetscViewerDestroy> viewer;
  check_petsc(PetscViewerBinaryOpen(PETSC_COMM_WORLD, name, FILE_MODE_WRITE, viewer.out()));
  check_petsc(MatView(plate.assemble([](PetscInt) { return 1.0; }, 1), viewer));
}

PetscInt option(const char* name, PetscInt value, PetscInt least, PetscInt most) {
  check_petsc(PetscOptionsGetInt(nullptr, nullptr, name, &value, nullptr));
  if (value < least || value > most) {
    throw sonde::InputError("{}: expected {} to {}, found {}", name, least, most, value);
  }
  return value;
}

}  // namespace

int main(int argc, char** argv) {
  const sonde::Runtime runtime({argv + 1, argv + argc});
  try {
    const Plate plate(option("-cells", 48, blocks_a_side, 10'000));
    const PetscInt snapshots = option("-snapshots", 100, 1, 100'000);
    const PetscInt unseen = option("-unseen", 20, 1, 100'000);
    const sonde::Random random(option("-seed", 0, 0, 1'000'000'000));
    write_npy("nodes.npy", plate.coordinates(), plate.nodes());
    write_h1_matrix("h1.petsc", plate);
    write_solutions("snapshots.npy", plate, snapshots, random.stream(0));
    write_solutions("unseen.npy", plate, unseen, random.stream(1));
  } catch (const sonde::InputError& error) {
    if (sonde::Comm(PETSC_COMM_WORLD).is_root())
      fmt::print(stderr, "diffusion: {}\n", error.what());
    return 2;
  }
  return 0;
}
