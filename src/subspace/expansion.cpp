#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <sonde/linalg/slepc.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>

#include "subspace/landmarks.hpp"

namespace sonde {

namespace {

/// A basis that rounding may leave this far from orthonormal is refused.
constexpr double worst_defect = 1e-3;
/// A larger dictionary's measure is taken from a sample of this size.
constexpr Index measure_points = 1 << 17;

class ExpansionSubspace final : public Subspace {
 public:
  ExpansionSubspace(std::shared_ptr<const Space> space, Expansion expansion, double rounding,
                    double defect, std::vector<double> variances)
      : space_(std::move(space)),
        expansion_(std::move(expansion)),
        columns_(space_->columns(expansion_.centres)),
        rounding_(rounding),
        defect_(defect),
        variances_(std::move(variances)) {}

  [[nodiscard]] const Expansion& expansion() const { return expansion_; }
  [[nodiscard]] Index dimension() const override { return expansion_.coefficients.cols(); }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    const Matrix& coefficients = expansion_.coefficients;
    for (Index first = 0; first < coefficients.rows(); first += kernel_.width()) {
      const Range part{first, std::min(first + kernel_.width(), coefficients.rows())};
      columns_->fill(tile, reading, part, kernel_.data());
      multiply({kernel_.data(), part.size()},
               {coefficients.data() + first, coefficients.rows(), coefficients.cols()}, out,
               first == 0 ? Into::replace : Into::add);
    }
  }
  [[nodiscard]] bool costly() const override { return true; }
  [[nodiscard]] double rounding() const override { return rounding_; }
  [[nodiscard]] double defect() const override { return defect_; }
  [[nodiscard]] std::vector<double> variances() const override { return variances_; }

 private:
  std::shared_ptr<const Space> space_;
  Expansion expansion_;
  std::unique_ptr<KernelColumns> columns_;
  double rounding_;
  double defect_;
  std::vector<double> variances_;
  TileBuffer kernel_{256};
};

[[noreturn]] void refuse_dimension(Index asked, Index possible) {
  throw InputError(
      "subspace.dimension: {} was asked for, but on these points the kernel tells only {} "
      "functions apart from rounding; lower the dimension or the kernel's length",
      asked, possible);
}

/// The coefficients of up to `count` V-orthonormal eigenfunctions under the landmarks' own measure:
/// those that stand out from rounding.
Spectrum nystrom_modes(const Space& space, const Landmarks& landmarks, Index count) {
  Matrix kernel = kernel_matrix(space, landmarks.points);
  std::vector<double> roots(kernel.rows());
  for (Index i = 0; i < kernel.rows(); ++i)
    roots[i] = std::sqrt(landmarks.weights[i / space.readings()]);
  for (Index j = 0; j < kernel.rows(); ++j) {
    for (Index i = 0; i < kernel.rows(); ++i) kernel(i, j) *= roots[i] * roots[j];
  }
  // Every rank solves alone: a distributed solve would round differently on each rank count.
  Spectrum modes = leading_eigenpairs(kernel, count);
  const double noise = space.rounding() / worst_defect * modes.values[0];
  std::erase_if(modes.values, [&](double value) { return !(value > noise); });
  modes.vectors.resize(kernel.rows(), std::ssize(modes.values));
  for (Index j = 0; j < modes.vectors.cols(); ++j) {
    for (Index i = 0; i < kernel.rows(); ++i) {
      modes.vectors(i, j) *= roots[i] / std::sqrt(modes.values[j]);
    }
  }
  return modes;
}

/// Collective. The mean of b b' under `measure`, for a basis whose variances are near its diagonal.
Matrix mean_products(const Subspace& subspace, const Landmarks& measure, Index readings,
                     Comm comm) {
  constexpr Index batch = 20 * tile_rows;
  // Each batch is rounded to whole multiples of a step, so the ranks' sum is exact in any order.
  constexpr double step = 0x1p-44;
  const std::vector<double> variances = subspace.variances();
  const auto unit = [&](Index i, Index j) {
    return step * std::sqrt(variances[i]) * std::sqrt(variances[j]);
  };
  Matrix sums(subspace.dimension(), subspace.dimension());
  for (Index first = batch * comm.rank(); first < measure.points.rows();
       first += batch * comm.size()) {
    std::vector<Index> rows(std::min(batch, measure.points.rows() - first));
    std::iota(rows.begin(), rows.end(), first);
    Points points = measure.points.subset(rows);
    points.attach(Block::basis, nullptr);
    Matrix values = basis_matrix(subspace, points, readings);
    for (Index i = 0; i < values.rows(); ++i) {
      const double root = std::sqrt(measure.weights[first + (i / readings)]);
      for (Index j = 0; j < values.cols(); ++j) values(i, j) *= root;
    }
    const Matrix products = gram_matrix(values);
    for (Index j = 0; j < sums.cols(); ++j) {
      for (Index i = 0; i < sums.rows(); ++i) sums(i, j) += std::rint(products(i, j) / unit(i, j));
    }
  }
  comm.reduce(sums.values(), MPI_SUM);
  for (Index j = 0; j < sums.cols(); ++j) {
    for (Index i = 0; i < sums.rows(); ++i) sums(i, j) *= unit(std::min(i, j), std::max(i, j));
  }
  return sums;
}

std::shared_ptr<const Subspace> make_eigenfunctions(Settings& job, Dictionary& dictionary,
                                                    const std::shared_ptr<const Space>& space) {
  const Index dimension = job.integer("subspace.dimension", 1, limits::dimension);
  if (const auto* own = dynamic_cast<const OwnEigenfunctions*>(space.get())) {
    return own->eigenfunctions(dictionary, dimension);
  }
  const Index wanted = job.integer("subspace.landmarks", dimension, 40 * limits::dimension,
                                   std::max<Index>(40 * dimension, 1000));
  const Index rows = std::min(wanted, dictionary.size()) * space->readings();
  require_memory(fmt::format("{}: subspace.landmarks = {}", job.origin(), wanted),
                 8 * static_cast<double>(rows) * static_cast<double>(rows + (10 * dimension)),
                 memory_per_rank(dictionary.comm()));
  if (!TileArray::fits(MPI_COMM_SELF, rows, rows)) {
    job.fail("subspace.landmarks", "a matrix of {0} by {0} overflows PetscInt", rows);
  }
  return eigenfunctions(space, dictionary, dimension, wanted);
}

const JobKeys eigen_keys{"subspace.dimension", "subspace.landmarks"};
const Registered<SubspaceMaker> eigen_entry("eigen", make_eigenfunctions);

}  // namespace

std::shared_ptr<const Subspace> kernel_expansions(std::shared_ptr<const Space> space,
                                                  const Points& centres, const Matrix& coefficients,
                                                  std::vector<double> variances) {
  const Matrix kernel = kernel_matrix(*space, centres);
  Matrix gram = product(coefficients, product(kernel, coefficients), Op::transposed);
  if (!cholesky(gram)) throw InputError("subspace: the basis is linearly dependent, to rounding");
  Matrix rows = coefficients.transposed();
  solve_lower(gram, rows);
  Matrix orthonormal = rows.transposed();

  // Large coefficients that cancel magnify the kernel's rounding.
  const double unit = space->rounding() + (4 * DBL_EPSILON);
  double magnification = 0;
  for (Index j = 0; j < coefficients.cols(); ++j) {
    double size = 0;
    for (Index i = 0; i < kernel.rows(); ++i) {
      size += std::abs(orthonormal(i, j)) * std::sqrt(kernel(i, i));
    }
    magnification += size * size;
    if (!(unit * magnification < worst_defect)) refuse_dimension(coefficients.cols(), j);
  }
  return std::make_shared<ExpansionSubspace>(
      std::move(space), Expansion{centres, std::move(orthonormal)}, unit * std::sqrt(magnification),
      unit * magnification, std::move(variances));
}

const Expansion* expansion_of(const Subspace& subspace) {
  const auto* expanded = dynamic_cast<const ExpansionSubspace*>(&subspace);
  return expanded != nullptr ? &expanded->expansion() : nullptr;
}

std::shared_ptr<const Subspace> eigenfunctions(std::shared_ptr<const Space> space,
                                               const Dictionary& dictionary, Index dimension,
                                               Index landmarks) {
  const LogEvent event("SondeEigen");
  const Landmarks fine = measure_sample(dictionary, std::max(measure_points, 8 * landmarks));
  const Landmarks spread = coarsened(fine, dictionary.embedding(), landmarks);
  const Index most = spread.points.rows() * space->readings();
  if (most < dimension) refuse_dimension(dimension, most);
  const bool exact = spread.points.rows() == fine.points.rows();
  const Index spare = exact ? 0 : std::min((dimension / 2) + 10, most - dimension);
  Spectrum modes = nystrom_modes(*space, spread, dimension + spare);
  if (modes.vectors.cols() < dimension) refuse_dimension(dimension, modes.vectors.cols());
  if (!exact) {
    const ExpansionSubspace trial(space, {spread.points, modes.vectors}, 0, 0, modes.values);
    Spectrum ritz = leading_eigenpairs(
        mean_products(trial, fine, space->readings(), dictionary.comm()), dimension);
    modes = {std::move(ritz.values), product(modes.vectors, ritz.vectors)};
  }
  return kernel_expansions(std::move(space), spread.points, modes.vectors, std::move(modes.values));
}

}  // namespace sonde
