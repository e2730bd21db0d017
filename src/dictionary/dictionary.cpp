#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <sonde/dictionary/dictionary.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {

Dictionary::Dictionary(Comm comm, Candidates local, Geometry geometry)
    : Candidates(std::move(local)),
      comm_(comm),
      size_(comm.sum(rows())),
      most_rows_(comm.max(rows())) {
  if (geometry.axis_names.empty()) geometry.axis_names = default_axis_names(axes());
  if (geometry.shape.empty()) geometry.shape = {size_};
  if (geometry.dimension_names.empty() && geometry.shape.size() == 1) {
    geometry.dimension_names = {"candidate"};
  }
  if (geometry.origin.empty()) geometry.origin = "the dictionary";
  geometry_ = std::make_shared<const Geometry>(std::move(geometry));
}

Index Dictionary::row_of(Index index) const {
  Range span{0, rows()};
  while (span.size() > 0) {
    const Index middle = span.begin + (span.size() / 2);
    const Index found = this->index(middle);
    if (found == index) return middle;
    span = found < index ? Range{middle + 1, span.end} : Range{span.begin, middle};
  }
  return -1;
}

Points Dictionary::gather(std::span<const Index> rows) const {
  if (comm_.size() == 1) return subset(rows);
  // Rank 0 always speaks, so that even an empty result has the blocks.
  const bool speaks = comm_.is_root() || !rows.empty();
  return unpack(comm_.concatenate(speaks ? pack(subset(rows)) : std::vector<double>()));
}

Points Dictionary::find(std::span<const Index> indices) const {
  std::vector<Index> rows;
  for (const Index wanted : indices) {
    if (const Index row = row_of(wanted); row >= 0) rows.push_back(row);
  }
  std::ranges::sort(rows);
  const Dictionary found(MPI_COMM_SELF, gather(rows));
  rows.clear();
  for (const Index wanted : indices) {
    rows.push_back(found.row_of(wanted));
    if (rows.back() < 0) {
      throw InputError("{}: no usable candidate has the index {}", geometry_->origin, wanted);
    }
  }
  return found.subset(rows);
}

Points Dictionary::sample(Index count, Random random) const {
  // One draw from each of `count` equal runs of candidates.
  const Index before = comm_.sum_before(rows());
  count = std::min(count, size_);
  std::vector<Index> chosen;
  for (Index i = 0; i < count; ++i) {
    const Range run = partition(size_, i, count);
    const Index row = run.begin + random.below(run.size(), i) - before;
    if (row >= 0 && row < rows()) chosen.push_back(row);
  }
  return gather(chosen);
}

Box Dictionary::bounding_box() const {
  // Lows are negated, so that one reduction serves both ends.
  std::vector<double> ends(2 * axes(), -std::numeric_limits<double>::infinity());
  for (Index t = 0; t < tiles() && axes() > 0; ++t) {
    const double* coordinates = tile(t)[Block::coordinates];
    for (Index a = 0; a < axes(); ++a) {
      const auto [low, high] =
          std::ranges::minmax(std::span(column(coordinates, a), tile(t).rows()));
      ends[2 * a] = std::max(ends[2 * a], -low);
      ends[(2 * a) + 1] = std::max(ends[(2 * a) + 1], high);
    }
  }
  comm_.reduce(ends, MPI_MAX);
  Box box;
  for (Index a = 0; a < axes(); ++a) box.push_back({-ends[2 * a], ends[(2 * a) + 1]});
  return box;
}

Dictionary distribute(Comm comm, const Matrix& coordinates, Geometry geometry) {
  const Range mine = comm.share(coordinates.rows());
  Candidates local(mine);
  local.attach(Block::coordinates,
               coordinates.block(mine.begin, 0, mine.size(), coordinates.cols()));
  local.attach(Block::coordinates,
               stored_block(comm, mine.size(), *local.source(Block::coordinates)));
  return {comm, std::move(local), std::move(geometry)};
}

}  // namespace sonde
