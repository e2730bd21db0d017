#include <algorithm>
#include <cfloat>
#include <cmath>
#include <sonde/linalg/slepc.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/subspace/expansion.hpp>

namespace sonde {

namespace {

/// A basis that rounding may leave this far from orthonormal is refused.
constexpr double worst_defect = 1e-3;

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

std::shared_ptr<const Subspace> orthonormalised(std::shared_ptr<const Space> space,
                                                const Matrix& kernel, Expansion expansion,
                                                std::vector<double> variances) {
  Matrix& coefficients = expansion.coefficients;
  Matrix gram = product(coefficients, product(kernel, coefficients), Op::transposed);
  if (!cholesky(gram)) throw InputError("subspace: the basis is linearly dependent, to rounding");
  Matrix rows = coefficients.transposed();
  solve_lower(gram, rows);
  coefficients = rows.transposed();

  // Large coefficients that cancel magnify the kernel's rounding.
  const double unit = space->rounding() + (4 * DBL_EPSILON);
  double magnification = 0;
  for (Index j = 0; j < coefficients.cols(); ++j) {
    double size = 0;
    for (Index i = 0; i < kernel.rows(); ++i) {
      size += std::abs(coefficients(i, j)) * std::sqrt(kernel(i, i));
    }
    magnification += size * size;
    if (!(unit * magnification < worst_defect)) refuse_dimension(coefficients.cols(), j);
  }
  return std::make_shared<ExpansionSubspace>(std::move(space), std::move(expansion),
                                             unit * std::sqrt(magnification), unit * magnification,
                                             std::move(variances));
}

std::shared_ptr<const Subspace> make_eigenfunctions(Settings& job, Dictionary& dictionary,
                                                    const std::shared_ptr<const Space>& space) {
  const Index dimension = job.integer("subspace.dimension", 1, limits::dimension);
  if (const auto* own = dynamic_cast<const OwnEigenfunctions*>(space.get())) {
    return own->eigenfunctions(dictionary, dimension);
  }
  const Index wanted = job.integer("subspace.landmarks", dimension, 40 * limits::dimension,
                                   std::max<Index>(40 * dimension, 1000));
  const auto landmarks = static_cast<double>(std::min(wanted, dictionary.size()));
  require_memory(fmt::format("{}: subspace.landmarks = {}", job.origin(), wanted),
                 16 * landmarks * landmarks, memory_per_rank(dictionary.comm()));
  return eigenfunctions(space, dictionary, dimension, wanted);
}

const JobKeys eigen_keys{"subspace.dimension", "subspace.landmarks"};
const Registered<SubspaceMaker> eigen_entry("eigen", make_eigenfunctions);

}  // namespace

std::shared_ptr<const Subspace> kernel_expansions(std::shared_ptr<const Space> space,
                                                  const Points& centres, const Matrix& coefficients,
                                                  std::vector<double> variances) {
  const Matrix kernel = kernel_matrix(*space, centres);
  return orthonormalised(std::move(space), kernel, {centres, coefficients}, std::move(variances));
}

const Expansion* expansion_of(const Subspace& subspace) {
  const auto* expanded = dynamic_cast<const ExpansionSubspace*>(&subspace);
  return expanded != nullptr ? &expanded->expansion() : nullptr;
}

std::shared_ptr<const Subspace> eigenfunctions(std::shared_ptr<const Space> space,
                                               const Dictionary& dictionary, Index dimension,
                                               Index landmarks) {
  const LogEvent event("SondeEigen");
  const Landmarks spread = spread_landmarks(dictionary, landmarks);
  const Matrix kernel = kernel_matrix(*space, spread.points);
  if (kernel.rows() < dimension) refuse_dimension(dimension, kernel.rows());
  std::vector<double> roots(kernel.rows());
  for (Index i = 0; i < kernel.rows(); ++i)
    roots[i] = std::sqrt(spread.weights[i / space->readings()]);
  Matrix weighted = kernel;
  for (Index j = 0; j < kernel.rows(); ++j) {
    for (Index i = 0; i < kernel.rows(); ++i) weighted(i, j) *= roots[i] * roots[j];
  }
  // Every rank solves alone: a distributed solve would round differently on each rank count.
  Spectrum spectrum = leading_eigenpairs(weighted, dimension);
  for (Index j = 0; j < dimension; ++j) {
    const double resolved = space->rounding() / worst_defect * spectrum.values[0];
    if (!(spectrum.values[j] > resolved)) refuse_dimension(dimension, j);
    for (Index i = 0; i < kernel.rows(); ++i) {
      spectrum.vectors(i, j) *= roots[i] / std::sqrt(spectrum.values[j]);
    }
  }
  return orthonormalised(std::move(space), kernel, {spread.points, std::move(spectrum.vectors)},
                         std::move(spectrum.values));
}

}  // namespace sonde
