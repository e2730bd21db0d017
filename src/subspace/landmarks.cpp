#include <algorithm>
#include <cmath>
#include <limits>
#include <sonde/linalg/dense.hpp>
#include <sonde/subspace/expansion.hpp>

namespace sonde {

namespace {

/// The rows of `sample` that farthest-point sampling takes.
std::vector<Index> farthest_rows(const Points& sample, const Embedding& embedding, Index count) {
  const Matrix positions = embedding(sample);
  const Points placed = points_at(positions.transposed());
  const TileBuffer gaps(sample.tiles());
  std::fill_n(gaps.data(), sample.rows(), std::numeric_limits<double>::infinity());
  const TileBuffer distances(1);
  std::vector<Index> rows{0};
  while (std::ssize(rows) < count) {
    Index farthest_tile = 0;
    double widest = 0;
    for (Index t = 0; t < sample.tiles(); ++t) {
      squared_distances(placed.tile(t)[Block::coordinates], positions.col(rows.back()),
                        distances[0]);
      std::transform(gaps[t], gaps[t + 1], distances[0], gaps[t], std::ranges::min);
      if (const double gap = column_max(gaps[t]); gap > widest) {
        widest = gap;
        farthest_tile = t;
      }
    }
    if (widest == 0) break;
    rows.push_back(std::find(gaps[farthest_tile], gaps[farthest_tile + 1], widest) - gaps.data());
  }
  return rows;
}

/// Sums in whole numbers, which no order of summation can change.
std::vector<double> nearest_weights(const Dictionary& dictionary, const Matrix& centres) {
  double heaviest = dictionary.has(Block::weight) ? 0 : 1;
  for (Index row = 0; row < dictionary.rows() && dictionary.has(Block::weight); ++row) {
    heaviest = std::max(heaviest, dictionary.value(Block::weight, row));
  }
  const double unit =
      0x1p62 / static_cast<double>(dictionary.size()) / dictionary.comm().max(heaviest);
  const Embedding embedding = dictionary.embedding();
  std::vector<Index> sums(centres.cols());
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    const Tile tile = dictionary.tile(t);
    const NearestCentres nearest = nearest_centres(embedding(tile), centres);
    const double* weights = tile[Block::weight];
    for (Index i = 0; i < tile.rows(); ++i) {
      sums[nearest.centre[i]] += static_cast<Index>(weights != nullptr ? unit * weights[i] : unit);
    }
  }
  dictionary.comm().reduce(sums, MPI_SUM);
  std::vector<double> shares(sums.begin(), sums.end());
  double total = 0;
  for (const double share : shares) total += share;
  scale(shares, 1 / total);
  return shares;
}

}  // namespace

Landmarks spread_landmarks(const Dictionary& dictionary, Index count) {
  if (dictionary.axes() == 0) throw InputError("landmarks need candidates with coordinates");
  const Embedding embedding = dictionary.embedding();
  const Points sample = dictionary.sample(std::max<Index>(30 * count, 20'000), Random(0));
  Points points = sample.subset(farthest_rows(sample, embedding, count));
  std::vector<double> weights = nearest_weights(dictionary, embedding(points));
  return {std::move(points), std::move(weights)};
}

}  // namespace sonde
