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
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

Index place_among(const std::vector<Index>& sorted, Index value) {
  return std::ranges::lower_bound(sorted, value) - sorted.begin();
}

class SummedKernel final : public MeshKernel {
 public:
  SummedKernel(std::shared_ptr<const Space> space, Dictionary cells)
      : space_(std::move(space)),
        cells_(std::move(cells)),
        first_(cells_.comm().sum_before(cells_.rows())) {
    cells_.attach(Block::basis, nullptr);
  }

  [[nodiscard]] std::vector<double> representer(std::span<const Index> positions,
                                                std::span<const double> weights) const override {
    std::vector<Index> rows;
    for (const Index position : positions) {
      if (position >= first_ && position < first_ + cells_.rows())
        rows.push_back(position - first_);
    }
    Matrix combination(std::ssize(weights), 1);
    std::ranges::copy(weights, combination.data());
    const Matrix values = expand(cells_.gather(rows), combination, cells_);
    return {values.values().begin(), values.values().end()};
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
      const Points points = nearby.subset(support);
      const Matrix values = expand(points, weights, points);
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
          "smaller patches, a coarser mesh or more ranks",
          pairs, most_pairs);
    }
  }

  /// k(rows, centres) * weights.
  [[nodiscard]] Matrix expand(const Points& centres, const Matrix& weights,
                              const Candidates& rows) const {
    Matrix values(rows.rows(), weights.cols());
    if (centres.rows() == 0) return values;
    const auto columns = space_->columns(centres);
    sums_.reserve(weights.cols());
    for (Index t = 0; t < rows.tiles(); ++t) {
      const Tile tile = rows.tile(t);
      for (Index first = 0; first < centres.rows(); first += kernel_.width()) {
        const Range part{first, std::min(first + kernel_.width(), centres.rows())};
        columns->fill(tile, 0, part, kernel_.data());
        multiply({kernel_.data(), part.size()},
                 {weights.data() + first, weights.rows(), weights.cols()}, sums_.data(),
                 first == 0 ? Into::replace : Into::add);
      }
      for (Index a = 0; a < weights.cols(); ++a) {
        std::copy_n(sums_[a], tile.rows(), &values(tile.first_row(), a));
      }
    }
    return values;
  }

  std::shared_ptr<const Space> space_;
  Dictionary cells_;
  Index first_;
  TileBuffer kernel_{32};
  mutable TileBuffer sums_;
};

}  // namespace

std::shared_ptr<const MeshKernel> mesh_kernel(std::shared_ptr<const Space> space,
                                              const Dictionary& cells) {
  if (auto own = std::dynamic_pointer_cast<const MeshKernel>(space)) return own;
  return std::make_shared<SummedKernel>(std::move(space), cells);
}

}  // namespace sonde
