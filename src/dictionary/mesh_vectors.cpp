#include "dictionary/mesh_vectors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nanoflann.hpp>
#include <numeric>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/parcels.hpp>
#include <unordered_map>

namespace sonde {
namespace {

/// Cells near a rank's own, as records of (position, weight, place), in ascending position.
struct NearbyCells {
  static constexpr Index header = 2;
  Index axes;
  std::vector<double> records;

  [[nodiscard]] const double* record(std::size_t i) const { return &records[i * (header + axes)]; }
  // What nanoflann asks of a data set.
  [[nodiscard]] std::size_t kdtree_get_point_count() const {
    return records.size() / (header + axes);
  }
  [[nodiscard]] double kdtree_get_pt(std::size_t i, std::size_t axis) const {
    return record(i)[header + axis];
  }
  template <class Bounds>
  bool kdtree_get_bbox(Bounds& /*bounds*/) const {
    return false;
  }
};

/// Each rank gets the cells that lie within `reach` of the box around its own `places`.
NearbyCells nearby_cells(const Dictionary& cells, const Matrix& places, double reach) {
  const Index axes = places.rows();
  constexpr double far = std::numeric_limits<double>::infinity();
  Box box(axes, {far, -far});
  for (Index i = 0; i < places.cols(); ++i) {
    for (Index a = 0; a < axes; ++a) {
      box[a] = {std::min(box[a].low, places(a, i) - reach),
                std::max(box[a].high, places(a, i) + reach)};
    }
  }
  const Box boxes = cells.comm().concatenate(box);
  const Index first = cells.comm().sum_before(cells.rows());
  const Matrix weights = cells.matrix(Block::weight);

  Parcels<double> parcels;
  for (Index rank = 0; rank < cells.comm().size(); ++rank) {
    const auto before = static_cast<Index>(parcels.values.size());
    for (Index i = 0; i < places.cols(); ++i) {
      const bool inside = std::ranges::equal(
          places.col(i), std::span(boxes).subspan(rank * axes, axes),
          [](double x, const Interval& side) { return x >= side.low && x <= side.high; });
      if (!inside) continue;
      parcels.values.push_back(static_cast<double>(first + i));
      parcels.values.push_back(weights.empty() ? 1 : weights(i, 0));
      parcels.values.insert(parcels.values.end(), places.col(i).begin(), places.col(i).end());
    }
    parcels.counts.push_back(static_cast<Index>(parcels.values.size()) - before);
  }
  return {axes, deliver(cells.comm(), std::move(parcels)).values};
}

/// Collects what a search of nanoflann's finds.
struct CellsInBall {
  using DistanceType = double;
  double squared_radius;
  std::vector<std::size_t> found;

  [[nodiscard]] double worstDist() const { return squared_radius; }
  [[nodiscard]] static bool full() { return true; }
  bool addPoint(double /*distance*/, std::size_t i) {
    found.push_back(i);
    return true;
  }
  void sort() { std::ranges::sort(found); }
};

/// This rank's rows that lie nearest to the centres of their boxes. The centres are the multiples
/// of `pitch`.
std::vector<Index> rows_at_pitch(const Dictionary& cells, const NearbyCells& nearby, double pitch) {
  struct Nearest {
    double squared_offset;
    Index position;
  };
  std::unordered_map<std::uint64_t, Nearest> boxes;
  for (std::size_t i = 0; i < nearby.kdtree_get_point_count(); ++i) {
    Random box(0);
    Nearest own{0, static_cast<Index>(nearby.record(i)[0])};
    for (Index a = 0; a < nearby.axes; ++a) {
      const double place = nearby.kdtree_get_pt(i, a) / pitch;
      const double centre = std::floor(place + 0.5);
      box = box.stream(std::bit_cast<std::uint64_t>(centre));
      own.squared_offset += (place - centre) * (place - centre);
    }
    Nearest& best = boxes.try_emplace(box.bits(0), own).first->second;
    if (own.squared_offset < best.squared_offset) best = own;
  }
  const Index first = cells.comm().sum_before(cells.rows());
  std::vector<Index> rows;
  for (const auto& [box, best] : boxes) {
    const Index row = best.position - first;
    if (row >= 0 && row < cells.rows()) rows.push_back(row);
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

std::shared_ptr<TileArray> map_columns(const Dictionary& cells, const TileSource& vectors,
                                       Index rows, Index readings, const VectorMap& map) {
  // Columns are taken one by one, so a source that computes its tiles is run only once.
  const bool stored = dynamic_cast<const TileArray*>(&vectors) != nullptr;
  const auto copy =
      cells.comm().any(!stored) ? stored_block(cells.comm(), cells.rows(), vectors) : nullptr;
  const TileSource& source = copy ? *copy : vectors;
  const Index width = source.width();
  auto mapped = std::make_shared<TileArray>(cells.comm(), rows, readings * width);
  std::vector<double> vector(cells.rows());
  for (Index j = 0; j < width; ++j) {
    for (Index t = 0; t < cells.tiles(); ++t) {
      std::copy_n(column(source.tile(t), j), cells.tile(t).rows(), &vector[t * tile_rows]);
    }
    const std::vector<double> image = map(vector);
    for (Index a = 0; a < readings; ++a) {
      for (Index i = 0; i < rows; ++i) mapped->at(i, (a * width) + j) = image[(i * readings) + a];
    }
  }
  return mapped;
}

Points fetch_cells(const Dictionary& cells, std::vector<Index> positions) {
  const Comm comm = cells.comm();
  const Index first = comm.sum_before(cells.rows());
  std::vector<Index> counts;
  auto next = positions.begin();
  for (const Index end : comm.concatenate(std::vector{first + cells.rows()})) {
    const auto last = std::lower_bound(next, positions.end(), end);
    counts.push_back(last - std::exchange(next, last));
  }
  Parcels<Index> wanted = deliver(comm, Parcels<Index>{std::move(positions), std::move(counts)});
  for (Index& position : wanted.values) position -= first;

  Parcels<double> replies;
  std::span<const Index> rows = wanted.values;
  for (const Index count : wanted.counts) {
    const auto packed = count > 0 ? pack(cells.subset(rows.first(count))) : std::vector<double>();
    replies.values.insert(replies.values.end(), packed.begin(), packed.end());
    replies.counts.push_back(static_cast<Index>(packed.size()));
    rows = rows.subspan(count);
  }
  return unpack(deliver(comm, std::move(replies)).values);
}

SparseRows local_averages(const Dictionary& cells, double radius, double pitch, double memory) {
  // On a grid whose spacing divides the radius, the cells on the rim must all count.
  const double reach = cells.embedding().to_chord(radius) * (1 + 1e-9);
  const Matrix places = cells.embedding()(cells);
  const NearbyCells nearby = nearby_cells(cells, places, std::max(reach, 2 * pitch));
  std::vector<Index> sites(cells.rows());
  std::iota(sites.begin(), sites.end(), 0);
  if (pitch > 0) sites = rows_at_pitch(cells, nearby, pitch);
  using Metric = nanoflann::L2_Simple_Adaptor<double, NearbyCells, double, std::size_t>;
  const nanoflann::KDTreeSingleIndexAdaptor<Metric, NearbyCells, -1, std::size_t> tree(
      static_cast<int>(nearby.axes), nearby, {32});
  CellsInBall ball{reach * reach, {}};
  const auto search = [&](Index row) {
    ball.found.clear();
    tree.findNeighbors(ball, places.col(row).data(), {});
    return static_cast<Index>(ball.found.size());
  };

  constexpr double bytes_an_entry = 64;
  const Index stride = (std::ssize(sites) / 128) + 1;
  Index entries = 0;
  for (Index i = 0; i < std::ssize(sites); i += stride) entries += stride * search(sites[i]);
  require_memory(
      fmt::format("averaging over the radius {} at {} cells, which sensors.pitch can thin out,",
                  radius, cells.comm().sum(std::ssize(sites))),
      bytes_an_entry * static_cast<double>(cells.comm().max(entries)), memory);

  SparseRows averages;
  averages.columns.reserve(entries);
  averages.values.reserve(entries);
  for (const Index row : sites) {
    while (averages.rows() < row) averages.end_row();
    search(row);
    ball.sort();
    double total = 0;
    for (const std::size_t i : ball.found) total += nearby.record(i)[1];
    for (const std::size_t i : ball.found) {
      const double* record = nearby.record(i);
      if (record[1] > 0) averages.add(static_cast<Index>(record[0]), record[1] / total);
    }
    averages.end_row();
  }
  while (averages.rows() < cells.rows()) averages.end_row();
  return averages;
}

}  // namespace sonde
