#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/subspace/l2/domain_basis.hpp>
#include <sonde/subspace/l2/index_set.hpp>

namespace sonde::l2 {
namespace {

using TileFill = std::function<void(const Tile&, double*)>;

/// `fill`'s columns, with each row times its weight to the given power.
std::shared_ptr<const TileSource> weighted_columns(const Dictionary& dictionary, Index width,
                                                   const TileFill& fill, double power) {
  return computed_block(width, [&dictionary, width, fill, power](Index number, double* out) {
    const Tile tile = dictionary.tile(number);
    fill(tile, out);
    const double* weights = tile[Block::weight];
    if (weights == nullptr) return;
    std::array<double, tile_rows> factors{};
    for (Index i = 0; i < tile.rows(); ++i) factors[i] = std::pow(weights[i], power);
    for (Index j = 0; j < width; ++j) {
      for (Index i = 0; i < tile_rows; ++i) column(out, j)[i] *= factors[i];
    }
  });
}

Matrix mean_products(const Dictionary& dictionary, Index width, const TileFill& fill) {
  const auto columns = weighted_columns(dictionary, width, fill, 0.5);
  Matrix products = cross_products(dictionary, *columns, *columns);
  scale(products.values(), 1 / total_weight(dictionary));
  return products;
}

double distance_from_identity(Matrix square) {
  for (Index j = 0; j < square.rows(); ++j) square(j, j) -= 1;
  return std::sqrt(dot(square.values(), square.values()));
}

[[noreturn]] void refuse_dependent(const Dictionary& dictionary, Index dimension) {
  throw InputError(
      "{}: the {} functions of the subspace are dependent on these {} candidates, or too nearly "
      "so: use a smaller subspace, or more candidates that fill every axis",
      dictionary.geometry().origin, dimension, dictionary.size());
}

class CombinedBasis final : public Subspace {
 public:
  CombinedBasis(std::shared_ptr<const Subspace> basis, Matrix upper, double defect,
                std::vector<double> scales)
      : basis_(std::move(basis)),
        upper_(std::move(upper)),
        defect_(defect),
        scales_(std::move(scales)),
        scratch_(upper_.rows()) {}

  [[nodiscard]] Index dimension() const override { return basis_->dimension(); }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    const Index d = dimension();
    basis_->evaluate(tile, reading, upper_.empty() ? out : scratch_.data());
    multiply_upper(scratch_.data(), upper_, out);
    if (!scales_.empty()) scale({out, column(out, d)}, scales_[reading]);
  }
  /// The measured defect shows what the combination's cancellation has cost.
  [[nodiscard]] double rounding() const override {
    return defect_ + (static_cast<double>(dimension() + 16) * DBL_EPSILON);
  }

 private:
  std::shared_ptr<const Subspace> basis_;
  Matrix upper_;
  double defect_;
  std::vector<double> scales_;
  TileBuffer scratch_;
};

/// The orthonormal polynomials of each degree are a combination of those of the two degrees
/// before, and of the last degree's times each coordinate.
class LanczosBasis final : public Subspace {
 public:
  LanczosBasis(const Dictionary& dictionary, std::vector<Axis> axes,
               const std::vector<MultiIndex>& indices)
      : axes_(std::move(axes)),
        dimension_(std::ssize(indices)),
        standard_(std::ssize(axes_)),
        values_(dimension_) {
    while (starts_.back() < dimension_) add_degree(dictionary, indices);
  }

  [[nodiscard]] Index dimension() const override { return dimension_; }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    run(tile, reading == 0 ? out : values_.data());
    if (reading == 0) return;
    std::fill_n(out, tile_rows, 0);
    for (Index degree = 0; degree < std::ssize(maps_); ++degree) {
      spread(degree, out, inputs_.data());
      const Index count = functions_of(degree);
      double* own = inputs_[earlier(degree) + ((reading - 1) * count)];
      add_scaled({own, column(own, count)}, 1,
                 {values_[starts_[degree]], values_[starts_[degree + 1]]});
      apply(degree, out);
    }
  }

 private:
  [[nodiscard]] Index functions_of(Index degree) const {
    return starts_[degree + 1] - starts_[degree];
  }
  /// The functions of this degree and the one before.
  [[nodiscard]] Index earlier(Index degree) const {
    return functions_of(degree) + (degree > 0 ? functions_of(degree - 1) : 0);
  }

  /// The inputs of the step from `degree` to the next.
  void spread(Index degree, const double* values, double* out) const {
    const double* end = column(values, starts_[degree + 1]);
    out = std::copy(column(end, -earlier(degree)), end, out);
    for (Index k = 0; k < std::ssize(axes_); ++k) {
      const double* t = standard_[k];
      for (const double* in = column(values, starts_[degree]); in < end; in += tile_rows) {
        out = std::transform(in, in + tile_rows, t, out, std::multiplies());
      }
    }
  }
  void apply(Index degree, double* values) const {
    multiply({inputs_.data(), maps_[degree].rows()}, maps_[degree],
             column(values, starts_[degree + 1]));
  }
  void run(const Tile& tile, double* values) const {
    const double* x = tile[Block::coordinates];
    for (Index k = 0; k < std::ssize(axes_); ++k) {
      for (Index i = 0; i < tile_rows; ++i) {
        standard_[k][i] = i < tile.rows() ? axes_[k].measure.to_standard(column(x, k)[i]) : 0;
      }
    }
    std::fill_n(values, tile_rows, 1);
    for (Index degree = 0; degree < std::ssize(maps_); ++degree) {
      spread(degree, values, inputs_.data());
      apply(degree, values);
    }
  }

  /// For each multi-index of the next degree, an input whose leading monomial it is.
  [[nodiscard]] std::vector<Index> leading_inputs(const std::vector<MultiIndex>& indices) const {
    const Index degree = std::ssize(maps_);
    std::map<MultiIndex, Index> position;
    for (Index j = 0; j < functions_of(degree); ++j) position[indices[starts_[degree] + j]] = j;
    std::vector<Index> leading;
    for (Index j = starts_.back(); j < dimension_; ++j) {
      MultiIndex parent = indices[j];
      if (std::accumulate(parent.begin(), parent.end(), 0) > degree + 1) break;
      const Index k = std::ranges::max_element(parent) - parent.begin();
      --parent[k];
      leading.push_back((k * functions_of(degree)) + position.at(parent));
    }
    return leading;
  }

  void add_degree(const Dictionary& dictionary, const std::vector<MultiIndex>& indices) {
    const Index degree = std::ssize(maps_);
    const Index axes = std::ssize(axes_);
    const Index old = earlier(degree);
    const Index fresh = axes * functions_of(degree);
    inputs_.reserve(old + fresh);
    const Matrix gramian =
        mean_products(dictionary, old + fresh, [&](const Tile& tile, double* out) {
          run(tile, values_.data());
          spread(degree, values_.data(), out);
        });
    Matrix lower = gramian.block(0, 0, old, old);
    if (!cholesky(lower)) refuse_dependent(dictionary, dimension_);
    Matrix overlap = gramian.block(0, old, old, fresh);
    solve_lower(lower, overlap);
    Matrix remainder = gramian.block(old, old, fresh, fresh);
    add_product(remainder, -1, overlap, overlap, Op::transposed);
    solve_lower(lower, overlap, Op::transposed);

    const Index rank = functions_of(degree) * (degree + axes) / (degree + 1);
    const Matrix mixing = new_directions(remainder, rank, leading_inputs(indices));
    if (mixing.empty()) refuse_dependent(dictionary, dimension_);
    Matrix map(old, mixing.cols());
    add_product(map, -1, overlap, mixing);
    map.resize(old + fresh, mixing.cols());
    for (Index j = 0; j < mixing.cols(); ++j) std::ranges::copy(mixing.col(j), &map(old, j));
    maps_.push_back(std::move(map));
    starts_.push_back(starts_.back() + mixing.cols());
  }

  /// Orthonormal combinations within the `rank` dominant directions, which are far better
  /// conditioned than the `leading` inputs alone, turned to be Gram-Schmidt's of those inputs.
  static Matrix new_directions(const Matrix& gramian, Index rank, std::span<const Index> leading) {
    const Index size = gramian.rows();
    const Spectrum spectrum = eigen_decomposition(gramian);
    if (!(spectrum.values[size - rank] > 1e-13)) return {};
    Matrix dominant = spectrum.vectors.block(0, size - rank, size, rank);
    for (Index j = 0; j < rank; ++j) {
      scale(dominant.col(j), 1 / std::sqrt(spectrum.values[size - rank + j]));
    }
    Matrix turn(rank, std::ssize(leading));
    for (Index j = 0; j < turn.cols(); ++j) {
      std::ranges::copy(product(dominant, gramian.col(leading[j]), Op::transposed),
                        turn.col(j).begin());
      for (Index i = 0; i < 2 * j; ++i) {
        add_scaled(turn.col(j), -dot(turn.col(i % j), turn.col(j)), turn.col(i % j));
      }
      scale(turn.col(j), 1 / std::sqrt(dot(turn.col(j), turn.col(j))));
    }
    return product(dominant, turn);
  }

  std::vector<Axis> axes_;
  Index dimension_;
  std::vector<Index> starts_{0, 1};  ///< The first function of each degree.
  std::vector<Matrix> maps_;
  TileBuffer standard_;
  TileBuffer values_;
  TileBuffer inputs_;
};

}  // namespace

double total_weight(const Dictionary& dictionary) {
  if (!dictionary.has(Block::weight)) return static_cast<double>(dictionary.size());
  return column_sums(dictionary, *dictionary.source(Block::weight)).front();
}

Matrix domain_gramian(const Dictionary& dictionary, const Subspace& basis, Index reading) {
  return mean_products(dictionary, basis.dimension(),
                       [&](const Tile& tile, double* out) { basis.evaluate(tile, reading, out); });
}

std::vector<double> domain_means(const Dictionary& dictionary, const Subspace& basis) {
  const auto fill = [&](const Tile& tile, double* out) { basis.evaluate(tile, 0, out); };
  std::vector<double> means =
      column_sums(dictionary, *weighted_columns(dictionary, basis.dimension(), fill, 1));
  scale(means, 1 / total_weight(dictionary));
  return means;
}

void multiply_upper(const double* tile, const Matrix& upper, double* out) {
  constexpr Index panel = 24;
  for (Index first = 0; first < upper.cols(); first += panel) {
    const Index count = std::min(panel, upper.cols() - first);
    multiply({tile, first + count}, {upper.col(first).data(), upper.rows(), count},
             column(out, first));
  }
}

std::shared_ptr<const Subspace> combined_basis(std::shared_ptr<const Subspace> basis, Matrix upper,
                                               double defect, std::vector<double> scales) {
  return std::make_shared<CombinedBasis>(std::move(basis), std::move(upper), defect,
                                         std::move(scales));
}

Matrix whitening(Matrix gramian) {
  return cholesky(gramian) ? invert_lower(std::move(gramian)).transposed() : Matrix();
}

Orthonormalised orthonormalise(const Dictionary& dictionary,
                               const std::shared_ptr<const Subspace>& functions) {
  const LogEvent event("l2 orthonormalise");
  const Index d = functions->dimension();
  const double rounding = static_cast<double>(d + 16) * DBL_EPSILON;
  if (dictionary.size() < d) refuse_dependent(dictionary, d);
  Matrix upper;
  Matrix gramian = domain_gramian(dictionary, *functions);
  double defect = distance_from_identity(gramian);
  for (int pass = 0; pass < 4 && defect > 1e3 * rounding; ++pass) {
    Matrix step = whitening(gramian);
    if (step.empty()) {
      // A shift lets this pass take out part of a condition number that it cannot resolve.
      for (Index j = 0; j < d; ++j) gramian(j, j) *= 1 + (10 * rounding);
      step = whitening(gramian);
    }
    if (step.empty()) refuse_dependent(dictionary, d);
    upper = upper.empty() ? step : product(upper, step);
    gramian = domain_gramian(dictionary, *combined_basis(functions, upper, 0));
    defect = distance_from_identity(gramian);
  }
  if (!(defect < 1e-6)) refuse_dependent(dictionary, d);
  return {combined_basis(functions, upper, defect), upper.empty() ? Matrix::identity(d) : upper};
}

std::shared_ptr<const Subspace> domain_basis(const Dictionary& dictionary,
                                             const std::vector<Axis>& axes,
                                             const std::vector<MultiIndex>& indices) {
  const Index d = std::ssize(indices);
  if (dictionary.size() < d) refuse_dependent(dictionary, d);
  // A coordinate times an orthonormal polynomial leaves any other kind of set.
  const bool by_degree =
      !axes.front().periodic && highest(indices).front() > 4 &&
      indices == first_indices({.anisotropy = std::vector<double>(axes.size(), 1)}, d);
  if (!by_degree) return orthonormalise(dictionary, product_basis(axes, indices)).basis;
  return orthonormalise(dictionary, std::make_shared<LanczosBasis>(dictionary, axes, indices))
      .basis;
}

}  // namespace sonde::l2
