#include "io/cells.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sonde/parallel/error.hpp>

#include "io/slabs.hpp"

namespace sonde {
namespace {

/// For each dimension of the geometry, the step through the array that one step along it makes:
/// 0 where the array lacks it. Nothing if the array does not fit. Dimensions are matched by name,
/// and otherwise in order of appearance by length.
std::optional<std::vector<Index>> strides_on(const Array& array, const Geometry& geometry) {
  const std::vector<Index> shape = array.shape();
  const std::vector<std::string> names = array.dimension_names();
  std::vector<Index> strides(geometry.shape.size(), 0);
  Index stride = 1;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    const auto& own = geometry.dimension_names;
    Index match = std::ranges::find(own, names[axis]) - own.begin();
    if (match == std::ssize(own)) {
      // A dimension of another name is another dimension, unless the whole array fits.
      if (!names[axis].empty() && array.size() != cell_count(geometry.shape)) return std::nullopt;
      match = std::ssize(strides) - 1;
      while (match >= 0 && (strides[match] != 0 || geometry.shape[match] != shape[axis])) --match;
    }
    if (match < 0 || geometry.shape[match] != shape[axis]) return std::nullopt;
    strides[match] = std::exchange(stride, stride * shape[axis]);
  }
  return strides;
}

bool is_c_order(std::span<const Index> shape, std::span<const Index> strides) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != cell_count(shape.subspan(axis + 1))) return false;
  }
  return true;
}

class CellBlock final : public TileSource {
 public:
  CellBlock(CellValues values, Candidates local)
      : values_(std::move(values)), local_(std::move(local)), tile_(values_.width) {}

  [[nodiscard]] Index width() const override { return values_.width; }

  [[nodiscard]] const double* tile(Index number) const override {
    if (number == held_) return tile_.data();
    held_ = -1;
    const Tile rows = local_.tile(number);
    const Index count = rows.rows();
    std::array<Index, tile_rows> cells{};
    for (Index row = 0; row < count; ++row) cells[row] = rows.index(row);
    std::fill(cells.begin() + count, cells.end(), cells[count - 1]);
    for (Index first = 0, end = 0; first < tile_rows; first = end) {
      if (cells[first] < slab_cells_.begin || cells[first] >= slab_cells_.end) load(cells[first]);
      end = std::ranges::lower_bound(cells, slab_cells_.end) - cells.begin();
      for (Index col = 0; col < values_.width; ++col) {
        for (Index row = first; row < end; ++row) {
          tile_[col][row] = slab_[((cells[row] - slab_cells_.begin) * values_.width) + col];
        }
      }
    }
    held_ = number;
    return tile_.data();
  }

 private:
  /// Slabs grow while they follow one another, so that a pass makes few reads and a probe a short
  /// one.
  void load(Index cell) const {
    const Index most = std::max(tile_rows, (Index{1} << 16) / values_.width);
    const bool follows = cell >= slab_cells_.end && cell < slab_cells_.end + most;
    const Index length = follows ? std::clamp(4 * slab_cells_.size(), tile_rows, most) : tile_rows;
    const Range cells{cell, std::min(cell + length, local_.index(local_.rows() - 1) + 1)};
    slab_cells_ = {};
    slab_.resize(cells.size() * values_.width);
    values_.read(cells, slab_);
    slab_cells_ = cells;
  }

  CellValues values_;
  Candidates local_;
  TileBuffer tile_;
  mutable Index held_ = -1;
  mutable Range slab_cells_;
  mutable std::vector<double> slab_;
};

void check_coordinates(const Cells& cells, const Tile& tile, const double* coordinates) {
  for (Index axis = 0; axis < cells.coordinates.width; ++axis) {
    const double* values = column(coordinates, axis);
    for (Index row = 0; row < tile.rows(); ++row) {
      if (is_coordinate(cells.geometry, axis, values[row])) continue;
      refuse_coordinate(cells.geometry, axis, values[row],
                        cells.coordinates.place(tile.index(row), axis));
    }
  }
}

}  // namespace

bool is_coordinate(const Geometry& geometry, Index axis, double value) {
  // Grids in single precision overshoot the poles a little.
  const double angle = axis == 0 ? 720 : 90.01;
  return std::abs(value) <= (geometry.geographic ? angle : 1e150);
}

void refuse_coordinate(const Geometry& geometry, Index axis, double value,
                       const std::string& place) {
  const std::string& name = geometry.axis_names[axis];
  if (std::isnan(value)) {
    throw InputError("{}: the coordinate {} of this row is NaN or missing", place, name);
  }
  throw InputError("{}: {} is out of range for {}{}", place, value, name,
                   geometry.geographic ? "; geographic points are (lon, lat), in degrees" : "");
}

CellValues cell_values(const std::shared_ptr<const Array>& array, const Geometry& geometry) {
  const std::vector<Index> shape = geometry.shape;
  const auto fitted = strides_on(*array, geometry);
  if (!fitted) {
    throw InputError("{}: has the shape ({}), which does not fit the cells of {}, ({})",
                     array->origin(), fmt::join(array->shape(), ", "), geometry.origin,
                     fmt::join(shape, ", "));
  }
  const std::vector<Index>& strides = *fitted;
  CellValues values{1, {}, [=](Index cell, Index /*col*/) {
                      Index flat = 0;
                      for_each_run(shape, strides, {cell, cell + 1},
                                   [&](Range /*run*/, Index offset) { flat = offset; });
                      return array->place(flat);
                    }};
  if (is_c_order(shape, strides)) {
    values.read = [array](Range cells, std::span<double> out) { array->read(cells, out); };
    return values;
  }
  const auto whole = std::make_shared<const std::vector<double>>(array->read_all());
  values.read = [=](Range cells, std::span<double> out) {
    for_each_run(shape, strides, cells, [&](Range run, Index offset) {
      const double* from = whole->data() + offset;
      double* to = &out[run.begin - cells.begin];
      for (Index i = 0; i < run.size(); ++i) to[i] = from[i * strides.back()];
    });
  };
  return values;
}

bool fits_cells(const Array& array, const Geometry& geometry) {
  return strides_on(array, geometry).has_value();
}

CellValues side_by_side(std::vector<CellValues> parts) {
  if (parts.size() == 1) return parts.front();
  CellValues joined;
  for (const CellValues& part : parts) joined.width += part.width;
  joined.place = [parts](Index cell, Index col) {
    auto part = parts.begin();
    for (; col >= part->width; ++part) col -= part->width;
    return part->place(cell, col);
  };
  joined.read = [parts = std::move(parts), width = joined.width, own = std::vector<double>()](
                    Range cells, std::span<double> out) mutable {
    Index first = 0;
    for (const CellValues& part : parts) {
      own.resize(cells.size() * part.width);
      part.read(cells, own);
      for (Index col = 0; col < part.width; ++col, ++first) {
        for (Index i = 0; i < cells.size(); ++i) {
          out[(i * width) + first] = own[(i * part.width) + col];
        }
      }
    }
  };
  return joined;
}

std::shared_ptr<const TileSource> cell_block(CellValues values, Candidates local) {
  return std::make_shared<CellBlock>(std::move(values), std::move(local));
}

std::shared_ptr<const TileSource> checked_block(Comm comm, const Candidates& local,
                                                std::shared_ptr<const TileSource> block,
                                                double memory, const TileCheck& check) {
  const Index width = block->width();
  const bool kept = static_cast<double>(8 * width * comm.max(local.rows())) <= memory &&
                    TileArray::fits(comm, comm.sum(local.rows()), width);
  const auto stored = kept ? std::make_shared<TileArray>(comm, local.rows(), width) : nullptr;
  comm.agree([&] {
    for (Index number = 0; number < local.tiles(); ++number) {
      const double* values = block->tile(number);
      if (check) check(local.tile(number), values);
      if (kept) std::copy_n(values, width * tile_rows, stored->tile(number));
    }
  });
  return kept ? stored : block;
}

std::shared_ptr<const TileSource> coordinate_block(Comm comm, const Cells& cells,
                                                   const Candidates& local, double memory) {
  return checked_block(
      comm, local, cell_block(cells.coordinates, local), memory,
      [&](const Tile& tile, const double* values) { check_coordinates(cells, tile, values); });
}

std::vector<Index> rebalanced(Comm comm, std::vector<Index> indices, Range (*share)(Comm, Index)) {
  if (comm.size() == 1) return indices;
  std::vector<Index> starts = comm.concatenate(std::vector{comm.sum_before(std::ssize(indices))});
  starts.push_back(comm.sum(std::ssize(indices)));
  const Range held{starts[comm.rank()], starts[comm.rank() + 1]};
  const Range wanted = share != nullptr ? share(comm, starts.back()) : comm.share(starts.back());
  const std::vector<Range> wishes = comm.concatenate(std::vector{wanted});
  std::vector<Index> balanced(wanted.size());
  std::vector<MPI_Request> requests;
  const auto post = [&](auto call, Index* local, Range own, Range other, int rank) {
    const Range shared{std::max(own.begin, other.begin), std::min(own.end, other.end)};
    for_each_piece(shared, 1 << 27, [&](Range piece) {
      check_mpi(call(local + (piece.begin - own.begin), static_cast<int>(piece.size()), MPI_INT64_T,
                     rank, 0, comm.handle(), &requests.emplace_back()));
    });
  };
  for (int rank = 0; rank < comm.size(); ++rank) {
    post(MPI_Irecv, balanced.data(), wanted, {starts[rank], starts[rank + 1]}, rank);
    post(MPI_Isend, indices.data(), held, wishes[rank], rank);
  }
  check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  return balanced;
}

}  // namespace sonde
