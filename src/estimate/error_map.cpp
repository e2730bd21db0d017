#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <sonde/estimate/evaluate.hpp>
#include <sonde/linalg/qr.hpp>

// With v = L^-1 k(x, y), L^-1 B = Q R, s = R'^-1 b(y) and t = Q'v, the squared error map is
//
//     interpolation   k(y,y) - |v|^2
//     PBDW            k(y,y) - |v|^2 + |s - t|^2
//     projection      k(y,y) - |t|^2 + |s - t|^2
//
// A gap acts as one more basis function, which is 1 at that reading and 0 everywhere else. So all
// patterns share the whole design's v, and for the first two estimators each gap adds one square.
namespace sonde {
namespace {

/// A signed sum of squares of linear forms in (v, b(y)).
struct Squares {
  Matrix forms;  ///< One a column.
  std::vector<double> signs;

  void append(const Matrix& of_v, const Matrix& of_basis, double sign) {
    const Index first = forms.cols();
    forms.resize(of_v.rows() + of_basis.rows(), first + of_v.cols());
    for (Index j = 0; j < of_v.cols(); ++j) {
      const auto next = std::ranges::copy(of_v.col(j), forms.col(first + j).begin()).out;
      std::ranges::copy(of_basis.col(j), next);
    }
    signs.resize(forms.cols(), sign);
  }
  /// |s - t|^2, from the factors of a whitened basis.
  void append_mismatch(const ThinQr& basis) {
    Matrix inverse = invert_lower(basis.r.transposed()).transposed();
    scale(inverse.values(), -1);
    append(basis.q, inverse, 1);
  }
};

/// L^-1 times the unit vectors of the gaps.
Matrix whitened_gaps(const Factorisation& factors, std::vector<Index> missing) {
  std::erase_if(missing, [&](Index row) { return !factors.informative[row]; });
  Matrix gaps(factors.cholesky.rows(), std::ssize(missing));
  for (Index j = 0; j < gaps.cols(); ++j) gaps(missing[j], j) = 1;
  solve_lower(factors.cholesky, gaps);
  return gaps;
}

/// Takes the span of `orthonormal` out of `vectors`, and returns the components that it took.
Matrix deflate(Matrix& vectors, const Matrix& orthonormal) {
  Matrix taken(orthonormal.cols(), vectors.cols());
  for (int pass = 0; pass < 2; ++pass) {  // The second removes the rounding of the first.
    const Matrix components = product(orthonormal, vectors, Op::transposed);
    add_product(vectors, -1, orthonormal, components);
    add_scaled(taken.values(), 1, components.values());
  }
  return taken;
}

/// The entries that the gaps add to s - t.
Squares pbdw_gap_squares(const ThinQr& basis, Matrix gaps) {
  Matrix along = deflate(gaps, basis.q);
  const ThinQr across = thin_qr(std::move(gaps));
  solve_lower(basis.r.transposed(), along, Op::transposed);
  Matrix of_basis = along.transposed();
  solve_lower(across.r.transposed(), of_basis);
  Squares squares;
  squares.append(across.q, of_basis.transposed(), 1);
  return squares;
}

Squares pattern_squares(const Factorisation& factors, const ThinQr& basis,
                        const GapPattern& pattern) {
  const Index modes = factors.dimension();
  Matrix gaps = whitened_gaps(factors, pattern.missing);
  Squares squares;
  if (pattern.estimator == Estimator::projection) {
    Matrix left = factors.whitened;
    if (!gaps.empty()) static_cast<void>(deflate(left, thin_qr(std::move(gaps)).q));
    const ThinQr own = thin_qr(std::move(left));
    squares.append_mismatch(own);
    squares.append(own.q, Matrix(modes, modes), -1);
  } else if (gaps.empty()) {
    return squares;
  } else if (pattern.estimator == Estimator::pbdw) {
    return pbdw_gap_squares(basis, std::move(gaps));
  } else {
    squares.append(thin_qr(gaps).q, Matrix(modes, gaps.cols()), 1);
  }
  return squares;
}

constexpr Index substitution_block = 16;

/// Forward substitution within a block of columns. `steps` is as in ErrorMapper.
SONDE_VECTORISED void substitute_block(const Matrix& steps, Range block, double* v) {
  for (Index j = block.begin; j < block.end; ++j) {
    std::array<double, tile_rows> sum{};
    std::copy_n(column(v, j), tile_rows, sum.data());
    for (Index i = block.begin; i < j; ++i) {
      const double step = steps(i, j);
      const double* earlier = column(v, i);
      for (Index row = 0; row < tile_rows; ++row) sum[row] += step * earlier[row];
    }
    const double inverse_pivot = steps(j, j);
    for (Index row = 0; row < tile_rows; ++row) column(v, j)[row] = sum[row] * inverse_pivot;
  }
}

class ErrorMapper {
 public:
  ErrorMapper(FieldModel model, const Fit& fit, Index reading)
      : model_(std::move(model)),
        reading_(reading),
        steps_(fit.factors.cholesky.transposed()),
        rounding_(model_.space->rounding() + (DBL_EPSILON * static_cast<double>(steps_.rows()))),
        v_(steps_.rows()),
        basis_(fit.factors.dimension()),
        diagonal_(model_.space->readings() * model_.space->readings()) {
    scale(steps_.values(), -1);
    for (Index j = 0; j < steps_.rows(); ++j) {
      steps_(j, j) = fit.factors.informative[j] ? -1 / steps_(j, j) : 0;
    }
    ThinQr basis;
    if (std::ranges::count(fit.patterns, Estimator::pbdw, &GapPattern::estimator) > 0) {
      basis = thin_qr(fit.factors.whitened);
      mismatch_.append_mismatch(basis);
    }
    Index widest = mismatch_.forms.cols();
    for (const GapPattern& pattern : fit.patterns) {
      estimators_.push_back(pattern.estimator);
      squares_.push_back(pattern_squares(fit.factors, basis, pattern));
      widest = std::max(widest, squares_.back().forms.cols());
    }
    forms_.reserve(widest);
  }

  void fill(const Tile& tile, std::span<const Index> patterns, double* out) const {
    const std::array inputs{
        TileView{whiten(tile), v_.width()},
        TileView{model_.subspace->values(tile, reading_, basis_.data()), basis_.width()}};
    const std::array<Column, 3> shared = shared_parts(tile, inputs);
    for (Index j = 0; j < std::ssize(patterns); ++j) {
      double* map = column(out, j);
      if (j > 0 && patterns[j] == patterns[j - 1]) {
        std::copy_n(column(out, j - 1), tile_rows, map);
        continue;
      }
      const Column& start = shared.at(static_cast<int>(estimators_[patterns[j]]));
      sum_squares(squares_[patterns[j]], inputs, map);
      for (Index row = 0; row < tile_rows; ++row) {
        map[row] = std::sqrt(std::max(start[row] + map[row], 0.0));
      }
    }
  }

 private:
  using Column = std::array<double, tile_rows>;

  /// By substitution, since an inverse of L would lose the digits that cancel in k - |v|^2.
  [[nodiscard]] const double* whiten(const Tile& tile) const {
    const Index count = steps_.rows();
    model_.columns->fill(tile, reading_, {0, count}, v_.data());
    for (Index begin = 0; begin < count; begin += substitution_block) {
      const Range block{begin, std::min(count, begin + substitution_block)};
      if (begin > 0) {
        multiply({v_.data(), begin}, {steps_.col(begin).data(), count, block.size()}, v_[begin],
                 Into::add);
      }
      substitute_block(steps_, block, v_.data());
    }
    return v_.data();
  }

  /// What all patterns of an estimator have in common, on the safe side of rounding.
  [[nodiscard]] std::array<Column, 3> shared_parts(const Tile& tile,
                                                   std::span<const TileView> inputs) const {
    std::array<Column, 3> parts{};
    auto& [pbdw, projection, interpolation] = parts;
    model_.space->diagonal(tile, diagonal_.data());
    const double* variance = diagonal_[reading_ * (model_.space->readings() + 1)];
    row_products(v_.data(), v_.data(), v_.width(), interpolation.data());
    sum_squares(mismatch_, inputs, pbdw.data());
    for (Index row = 0; row < tile_rows; ++row) {
      const double margin = rounding_ * variance[row];
      projection[row] = variance[row] + margin;
      interpolation[row] = std::max(variance[row] - interpolation[row], 0.0) + margin;
      pbdw[row] += interpolation[row];
    }
    return parts;
  }

  void sum_squares(const Squares& squares, std::span<const TileView> inputs, double* out) const {
    if (squares.signs.empty()) {
      std::fill_n(out, tile_rows, 0.0);
      return;
    }
    multiply(inputs, squares.forms, forms_.data(), Into::replace);
    row_products(forms_.data(), forms_.data(), squares.forms.cols(), out, squares.signs);
  }

  FieldModel model_;
  Index reading_;
  /// -L' above the diagonal, and 1 / L on it.
  Matrix steps_;
  double rounding_;
  Squares mismatch_;
  std::vector<Estimator> estimators_;
  std::vector<Squares> squares_;
  TileBuffer v_;
  TileBuffer basis_;
  TileBuffer diagonal_;
  TileBuffer forms_;
};

TileFunction maps_of_patterns(const FieldModel& model, const Fit& fit, Index reading,
                              std::vector<Index> patterns) {
  return [mapper = std::make_shared<ErrorMapper>(model, fit, reading),
          patterns = std::move(patterns)](const Tile& tile, Range items, double* out) {
    mapper->fill(tile, std::span(patterns).subspan(items.begin, items.size()), out);
  };
}

}  // namespace

TileFunction error_maps(const FieldModel& model, const Fit& fit, Index reading) {
  std::vector<Index> patterns(fit.patterns.size());
  std::iota(patterns.begin(), patterns.end(), 0);
  return maps_of_patterns(model, fit, reading, std::move(patterns));
}

TileFunction field_error_maps(const FieldModel& model, const Fit& fit, Index reading) {
  return maps_of_patterns(model, fit, reading, fit.pattern_of);
}

}  // namespace sonde
