#include <lapacke.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <numbers>
#include <sonde/linalg/dense.hpp>
#include <sonde/subspace/l2/index_set.hpp>
#include <sonde/subspace/l2/product_basis.hpp>

namespace sonde::l2 {
namespace {

using TileColumn = std::array<double, tile_rows>;

SONDE_VECTORISED void fill_orthonormal(const Recurrence& terms, const TileColumn& t, Index count,
                                       bool derivative, double* out) {
  TileColumn before{};
  TileColumn value{};
  TileColumn slope_before{};
  TileColumn slope{};
  value.fill(1);
  for (Index j = 0; j < count; ++j) {
    std::ranges::copy(derivative ? slope : value, column(out, j));
    const double a = terms.diagonal[j];
    const double b = terms.off[j];
    const double inverse = 1 / terms.off[j + 1];
    for (Index i = 0; derivative && i < tile_rows; ++i) {
      const double next = (((t[i] - a) * slope[i]) + value[i] - (b * slope_before[i])) * inverse;
      slope_before[i] = std::exchange(slope[i], next);
    }
    for (Index i = 0; i < tile_rows; ++i) {
      const double next = (((t[i] - a) * value[i]) - (b * before[i])) * inverse;
      before[i] = std::exchange(value[i], next);
    }
  }
}

void fill_trigonometric(const TileColumn& t, Index count, bool derivative, double* out) {
  std::fill_n(out, tile_rows, derivative ? 0 : 1);
  for (Index i = 0; i < tile_rows; ++i) {
    const double step_cosine = std::cos(std::numbers::pi * t[i]);
    const double step_sine = std::sin(std::numbers::pi * t[i]);
    double cosine = std::numbers::sqrt2;
    double sine = 0;
    for (Index j = 1; j < count; j += 2) {
      sine = (std::exchange(cosine, (cosine * step_cosine) - (sine * step_sine)) * step_sine) +
             (sine * step_cosine);
      const double rate = std::numbers::pi * static_cast<double>(j + 1) / 2;
      column(out, j)[i] = derivative ? -rate * sine : cosine;
      if (j + 1 < count) column(out, j + 1)[i] = derivative ? rate * cosine : sine;
    }
  }
}

class AxisFunctions final : public AxisBasis {
 public:
  AxisFunctions(Axis axis, Index count, bool derivative)
      : axis_(std::move(axis)),
        terms_(axis_.measure.recurrence(count + 1)),
        derivative_(derivative) {}

  void fill(const double* x, Index count, double* out) const override {
    TileColumn t;
    for (Index i = 0; i < tile_rows; ++i) t[i] = axis_.measure.to_standard(x[i]);
    if (axis_.periodic) {
      fill_trigonometric(t, count, derivative_, out);
    } else {
      fill_orthonormal(terms_, t, count, derivative_, out);
    }
  }
  [[nodiscard]] bool starts_with_one() const override { return !derivative_; }

 private:
  Axis axis_;
  Recurrence terms_;
  bool derivative_;
};

class ProductBasis final : public Subspace {
 public:
  ProductBasis(std::vector<Axis> axes, std::vector<MultiIndex> indices)
      : axes_(std::move(axes)),
        indices_(std::move(indices)),
        top_(highest(indices_)),
        readings_(axes_.size() + 1) {}

  [[nodiscard]] Index dimension() const override { return std::ssize(indices_); }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    if (!readings_[reading]) {
      std::vector<std::shared_ptr<const AxisBasis>> factors;
      factors.reserve(axes_.size());
      for (Index k = 0; k < std::ssize(axes_); ++k) {
        factors.push_back(std::make_shared<AxisFunctions>(axes_[k], top_[k] + 1, reading == k + 1));
      }
      readings_[reading] = tensor_subspace(std::move(factors), indices_);
    }
    readings_[reading]->evaluate(tile, 0, out);
  }
  /// Near an end of its interval, a recurrence loses up to the square of the degree.
  [[nodiscard]] double rounding() const override {
    double growth = 0;
    for (const int degree : top_) growth += 4 + (static_cast<double>(degree) * degree);
    return growth * DBL_EPSILON;
  }

 private:
  std::vector<Axis> axes_;
  std::vector<MultiIndex> indices_;
  MultiIndex top_;
  mutable std::vector<std::shared_ptr<const Subspace>> readings_;
};

/// Calls `use(i, tile)` with the functions at node i in the first row of a tile's columns.
template <class Use>
void at_each_node(const AxisFunctions& functions, std::span<const double> nodes, Index count,
                  const Use& use) {
  const TileBuffer values(count);
  for (Index first = 0; first < std::ssize(nodes); first += tile_rows) {
    const Index rows = std::min(tile_rows, std::ssize(nodes) - first);
    TileColumn x;
    x.fill(nodes[first]);
    std::copy_n(&nodes[first], rows, x.begin());
    functions.fill(x.data(), count, values.data());
    for (Index i = 0; i < rows; ++i) use(first + i, values.data() + i);
  }
}

Matrix axis_stiffness(const Axis& axis, Index count) {
  const AxisRule rule = axis.rule(count);
  Matrix slopes(count, std::ssize(rule.nodes));
  at_each_node(AxisFunctions(axis, count, true), rule.nodes, count, [&](Index i, const double* at) {
    const double root = std::sqrt(rule.weights[i]);
    for (Index j = 0; j < count; ++j) slopes(j, i) = root * *column(at, j);
  });
  return gram_matrix(slopes, Op::transposed);
}

}  // namespace

AxisRule Axis::rule(Index count) const {
  if (periodic) count |= 1;
  AxisRule result{std::vector<double>(count), std::vector<double>(count)};
  if (periodic) {
    for (Index i = 0; i < count; ++i) {
      result.nodes[i] = (static_cast<double>((2 * i) + 1) / static_cast<double>(count)) - 1;
    }
  } else {
    Recurrence terms = measure.recurrence(count + 1);
    if (LAPACKE_dsterf(static_cast<int>(count), terms.diagonal.data(), &terms.off[1]) != 0) {
      throw SolverError("the Gauss rule of {} nodes did not converge", count);
    }
    std::copy_n(terms.diagonal.begin(), count, result.nodes.begin());
  }
  for (double& node : result.nodes) node = measure.from_standard(node);
  at_each_node(AxisFunctions(*this, count, false), result.nodes, count,
               [&](Index i, const double* at) {
                 double sum = 0;
                 for (Index j = 0; j < count; ++j) sum += *column(at, j) * *column(at, j);
                 result.weights[i] = 1 / sum;
               });
  return result;
}

std::shared_ptr<const Subspace> product_basis(const std::vector<Axis>& axes,
                                              const std::vector<MultiIndex>& indices) {
  return std::make_shared<ProductBasis>(axes, indices);
}

Matrix product_gramian(const std::vector<Axis>& axes, const std::vector<MultiIndex>& indices,
                       Index reading) {
  const Index d = std::ssize(indices);
  if (reading == 0) return Matrix::identity(d);
  const Index k = reading - 1;
  const Matrix stiffness = axis_stiffness(axes[k], highest(indices)[k] + 1);
  std::map<MultiIndex, std::vector<Index>> fibres;
  for (Index j = 0; j < d; ++j) {
    MultiIndex others = indices[j];
    others[k] = 0;
    fibres[others].push_back(j);
  }
  Matrix gramian(d, d);
  for (const auto& [others, members] : fibres) {
    for (const Index i : members) {
      for (const Index j : members) gramian(i, j) = stiffness(indices[i][k], indices[j][k]);
    }
  }
  return gramian;
}

}  // namespace sonde::l2
