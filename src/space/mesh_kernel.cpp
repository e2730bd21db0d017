#include "space/mesh_kernel.hpp"

#include <algorithm>
#include <cfloat>
#include <sonde/linalg/dense.hpp>

#include "dictionary/mesh_vectors.hpp"

namespace sonde {
namespace {

std::vector<Index> distinct_positions(std::span<const Index> positions) {
  std::vector<Index> sorted(positions.begin(), positions.end());
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  return sorted;
}

Index place_among(const std::vector<Index>& sorted, Index value) {
  return std::ranges::lower_bound(sorted, value) - sorted.begin();
}

/// k(., centres) * weights.
class KernelSums {
 public:
  KernelSums(const Space& space, const Points& centres, Matrix weights)
      : columns_(centres.rows() > 0 ? space.columns(centres) : nullptr),
        weights_(std::move(weights)) {}

  void fill(const Tile& tile, const TileBuffer& scratch, double* out) const {
    std::fill_n(out, weights_.cols() * tile_rows, 0.0);
    for (Index first = 0; first < weights_.rows(); first += scratch.width()) {
      const Range part{first, std::min(first + scratch.width(), weights_.rows())};
      columns_->fill(tile, 0, part, scratch.data());
      multiply({scratch.data(), part.size()},
               {weights_.data() + first, weights_.rows(), weights_.cols()}, out, Into::add);
    }
  }

 private:
  std::unique_ptr<KernelColumns> columns_;
  Matrix weights_;
};

constexpr Index summed_at_once = 32;

class SummedColumns final : public KernelColumns {
 public:
  explicit SummedColumns(std::vector<KernelSums> sums) : sums_(std::move(sums)) {}

  void fill(const Tile& tile, Index /*reading*/, Range columns, double* out) const override {
    for (Index j = 0; j < columns.size(); ++j) {
      sums_[columns.begin + j].fill(tile, scratch_, column(out, j));
    }
  }

 private:
  std::vector<KernelSums> sums_;
  TileBuffer scratch_{summed_at_once};
};

class SummedKernel final : public MeshKernel {
 public:
  SummedKernel(std::shared_ptr<const Space> space, Dictionary cells)
      : space_(std::move(space)),
        cells_(std::move(cells)),
        first_(cells_.comm().sum_before(cells_.rows())) {
    cells_.attach(Block::basis, nullptr);
  }

  [[nodiscard]] std::vector<double> representer(const SparseRows& functional) const override {
    const Matrix values = kernel_matrix(*representers({functional}), 1, cells_, {0, 1});
    return {values.values().begin(), values.values().end()};
  }

  [[nodiscard]] std::unique_ptr<KernelColumns> representers(
      const std::vector<SparseRows>& functionals) const override {
    std::vector<KernelSums> sums;
    for (const SparseRows& functional : functionals) {
      std::vector<Index> rows;
      for (const Index position : functional.columns) {
        const Index row = position - first_;
        if (row >= 0 && row < cells_.rows()) rows.push_back(row);
      }
      Matrix weights(functional.entries(), 1);
      std::ranges::copy(functional.values, weights.data());
      sums.emplace_back(*space_, cells_.gather(rows), std::move(weights));
    }
    return std::make_unique<SummedColumns>(std::move(sums));
  }

  [[nodiscard]] std::vector<double> forms(const SparseRows& functionals,
                                          Index group) const override {
    require_affordable(functionals);
    const std::vector<Index> positions = distinct_positions(functionals.columns);
    const Points nearby = fetch_cells(cells_, positions);
    std::vector<double> forms;
    for (Index first = 0; first < functionals.rows(); first += group) {
      const Index* columns = functionals.columns.data();
      std::vector<Index> support = distinct_positions(
          {columns + functionals.starts[first], columns + functionals.starts[first + group]});
      Matrix weights(std::ssize(support), group);
      for (Index a = 0; a < group; ++a) {
        for (Index k = functionals.starts[first + a]; k < functionals.starts[first + a + 1]; ++k) {
          weights(place_among(support, columns[k]), a) = functionals.values[k];
        }
      }
      for (Index& cell : support) cell = place_among(positions, cell);
      const Matrix values = sums_on_support(nearby.subset(support), weights);
      for (Index k = 0; k < group * group; ++k) {
        const auto [a, b] = std::minmax({k / group, k % group});
        forms.push_back(dot(weights.col(a), values.col(b)));
      }
    }
    return forms;
  }

  [[nodiscard]] double functional_rounding(Index terms, double cancellation) const override {
    return cancellation * cancellation *
           (space_->rounding() + (static_cast<double>(terms) * DBL_EPSILON));
  }

 private:
  void require_affordable(const SparseRows& functionals) const {
    constexpr double most_pairs = 1e12;
    double pairs = 0;
    for (Index row = 0; row < functionals.rows(); ++row) {
      pairs += static_cast<double>(functionals.length(row) * functionals.length(row));
    }
    pairs = cells_.comm().max(pairs);
    if (pairs > most_pairs) {
      throw InputError(
          "the sensors' patches hold {:.1e} pairs of cells a rank, and the limit is {:.0e}; take "
          "a larger sensors.pitch, smaller patches or more ranks",
          pairs, most_pairs);
    }
  }

  /// k(support, support) * weights.
  [[nodiscard]] Matrix sums_on_support(const Points& support, const Matrix& weights) const {
    Matrix values(support.rows(), weights.cols());
    const KernelSums sums(*space_, support, weights);
    sums_.reserve(weights.cols());
    for (Index t = 0; t < support.tiles(); ++t) {
      const Tile tile = support.tile(t);
      sums.fill(tile, scratch_, sums_.data());
      for (Index a = 0; a < weights.cols(); ++a) {
        std::copy_n(sums_[a], tile.rows(), &values(tile.first_row(), a));
      }
    }
    return values;
  }

  std::shared_ptr<const Space> space_;
  Dictionary cells_;
  Index first_;
  TileBuffer scratch_{summed_at_once};
  mutable TileBuffer sums_;
};

}  // namespace

std::shared_ptr<const MeshKernel> mesh_kernel(std::shared_ptr<const Space> space,
                                              const Dictionary& cells) {
  if (auto own = std::dynamic_pointer_cast<const MeshKernel>(space)) return own;
  return std::make_shared<SummedKernel>(std::move(space), cells);
}

}  // namespace sonde
