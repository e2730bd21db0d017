#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/christoffel.hpp>

namespace sonde {
namespace {

/// Evaluates map' b on tiles.
class MappedBasis {
 public:
  MappedBasis(const Subspace& subspace, Matrix map)
      : subspace_(&subspace),
        map_(std::move(map)),
        basis_(subspace.dimension()),
        mapped_(map_.cols()) {}

  [[nodiscard]] Index width() const { return map_.empty() ? basis_.width() : map_.cols(); }
  [[nodiscard]] const double* operator()(const Tile& tile) const {
    const double* values = subspace_->values(tile, 0, basis_.data());
    if (map_.empty()) return values;
    multiply({values, basis_.width()}, map_, mapped_.data());
    return mapped_.data();
  }

 private:
  const Subspace* subspace_;
  Matrix map_;
  TileBuffer basis_;
  TileBuffer mapped_;
};

SONDE_VECTORISED void weigh_rows(const double* values, Index width, const double* weights,
                                 double* __restrict out) {
  std::array<double, tile_rows> roots;
  for (Index i = 0; i < tile_rows; ++i) roots[i] = std::sqrt(weights[i]);
  for (Index j = 0; j < width; ++j) {
    for (Index i = 0; i < tile_rows; ++i) {
      const double weighted = roots[i] * column(values, j)[i];
      column(out, j)[i] = roots[i] > 0 ? weighted : 0;
    }
  }
}

Matrix mean_gram_matrix(const Dictionary& dictionary, const MappedBasis& basis) {
  Matrix gram(basis.width(), basis.width());
  Matrix weighted(tile_rows, basis.width());
  std::array<double, tile_rows> weights;
  double total = 0;
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    const Tile tile = dictionary.tile(t);
    sampling_weights(tile, weights.data());
    for (const double weight : weights) total += weight;
    weigh_rows(basis(tile), basis.width(), weights.data(), weighted.data());
    add_product(gram, 1, weighted, weighted, Op::transposed);
  }
  dictionary.comm().reduce(gram.values(), MPI_SUM);
  total = dictionary.comm().sum(total);
  if (total > 0) scale(gram.values(), 1 / total);
  return gram;
}

/// Scales `gram` to a unit diagonal, and returns the factors; 0 for a function that vanishes.
std::vector<double> equilibrate_gram(Matrix& gram) {
  std::vector<double> factors(gram.rows());
  for (Index j = 0; j < gram.rows(); ++j) {
    factors[j] = gram(j, j) > 0 ? 1 / std::sqrt(gram(j, j)) : 0;
  }
  for (Index j = 0; j < gram.cols(); ++j) {
    for (Index i = 0; i < gram.rows(); ++i) gram(i, j) *= factors[i] * factors[j];
  }
  return factors;
}

/// The eigenvectors over the roots of their eigenvalues, which count as at least `least`.
Matrix whitening_vectors(Spectrum spectrum, double least) {
  for (Index j = 0; j < spectrum.vectors.cols(); ++j) {
    scale(spectrum.vectors.col(j), 1 / std::sqrt(std::max(spectrum.values[j], least)));
  }
  return std::move(spectrum.vectors);
}

/// Removes from `x` its part in the span of the orthonormal `directions`.
void project_out(const Matrix& directions, std::span<double> x) {
  if (directions.empty()) return;
  add_scaled(x, -1, product(directions, product(directions, x, Op::transposed)));
}

}  // namespace

Matrix orthonormalising_map(const Dictionary& dictionary, const Subspace& subspace) {
  Matrix gram = mean_gram_matrix(dictionary, MappedBasis(subspace, {}));
  const std::vector<double> factors = equilibrate_gram(gram);
  Spectrum first = eigen_decomposition(std::move(gram));
  const double largest = first.values.back();
  if (largest <= 0) {
    throw InputError("the subspace vanishes at every candidate that can be drawn");
  }
  const bool accurate = first.values.front() > 1e-3 * largest;
  Matrix map = whitening_vectors(std::move(first), 1e-13 * largest);
  for (Index j = 0; j < map.cols(); ++j) {
    for (Index i = 0; i < map.rows(); ++i) map(i, j) *= factors[i];
  }
  if (accurate) return map;

  // A Gram matrix squares the condition number. The second round sees what the first could not,
  // and what is still this small in it is rounding.
  constexpr double negligible = 1e-10;
  const Spectrum second =
      eigen_decomposition(mean_gram_matrix(dictionary, MappedBasis(subspace, map)));
  const Index lost = std::ranges::upper_bound(second.values, negligible) - second.values.begin();
  const Index d = map.cols();
  return product(map, whitening_vectors(second, negligible).block(0, lost, d, d - lost));
}

std::shared_ptr<const TileSource> christoffel_function(Candidates candidates,
                                                       std::shared_ptr<const Subspace> subspace,
                                                       Matrix map) {
  auto basis = std::make_shared<MappedBasis>(*subspace, std::move(map));
  return computed_block(1, [candidates = std::move(candidates), owner = std::move(subspace), basis](
                               Index tile, double* out) {
    const double* phi = (*basis)(candidates.tile(tile));
    row_products(phi, phi, basis->width(), out);
  });
}

Points draw_projection_process(const std::function<Points(Range draws)>& propose,
                               const Subspace& subspace, const Matrix& map, Random random) {
  const Index rank = map.empty() ? subspace.dimension() : map.cols();
  const Index batch = std::clamp<Index>(2 * rank, 16, 512);
  const Random thresholds = random.stream(0);
  Points chosen;
  Matrix directions(rank, 0);
  // Even the last point is accepted once in `rank` draws, if phi is orthonormal.
  for (Index first = 0; first < 1000 * rank; first += batch) {
    const Points offered = propose({first, first + batch});
    Matrix phi = basis_matrix(subspace, offered).transposed();
    if (!map.empty()) phi = product(map, phi, Op::transposed);
    std::vector<double> needed(batch);
    for (Index i = 0; i < batch; ++i) {
      needed[i] = thresholds.uniform(first + i) * dot(phi.col(i), phi.col(i));
    }
    if (!directions.empty()) {
      add_product(phi, -1, directions, product(directions, phi, Op::transposed));
    }
    std::vector<Index> accepted;
    for (Index i = 0; i < batch && directions.cols() < rank; ++i) {
      const std::span<double> residual = phi.col(i);
      if (dot(residual, residual) <= needed[i]) continue;
      project_out(directions, residual);
      const double left = dot(residual, residual);
      if (left <= needed[i]) continue;
      directions.resize(rank, directions.cols() + 1);
      add_scaled(directions.col(directions.cols() - 1), 1 / std::sqrt(left), residual);
      accepted.push_back(i);
    }
    chosen = join(chosen, offered.subset(accepted));
    if (chosen.rows() == rank) return chosen;
  }
  throw InputError("the candidates tell only {} of the subspace's {} dimensions apart",
                   chosen.rows(), rank);
}

}  // namespace sonde
