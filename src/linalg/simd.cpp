// The tile operations that need Highway. It compiles this file once for each instruction set.
#include <algorithm>
#include <sonde/linalg/tiles.hpp>
#include <utility>

// Arrays of vectors need a size known at compile time, and SSE has no fused multiply-add.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/simd.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
// NOLINTBEGIN(misc-use-internal-linkage, modernize-avoid-c-arrays)
namespace sonde::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;
constexpr Index lanes = hn::MaxLanes(Tag());
/// Accumulators that fit in registers beside the operands.
constexpr Index accumulators = lanes == 8 ? 24 : 12;
constexpr Index widest_block = accumulators / 3;

struct Product {
  std::span<const TileView> inputs;
  std::span<const TileView> upcoming;
  Index stride;
  Index out_stride;
  bool adds;
  /// Each block fetches the next `ahead` doubles a column of the upcoming inputs.
  Index ahead;
  Index blocks_done;
};

template <Index vectors, Index outputs>
HWY_NOINLINE void multiply_block(Product& product, const double* coefficients, Index row,
                                 double* out) {
  const Tag tag;
  const Index stride = product.stride;
  const Index ahead = product.ahead;
  Vector sums[outputs][vectors];
#pragma GCC unroll 8
  for (Index j = 0; j < outputs; ++j) {
#pragma GCC unroll 6
    for (Index v = 0; v < vectors; ++v) {
      const double* start = out + (j * product.out_stride) + row + (v * lanes);
      sums[j][v] = product.adds ? hn::LoadU(tag, start) : hn::Zero(tag);
    }
  }
  for (std::size_t part = 0; part < product.inputs.size(); ++part) {
    const auto [input, width] = product.inputs[part];
    const double* next = part < product.upcoming.size() ? product.upcoming[part].data : input;
    next += product.blocks_done * width * ahead;
    for (Index i = 0; i < width; ++i, ++coefficients, next += ahead) {
      __builtin_prefetch(next, 0, 2);
      __builtin_prefetch(next + (ahead / 2), 0, 2);
      Vector values[vectors];
#pragma GCC unroll 6
      for (Index v = 0; v < vectors; ++v) {
        values[v] = hn::LoadU(tag, column(input, i) + row + (v * lanes));
      }
#pragma GCC unroll 8
      for (Index j = 0; j < outputs; ++j) {
        const Vector factor = hn::Set(tag, coefficients[j * stride]);
#pragma GCC unroll 6
        for (Index v = 0; v < vectors; ++v) sums[j][v] = hn::MulAdd(values[v], factor, sums[j][v]);
      }
    }
  }
#pragma GCC unroll 8
  for (Index j = 0; j < outputs; ++j) {
#pragma GCC unroll 6
    for (Index v = 0; v < vectors; ++v) {
      hn::StoreU(sums[j][v], tag, out + (j * product.out_stride) + row + (v * lanes));
    }
  }
  ++product.blocks_done;
}

/// Rows [row, row + 6 lanes) of up to `outputs` outputs.
template <Index outputs>
void multiply_strip(Product& product, const double* coefficients, Index row, Index count,
                    double* out) {
  if constexpr (outputs > 1) {
    if (count < outputs) {
      multiply_strip<outputs - 1>(product, coefficients, row, count, out);
      return;
    }
  }
  if constexpr ((6 * outputs) + 7 <= accumulators * 4 / 3) {
    multiply_block<6, outputs>(product, coefficients, row, out);
  } else {
    multiply_block<3, outputs>(product, coefficients, row, out);
    multiply_block<3, outputs>(product, coefficients, row + (3 * lanes), out);
  }
}

void multiply_tile(std::span<const TileView> inputs, TileMap map, double* out, Into into,
                   Index out_step, std::span<const TileView> upcoming) {
  const Index chunks = (map.outputs + widest_block - 1) / widest_block;
  if (chunks == 0) return;
  const Index blocks = chunks * tile_rows / (3 * lanes);
  const Index ahead = upcoming.empty() ? 0 : tile_rows / blocks;
  Product product{inputs, upcoming, map.stride, out_step * tile_rows, into == Into::add, ahead, 0};
  for (Index row = 0; row < tile_rows; row += 6 * lanes) {
    for (Index j = 0; j < map.outputs; j += widest_block) {
      multiply_strip<widest_block>(product, map.coefficients + (j * map.stride), row,
                                   map.outputs - j, out + (j * product.out_stride));
    }
  }
}

void exp_tile(double* values, Index width) {
  const Tag tag;
#pragma GCC unroll 2
  for (Index i = 0; i < width * tile_rows; i += lanes) {
    hn::StoreU(hn::Exp(tag, hn::LoadU(tag, values + i)), tag, values + i);
  }
}

void sin_cos_tile(const double* angles, double* sines, double* cosines) {
  const Tag tag;
  for (Index i = 0; i < tile_rows; i += lanes) {
    const Vector angle = hn::LoadU(tag, angles + i);
    hn::StoreU(hn::Sin(tag, angle), tag, sines + i);
    hn::StoreU(hn::Cos(tag, angle), tag, cosines + i);
  }
}

double largest_in_column(const double* values) {
  const Tag tag;
  Vector largest = hn::LoadU(tag, values);
  for (Index i = lanes; i < tile_rows; i += lanes) {
    largest = hn::Max(largest, hn::LoadU(tag, values + i));
  }
  return hn::GetLane(hn::MaxOfLanes(tag, largest));
}

}  // namespace sonde::HWY_NAMESPACE
// NOLINTEND(misc-use-internal-linkage, modernize-avoid-c-arrays)
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonde {

HWY_EXPORT(multiply_tile);
HWY_EXPORT(exp_tile);
HWY_EXPORT(sin_cos_tile);
HWY_EXPORT(largest_in_column);

void multiply(std::span<const TileView> inputs, TileMap map, double* out, Into into, Index out_step,
              std::span<const TileView> upcoming) {
  HWY_DYNAMIC_DISPATCH(multiply_tile)(inputs, map, out, into, out_step, upcoming);
}

void exponentiate(double* values, Index width) { HWY_DYNAMIC_DISPATCH(exp_tile)(values, width); }

void sin_cos(const double* angles, double* sines, double* cosines) {
  HWY_DYNAMIC_DISPATCH(sin_cos_tile)(angles, sines, cosines);
}

double column_max(const double* values) { return HWY_DYNAMIC_DISPATCH(largest_in_column)(values); }

}  // namespace sonde
#endif
