#include "io/field_writer.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "io/slabs.hpp"

namespace sonde {
namespace {

constexpr Index buffered_values = Index{1} << 21;
/// Enough fields at a time that their product with a tile outweighs fetching the tile.
constexpr Index least_field_batch = 32;

/// A batch of fields on a window of cells, field after field.
class FieldWindow {
 public:
  FieldWindow(const FieldSet& set, Index batch, Index cells)
      : set_(&set), tile_values_(batch), values_(batch * cells) {}

  /// Windows of one batch come in ascending order; `row` is the first candidate not yet placed.
  void compute(Range fields, Range cells, Index& row) {
    const Dictionary& dictionary = set_->dictionary;
    const Index last = row + cells.size() - 1;
    if (last >= dictionary.rows() || dictionary.index(last) != cells.end - 1) {
      std::fill_n(values_.begin(), fields.size() * cells.size(),
                  std::numeric_limits<double>::quiet_NaN());
    }
    while (row < dictionary.rows() && dictionary.index(row) < cells.end) {
      const Tile tile = dictionary.tile(row / tile_rows);
      set_->fill(tile, fields, tile_values_.data());
      row += place(tile, row % tile_rows, fields.size(), cells);
    }
  }

  void write(hid_t dataset, Range fields, Range cells) const {
    const hdf5::Handle in_file(H5Dget_space(dataset));
    const hdf5::Handle in_memory = hdf5::dataspace(std::array{fields.size(), cells.size()});
    for (Hyperslab box : hyperslabs(set_->dictionary.geometry().shape, cells)) {
      if (!set_->axis.empty()) {
        box.start.insert(box.start.begin(), fields.begin);
        box.count.insert(box.count.begin(), fields.size());
      }
      select(in_file, box.start, box.count);
      select(in_memory, {0, box.flat.begin - cells.begin}, {fields.size(), box.flat.size()});
      hdf5::check(
          H5Dwrite(dataset, H5T_NATIVE_DOUBLE, in_memory, in_file, H5P_DEFAULT, values_.data()));
    }
  }

 private:
  /// Copies the tile's rows from `first` on that lie in the window, and returns how many.
  Index place(const Tile& tile, Index first, Index fields, Range cells) {
    std::array<Index, tile_rows> offsets{};
    Index count = 0;
    for (; first + count < tile.rows() && tile.index(first + count) < cells.end; ++count) {
      offsets[count] = tile.index(first + count) - cells.begin;
    }
    const bool gapless = offsets[count - 1] - offsets[0] == count - 1;
    for (Index field = 0; field < fields; ++field) {
      const double* from = tile_values_[field] + first;
      double* to = &values_[field * cells.size()];
      if (gapless) {
        std::copy_n(from, count, to + offsets[0]);
      } else {
        for (Index i = 0; i < count; ++i) to[offsets[i]] = from[i];
      }
    }
    return count;
  }

  static void select(hid_t space, const std::vector<Index>& start,
                     const std::vector<Index>& count) {
    const std::vector<hsize_t> first(start.begin(), start.end());
    const std::vector<hsize_t> lengths(count.begin(), count.end());
    hdf5::check(
        H5Sselect_hyperslab(space, H5S_SELECT_SET, first.data(), nullptr, lengths.data(), nullptr));
  }

  const FieldSet* set_;
  TileBuffer tile_values_;
  std::vector<double> values_;
};

}  // namespace

std::vector<Index> field_shape(const FieldSet& fields) {
  std::vector<Index> shape = fields.dictionary.geometry().shape;
  if (!fields.axis.empty()) shape.insert(shape.begin(), fields.count);
  return shape;
}

Range owned_cells(const Dictionary& dictionary) {
  const Comm comm = dictionary.comm();
  const Index total = cell_count(dictionary.geometry().shape);
  std::vector<Index> firsts =
      comm.concatenate(std::vector{dictionary.rows() > 0 ? dictionary.index(0) : total});
  firsts.push_back(total);
  firsts.front() = 0;
  const auto start_of = [&](int rank) {
    return *std::min_element(firsts.begin() + rank, firsts.end());
  };
  return {start_of(comm.rank()), start_of(comm.rank() + 1)};
}

void write_field_cells(hid_t dataset, const FieldSet& fields, Range cells,
                       const std::function<void()>& written) {
  if (cells.size() == 0 || fields.count == 0) return;
  const Index fitting = buffered_values / std::max(cells.size(), tile_rows);
  const Index batch = std::min(fields.count, std::max(least_field_batch, fitting));
  const Index width = std::min(cells.size(), buffered_values / batch);
  FieldWindow window(fields, batch, width);
  for_each_piece({0, fields.count}, batch, [&](Range some) {
    Index row = 0;
    for_each_piece(cells, width, [&](Range part) {
      window.compute(some, part, row);
      window.write(dataset, some, part);
      written();
    });
  });
}

}  // namespace sonde
