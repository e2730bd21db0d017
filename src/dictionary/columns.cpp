#include <algorithm>
#include <cmath>
#include <sonde/dictionary/columns.hpp>

namespace sonde {
namespace {

class ColumnRange final : public TileSource {
 public:
  ColumnRange(Columns source, Range range) : source_(std::move(source)), range_(range) {}
  [[nodiscard]] Index width() const override { return range_.size(); }
  [[nodiscard]] const double* tile(Index number) const override {
    return column(source_->tile(number), range_.begin);
  }

 private:
  Columns source_;
  Range range_;
};

SONDE_VECTORISED void scale_tile_rows(const double* values, Index width, const double* row_factors,
                                      double factor, double* __restrict out) {
  for (Index j = 0; j < width; ++j) {
    for (Index i = 0; i < tile_rows; ++i) {
      column(out, j)[i] = column(values, j)[i] * (factor * row_factors[i]);
    }
  }
}

SONDE_VECTORISED void widen_singles(const float* singles, Index count, double* __restrict out) {
  for (Index i = 0; i < count; ++i) out[i] = singles[i];
}

/// Returns how many values were rounded.
SONDE_VECTORISED Index narrow_to_singles(const double* values, Index count, float* __restrict out) {
  Index rounded = 0;
  for (Index i = 0; i < count; ++i) {
    out[i] = static_cast<float>(values[i]);
    rounded += static_cast<Index>(std::abs(out[i] - values[i]) > 0);
  }
  return rounded;
}

}  // namespace

Columns column_range(Columns source, Range range) {
  return std::make_shared<ColumnRange>(std::move(source), range);
}

Columns mixed_columns(Columns source, Matrix map) {
  const Index width = map.cols();
  return computed_block(
      width, [source = std::move(source), map = std::move(map)](Index number, double* out) {
        multiply({source->tile(number), source->width()}, map, out);
      });
}

Columns scaled_rows(Columns source, Columns row_factors, double factor) {
  const Index width = source->width();
  return computed_block(width, [source = std::move(source), row_factors = std::move(row_factors),
                                factor](Index number, double* out) {
    scale_tile_rows(source->tile(number), source->width(), row_factors->tile(number), factor, out);
  });
}

Columns side_by_side(std::vector<Columns> parts) {
  if (parts.size() == 1) return parts.front();
  Index width = 0;
  for (const Columns& part : parts) width += part->width();
  return computed_block(width, [parts = std::move(parts)](Index number, double* out) {
    for (const Columns& part : parts) {
      out = std::copy_n(part->tile(number), part->width() * tile_rows, out);
    }
  });
}

Columns zero_for_nan(Columns source) {
  const Index width = source->width();
  return computed_block(width, [source = std::move(source), width](Index number, double* out) {
    const double* tile = source->tile(number);
    std::transform(tile, column(tile, width), out, [](double x) { return std::isnan(x) ? 0 : x; });
  });
}

Columns squared_row_norms(Columns source) {
  return computed_block(1, [source = std::move(source)](Index number, double* out) {
    const double* values = source->tile(number);
    row_products(values, values, source->width(), out);
  });
}

PackedTiles::PackedTiles(Index rows, Index width, bool single_precision)
    : width_(width),
      single_precision_(single_precision),
      memory_(single_precision ? ((tiles_for(rows) * width) + 1) / 2 : tiles_for(rows) * width),
      widened_(single_precision ? width : 0) {}

float* PackedTiles::singles(Index number) const {
  return column(static_cast<float*>(static_cast<void*>(memory_.data())), number * width_);
}

const double* PackedTiles::tile(Index number) const {
  if (!single_precision_) return memory_[number * width_];
  if (number != held_) widen_singles(singles(number), width_ * tile_rows, widened_.data());
  held_ = number;
  return widened_.data();
}

void PackedTiles::store_tile(Index number, const double* values) {
  held_ = -1;
  if (single_precision_) {
    narrow_to_singles(values, width_ * tile_rows, singles(number));
  } else {
    std::copy_n(values, width_ * tile_rows, memory_[number * width_]);
  }
}

bool PackedTiles::store_rows(Index first_row, Index col, std::span<const double> values) {
  held_ = -1;
  Index rounded = 0;
  for (Index done = 0; done < std::ssize(values);) {
    const Index number = (first_row + done) / tile_rows;
    const Index row = (first_row + done) % tile_rows;
    const Index count = std::min(tile_rows - row, std::ssize(values) - done);
    if (single_precision_) {
      rounded += narrow_to_singles(&values[done], count, column(singles(number), col) + row);
    } else {
      std::copy_n(&values[done], count, memory_[(number * width_) + col] + row);
    }
    done += count;
  }
  return rounded == 0;
}

}  // namespace sonde
