#include <algorithm>
#include <cmath>
#include <limits>
#include <sonde/dictionary/nearest.hpp>

namespace sonde {
namespace {

/// Calls `visit(place, tile, squared_distances)` for each tile that may hold a candidate at a
/// squared distance below `squared_reach[place]`, which `visit` lowers as it finds some.
void visit_near_tiles(const Dictionary& dictionary, const Points& places,
                      const std::vector<double>& squared_reach, auto visit) {
  const Embedding embedding = dictionary.embedding();
  const Matrix centres = embedding(places);
  Box bounds(embedding.width());
  const TileBuffer distances(1);
  for (Index t = 0; t < dictionary.tiles(); ++t) {
    const Tile tile = dictionary.tile(t);
    const double* positions = embedding(tile);
    for (Index a = 0; a < embedding.width(); ++a) {
      const auto [low, high] = std::ranges::minmax(std::span(column(positions, a), tile.rows()));
      bounds[a] = {low, high};
    }
    for (Index place = 0; place < places.rows(); ++place) {
      double squared_gap = 0;
      for (Index a = 0; a < embedding.width(); ++a) {
        const double x = centres(a, place);
        const double gap = x - std::clamp(x, bounds[a].low, bounds[a].high);
        squared_gap += gap * gap;
      }
      // The margin keeps rounding from making the answer depend on the tiles.
      if (squared_gap * (1 - 1e-12) >= squared_reach[place]) continue;
      squared_distances(positions, centres.col(place), distances.data());
      visit(place, tile, distances.data());
    }
  }
}

/// The axis along which a row of `coordinates` differs most from `centre`.
Index leading_axis(const double* coordinates, std::span<const double> centre, bool geographic) {
  Index leading = 0;
  double longest = 0;
  for (Index a = 0; a < std::ssize(centre); ++a) {
    const double step = *column(coordinates, a) - centre[a];
    const double length = std::abs(geographic && a == 0 ? std::remainder(step, 360) : step);
    if (length > longest) leading = a;
    longest = std::max(longest, length);
  }
  return leading;
}

std::vector<double> neighbour_gaps(const Dictionary& dictionary, const Points& cells) {
  const Matrix centres = cells.matrix(Block::coordinates).transposed();
  const bool geographic = dictionary.geometry().geographic;
  Matrix gaps(centres.rows(), centres.cols(), HUGE_VAL);
  std::vector<double> reach(cells.rows(), HUGE_VAL);
  visit_near_tiles(dictionary, cells, reach, [&](Index j, const Tile& tile, const double* squared) {
    const double* coordinates = tile[Block::coordinates];
    for (Index i = 0; i < tile.rows(); ++i) {
      if (squared[i] == 0 || squared[i] >= reach[j]) continue;
      double& gap = gaps(leading_axis(coordinates + i, centres.col(j), geographic), j);
      gap = std::min(gap, squared[i]);
    }
    reach[j] = std::ranges::max(gaps.col(j));
  });
  dictionary.comm().reduce(gaps.values(), MPI_MIN);
  std::ranges::replace(gaps.values(), HUGE_VAL, 0.0);
  const Embedding embedding = dictionary.embedding();
  std::vector<double> sizes(cells.rows());
  for (Index j = 0; j < cells.rows(); ++j) {
    sizes[j] = embedding.from_chord(std::sqrt(std::ranges::max(gaps.col(j))));
  }
  return sizes;
}

}  // namespace

std::vector<Neighbour> nearest_candidates(const Dictionary& dictionary, const Points& places) {
  constexpr Index none = std::numeric_limits<Index>::max();
  std::vector<double> own(places.rows(), HUGE_VAL);
  std::vector<Index> indices(places.rows(), none);
  visit_near_tiles(dictionary, places, own, [&](Index j, const Tile& tile, const double* squared) {
    const double* least = std::min_element(squared, squared + tile.rows());
    if (*least >= own[j]) return;
    own[j] = *least;
    indices[j] = tile.index(least - squared);
  });
  std::vector<double> least = own;
  dictionary.comm().reduce(least, MPI_MIN);
  for (Index j = 0; j < places.rows(); ++j) indices[j] = own[j] == least[j] ? indices[j] : none;
  dictionary.comm().reduce(indices, MPI_MIN);
  const Embedding embedding = dictionary.embedding();
  std::vector<Neighbour> nearest(places.rows());
  for (Index j = 0; j < places.rows(); ++j) {
    nearest[j] = {indices[j], embedding.from_chord(std::sqrt(least[j]))};
  }
  return nearest;
}

std::vector<double> distances_to_candidates(const Dictionary& dictionary, const Points& places,
                                            std::span<const Index> indices) {
  const Embedding embedding = dictionary.embedding();
  const Matrix centres = embedding(places);
  const TileBuffer squared(1);
  std::vector<double> distances(places.rows(), HUGE_VAL);
  for (Index j = 0; j < places.rows(); ++j) {
    const Index row = dictionary.row_of(indices[j]);
    if (row < 0) continue;
    squared_distances(embedding(dictionary.tile(row / tile_rows)), centres.col(j), squared.data());
    distances[j] = embedding.from_chord(std::sqrt(squared.data()[row % tile_rows]));
  }
  dictionary.comm().reduce(distances, MPI_MIN);
  return distances;
}

std::vector<double> cell_sizes(const Dictionary& dictionary, std::span<const Index> indices) {
  const Points cells = dictionary.find(indices);
  if (dictionary.geometry().shape.size() == 1) return neighbour_gaps(dictionary, cells);
  // On a masked grid a lake has no neighbour but the ocean, so typical cells cap the size.
  const Points typical = dictionary.sample(32, Random(0));
  std::vector<double> sizes = neighbour_gaps(dictionary, join(cells, typical));
  std::sort(sizes.begin() + cells.rows(), sizes.end());
  const double cap = 1.5 * sizes[cells.rows() + (typical.rows() * 7 / 8)];
  sizes.resize(cells.rows());
  for (double& size : sizes) size = std::min(size, cap);
  return sizes;
}

}  // namespace sonde
