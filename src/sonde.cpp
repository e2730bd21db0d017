#include <algorithm>
#include <cmath>
#include <sonde/linalg/sparse.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/sonde.hpp>
#include <sonde/space/covariance.hpp>
#include <sonde/space/gram.hpp>
#include <sonde/subspace/expansion.hpp>
#include <sonde/subspace/pod.hpp>

#include "io/mesh_matrix.hpp"
#include "space/function_space.hpp"

namespace sonde {
namespace {

/// For the length of one call, hides the options that are meant for the caller's own solvers, and
/// starts SLEPc if the caller has not.
class BorrowedPetsc {
 public:
  BorrowedPetsc() {
    PetscBool running = PETSC_FALSE;
    check_petsc(PetscInitialized(&running));
    if (running == PETSC_FALSE) {
      throw InputError("PETSc is not running; call PetscInitialize, or hold a sonde::Runtime");
    }
    check_petsc(PetscOptionsCreate(options_.out()));
    check_petsc(PetscOptionsPush(options_));
    slepc_.emplace();
  }
  BorrowedPetsc(const BorrowedPetsc&) = delete;
  BorrowedPetsc& operator=(const BorrowedPetsc&) = delete;
  ~BorrowedPetsc() { static_cast<void>(PetscOptionsPop()); }

 private:
  Owned<PetscOptions, PetscOptionsDestroy> options_;
  std::optional<Runtime> slepc_;
};

/// A copy of the given type, and its number of columns.
std::pair<Owned<Mat, MatDestroy>, Index> copy_on_candidates(const Dictionary& candidates,
                                                            Mat matrix, MatType type,
                                                            const std::string& name) {
  const Comm comm = candidates.comm();
  PetscBool assembled = PETSC_FALSE;
  if (matrix != nullptr) check_petsc(MatAssembled(matrix, &assembled));
  if (comm.any(assembled == PETSC_FALSE)) throw InputError("{}: expected an assembled Mat", name);

  int likeness = MPI_UNEQUAL;
  PetscInt rows = 0;
  PetscInt columns = 0;
  check_mpi(MPI_Comm_compare(comm.handle(), PetscObjectComm(reinterpret_cast<PetscObject>(matrix)),
                             &likeness));
  check_petsc(MatGetLocalSize(matrix, &rows, nullptr));
  check_petsc(MatGetSize(matrix, nullptr, &columns));
  comm.agree([&] {
    if (likeness != MPI_IDENT && likeness != MPI_CONGRUENT) {
      throw InputError("{}: is on another communicator than the candidates", name);
    }
    if (rows != candidates.rows()) {
      throw InputError("{}: expected {} rows on rank {}, one a candidate, found {}", name,
                       candidates.rows(), comm.rank(), rows);
    }
  });
  Owned<Mat, MatDestroy> copy;
  check_petsc(MatConvert(matrix, type, MAT_INITIAL_MATRIX, copy.out()));
  return {std::move(copy), columns};
}

/// Collective. Stores `value(row, col)` for this rank's rows.
template <class Entry>
Columns finite_columns(Comm comm, Range rows, Index width, const std::string& name,
                       const Entry& value) {
  auto stored = std::make_shared<TileArray>(comm, rows.size(), width);
  comm.agree([&] {
    for (Index row = 0; row < tiles_for(rows.size()) * tile_rows; ++row) {
      // The last tile is filled up with copies of the last row.
      const Index source = std::min(row, rows.size() - 1);
      for (Index col = 0; col < width; ++col) {
        stored->at(row, col) = value(source, col);
        if (std::isfinite(stored->at(row, col))) continue;
        throw InputError("{}: row {} is not finite, counting from 0", name, rows.begin + row);
      }
    }
  });
  return stored;
}

Columns columns_of_basis(const Dictionary& candidates, Mat basis) {
  const auto [dense, width] = copy_on_candidates(candidates, basis, MATDENSE, "basis");
  if (const Index most = std::min(candidates.size(), limits::dimension);
      width < 1 || width > most) {
    throw InputError("basis: expected 1 to {} columns, found {}", most, width);
  }
  PetscInt first = 0;
  PetscInt end = 0;
  PetscInt stride = 0;
  const PetscScalar* values = nullptr;
  check_petsc(MatGetOwnershipRange(dense, &first, &end));
  check_petsc(MatDenseGetLDA(dense, &stride));
  check_petsc(MatDenseGetArrayRead(dense, &values));
  const auto restore = [&dense](const PetscScalar** array) {
    static_cast<void>(MatDenseRestoreArrayRead(dense, array));
  };
  const std::unique_ptr<const PetscScalar*, decltype(restore)> lent(&values, restore);
  return finite_columns(candidates.comm(), {first, end}, width, "basis",
                        [&](Index row, Index col) { return values[row + (col * stride)]; });
}

SparseRows own_rows_of(Mat sparse) {
  SparseRows rows;
  PetscInt first = 0;
  PetscInt end = 0;
  check_petsc(MatGetOwnershipRange(sparse, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    PetscInt length = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    check_petsc(MatGetRow(sparse, row, &length, &columns, &values));
    for (PetscInt k = 0; k < length; ++k) rows.add(columns[k], values[k]);
    rows.end_row();
    check_petsc(MatRestoreRow(sparse, row, &length, &columns, &values));
  }
  return rows;
}

std::shared_ptr<const Space> space_of_matrix(Dictionary& candidates, Mat inner_product) {
  const std::string name = "inner_product";
  const auto [sparse, columns] = copy_on_candidates(candidates, inner_product, MATAIJ, name);
  const SparseRows rows = gather_rows(candidates.comm(), own_rows_of(sparse));
  SparseFile listed{rows.rows(), columns, {}};
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Index k = rows.starts[row]; k < rows.starts[row + 1]; ++k) {
      listed.entries.push_back({row, rows.columns[k], rows.values[k]});
    }
  }
  return gram_space(candidates, checked_gram_matrix(listed, candidates, name), name,
                    memory_per_rank(candidates.comm()));
}

void check_request(const Problem& problem, const Request& request) {
  if (!request.points && !request.mu) throw InputError("request: set points, mu or both");
  const Index most = std::min(problem.dictionary.size(), limits::points);
  if (request.points && (*request.points < 1 || *request.points > most)) {
    throw InputError("request: expected 1 to {} points, found {}", most, *request.points);
  }
  if (request.mu && !(*request.mu > 1)) {
    throw InputError("request: expected a mu above 1, found {}", *request.mu);
  }
  if (request.constraints.spacing > 0 && problem.dictionary.axes() == 0) {
    throw InputError("request: a spacing needs candidates with coordinates");
  }
}

}  // namespace

Dictionary local_candidates(Comm comm, Index rows, std::span<const double> coordinates) {
  const BorrowedPetsc petsc;
  const Index axes = comm.max(rows > 0 ? std::ssize(coordinates) / rows : Index{0});
  comm.agree([&] {
    if (rows >= 0 && std::ssize(coordinates) == rows * axes && axes <= limits::axes) return;
    throw InputError(
        "coordinates: expected as many for each candidate, at most {}; rank {} has {} for {} rows",
        limits::axes, comm.rank(), coordinates.size(), rows);
  });
  if (comm.sum(rows) == 0) throw InputError("no rank has a candidate");
  const Index first = comm.sum_before(rows);
  const Range own{first, first + rows};
  Candidates local(own);
  if (axes > 0) {
    const auto entry = [&](Index row, Index axis) { return coordinates[(row * axes) + axis]; };
    local.attach(Block::coordinates, finite_columns(comm, own, axes, "coordinates", entry));
  }
  return {comm, std::move(local)};
}

Problem mesh_problem(Dictionary candidates, Mat inner_product, Mat basis) {
  const BorrowedPetsc petsc;
  const Columns vectors = columns_of_basis(candidates, basis);
  auto space = inner_product != nullptr ? space_of_matrix(candidates, inner_product)
                                        : identity_space(candidates);
  auto subspace = mesh_subspace(space, candidates, vectors, 0, "basis");
  return {std::move(candidates), std::move(space), std::move(subspace)};
}

Problem kernel_problem(Dictionary candidates, Kernel kernel, Index dimension, double rounding) {
  if (candidates.axes() == 0) throw InputError("a kernel needs candidates with coordinates");
  if (dimension < 1 || dimension > limits::dimension) {
    throw InputError("dimension: expected 1 to {}, found {}", limits::dimension, dimension);
  }
  if (!(rounding > 0)) throw InputError("rounding: expected a positive number, found {}", rounding);
  const BorrowedPetsc petsc;
  auto space = function_space(std::move(kernel), rounding);
  auto subspace =
      eigenfunctions(space, candidates, dimension, std::max<Index>(40 * dimension, 1000));
  tabulate(*subspace, candidates);
  return {std::move(candidates), std::move(space), std::move(subspace)};
}

CertifiedDesign design(const Problem& problem, Request request) {
  check_request(problem, request);
  const BorrowedPetsc petsc;
  if (std::isinf(request.memory)) request.memory = memory_per_rank(problem.comm());
  const Points points = select_auto(problem, request).points;
  const Factorisation factors = factorise(*problem.space, *problem.subspace, points);

  CertifiedDesign chosen{{}, certify(factors)};
  for (Index i = 0; i < points.rows(); ++i) chosen.indices.push_back(points.index(i));
  const double mu = request.robust && points.rows() > 0
                        ? std::ranges::max(mu_without_each(factors, problem.comm()))
                        : chosen.certificate.mu;
  chosen.target_met = request.mu ? mu <= *request.mu : std::isfinite(mu);
  return chosen;
}

Certificate certify(const Problem& problem, std::span<const Index> indices) {
  if (indices.empty() || std::ssize(indices) > limits::points) {
    throw InputError("indices: expected 1 to {}, found {}", limits::points, indices.size());
  }
  const BorrowedPetsc petsc;
  return certify(*problem.space, *problem.subspace, problem.dictionary.find(indices));
}

}  // namespace sonde
