#include <algorithm>
#include <cmath>
#include <map>
#include <sonde/parallel/limits.hpp>
#include <sonde/subspace/tensor.hpp>

namespace sonde {

namespace {

/// One basis function is an earlier product, or 1, times one function of one axis.
struct TensorProduct {
  Index target;
  Index parent;  ///< -1 for 1.
  Index factor;
};

/// Slots below `dimension` are columns of `out`; the rest are columns of `partial`.
SONDE_VECTORISED void multiply_out(std::span<const TensorProduct> products, const double* factors,
                                   Index dimension, double* out, double* partial) {
  const auto slot = [&](Index s) {
    return s < dimension ? column(out, s) : column(partial, s - dimension);
  };
  for (const TensorProduct& product : products) {
    double* target = slot(product.target);
    const double* factor = column(factors, product.factor);
    const double* parent = product.parent < 0 ? factors : slot(product.parent);
#pragma GCC ivdep
    for (Index i = 0; i < tile_rows; ++i) target[i] = parent[i] * factor[i];
  }
}

class TensorSubspace final : public Subspace {
 public:
  TensorSubspace(std::vector<std::shared_ptr<const AxisBasis>> axes,
                 const std::vector<MultiIndex>& indices)
      : axes_(std::move(axes)), dimension_(std::ssize(indices)) {
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      int highest = 0;
      for (const MultiIndex& index : indices) highest = std::max(highest, index[a]);
      first_factor_.push_back(first_factor_.back() + highest + 1);
    }
    factors_ = TileBuffer(first_factor_.back());
    std::fill_n(factors_.data(), tile_rows, 1.0);
    plan(indices);
  }

  [[nodiscard]] Index dimension() const override { return dimension_; }

  void evaluate(const Tile& tile, Index /*reading*/, double* out) const override {
    const double* coordinates = tile[Block::coordinates];
    for (Index a = 0; a < std::ssize(axes_); ++a) {
      axes_[a]->fill(column(coordinates, a), first_factor_[a + 1] - first_factor_[a],
                     factors_[first_factor_[a]]);
    }
    multiply_out(products_, factors_.data(), dimension_, out, partial_.data());
  }

 private:
  /// Shares the products of leading factors, so that most functions cost one multiplication.
  void plan(const std::vector<MultiIndex>& indices) {
    std::map<std::pair<Index, Index>, Index> slot_of;
    Index slots = dimension_;
    for (Index j = 0; j < dimension_; ++j) {
      std::vector<Index> factors;
      for (std::size_t a = 0; a < axes_.size(); ++a) {
        if (indices[j][a] == 0 && axes_[a]->starts_with_one()) continue;
        factors.push_back(first_factor_[a] + indices[j][a]);
      }
      if (factors.empty()) factors.push_back(0);
      Index parent = -1;
      for (const Index factor : std::span(factors).first(factors.size() - 1)) {
        const auto [entry, is_new] = slot_of.try_emplace({parent, factor}, slots);
        if (is_new) products_.push_back({slots++, parent, factor});
        parent = entry->second;
      }
      slot_of.try_emplace({parent, factors.back()}, j);
      products_.push_back({j, parent, factors.back()});
    }
    partial_ = TileBuffer(slots - dimension_);
  }

  std::vector<std::shared_ptr<const AxisBasis>> axes_;
  Index dimension_;
  /// Factor 0 is the constant 1.
  std::vector<Index> first_factor_{1};
  std::vector<TensorProduct> products_;
  TileBuffer factors_;
  TileBuffer partial_;
};

void append_with_sum(MultiIndex& index, std::size_t axis, int left, std::vector<MultiIndex>& all) {
  if (axis + 1 == index.size()) {
    index[axis] = left;
    all.push_back(index);
    return;
  }
  for (index[axis] = left; index[axis] >= 0; --index[axis]) {
    append_with_sum(index, axis + 1, left - index[axis], all);
  }
}

const JobKeys tensor_keys{"subspace.degree", "subspace.dimension", "subspace.index_set"};

}  // namespace

double total_degree_size(Index axes, Index degree) {
  double size = 1;
  for (Index a = 1; a <= axes; ++a) {
    size = size * static_cast<double>(degree + a) / static_cast<double>(a);
  }
  return std::round(size);
}

std::vector<MultiIndex> total_degree(Index axes, Index degree) {
  std::vector<MultiIndex> all;
  MultiIndex index(axes);
  for (int sum = 0; sum <= degree; ++sum) append_with_sum(index, 0, sum, all);
  return all;
}

std::shared_ptr<const Subspace> tensor_subspace(std::vector<std::shared_ptr<const AxisBasis>> axes,
                                                const std::vector<MultiIndex>& indices) {
  return std::make_shared<TensorSubspace>(std::move(axes), indices);
}

std::vector<MultiIndex> read_total_degree(Settings& job, Index axes) {
  static_cast<void>(job.choice("subspace.index_set", {"total-degree"}, "total-degree"));
  if (!job.has("subspace.dimension")) {
    const Index degree = job.integer("subspace.degree", 0, limits::dimension - 1);
    const double size = total_degree_size(axes, degree);
    if (size > limits::dimension) {
      job.fail("subspace.degree", "degree {} on {} axes gives {:g} functions; the limit is {}",
               degree, axes, size, limits::dimension);
    }
    return total_degree(axes, degree);
  }
  if (job.has("subspace.degree")) job.fail("subspace.dimension", "give this or degree, not both");
  const auto dimension =
      static_cast<double>(job.integer("subspace.dimension", 1, limits::dimension));
  Index degree = 0;
  while (total_degree_size(axes, degree) < dimension) ++degree;
  if (total_degree_size(axes, degree) != dimension) {
    job.fail("subspace.dimension", "on {} axes degree {} has {} functions and degree {} has {}",
             axes, degree - 1, total_degree_size(axes, degree - 1), degree,
             total_degree_size(axes, degree));
  }
  return total_degree(axes, degree);
}

}  // namespace sonde
