#include "subspace/landmarks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <sonde/linalg/dense.hpp>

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

Landmarks with_unit_mass(Points points, std::vector<double> weights) {
  scale(weights, 1 / std::accumulate(weights.begin(), weights.end(), 0.0));
  return {std::move(points), std::move(weights)};
}

void for_each_weight(const Dictionary& dictionary, auto use) {
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    const Tile tile = dictionary.tile(t);
    const double* weights = tile[Block::weight];
    for (Index i = 0; i < tile.rows(); ++i) {
      use(tile.first_row() + i, weights != nullptr ? weights[i] : 1);
    }
  }
}

/// One draw from each of `count` equal runs of the total weight. A candidate that is drawn again
/// gains weight. The sums are of whole numbers, which no order of summation can change.
void draw_by_weight(const Dictionary& dictionary, Index count, std::vector<Index>& rows,
                    std::vector<double>& draws) {
  const Comm comm = dictionary.comm();
  double heaviest = 0;
  for_each_weight(dictionary,
                  [&](Index /*row*/, double weight) { heaviest = std::max(heaviest, weight); });
  heaviest = comm.max(heaviest);
  const double unit = 0x1p62 / static_cast<double>(dictionary.size());
  const auto mass = [&](double weight) { return static_cast<Index>(weight / heaviest * unit); };
  Index own = 0;
  for_each_weight(dictionary, [&](Index /*row*/, double weight) { own += mass(weight); });
  const Index run = std::max<Index>(1, comm.sum(own) / count);
  const auto position = [&](Index draw) { return (draw * run) + Random(0).below(run, draw); };

  Index reached = comm.sum_before(own);
  Index draw = reached / run;
  if (position(draw) < reached) ++draw;
  Index next = position(draw);
  for_each_weight(dictionary, [&](Index row, double weight) {
    reached += mass(weight);
    const Index first = draw;
    while (next < reached && draw < count) next = position(++draw);
    if (draw == first) return;
    rows.push_back(row);
    draws.push_back(static_cast<double>(draw - first));
  });
}

}  // namespace

Landmarks measure_sample(const Dictionary& dictionary, Index count) {
  std::vector<Index> rows;
  std::vector<double> weights;
  if (dictionary.size() <= count) {
    for_each_weight(dictionary, [&](Index row, double weight) {
      if (weight == 0) return;
      rows.push_back(row);
      weights.push_back(weight);
    });
  } else if (dictionary.has(Block::weight)) {
    draw_by_weight(dictionary, count, rows, weights);
  } else {
    return with_unit_mass(dictionary.sample(count, Random(0)), std::vector(count, 1.0));
  }
  return with_unit_mass(dictionary.gather(rows), dictionary.comm().concatenate(weights));
}

Landmarks coarsened(const Landmarks& fine, const Embedding& embedding, Index count) {
  if (fine.points.axes() == 0) throw InputError("landmarks need candidates with coordinates");
  Points points = fine.points.subset(farthest_rows(fine.points, embedding, count));
  const Matrix centres = embedding(points);
  std::vector<double> weights(points.rows());
  for (Index t = 0; t < fine.points.tiles(); ++t) {
    const Tile tile = fine.points.tile(t);
    const NearestCentres nearest = nearest_centres(embedding(tile), centres);
    for (Index i = 0; i < tile.rows(); ++i) {
      weights[nearest.centre[i]] += fine.weights[tile.first_row() + i];
    }
  }
  return {std::move(points), std::move(weights)};
}

Landmarks spread_landmarks(const Dictionary& dictionary, Index count) {
  return coarsened(measure_sample(dictionary, std::max<Index>(30 * count, 20'000)),
                   dictionary.embedding(), count);
}

}  // namespace sonde
