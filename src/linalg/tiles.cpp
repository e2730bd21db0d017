#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <sonde/linalg/tiles.hpp>

namespace sonde {

namespace {

constexpr Index column_bytes = tile_rows * sizeof(double);
/// From this size on, memory is mapped: it comes zeroed, and in huge pages, which spare most of
/// the cost of first touching it.
constexpr Index mapped_bytes = Index{4} << 20;

double* allocate_zeros(Index bytes) {
  if (bytes == 0) return nullptr;
  if (bytes < mapped_bytes) {
    void* memory = std::aligned_alloc(64, bytes);
    if (memory == nullptr) throw std::bad_alloc();
    return static_cast<double*>(std::memset(memory, 0, bytes));
  }
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<double*>(memory);
}

}  // namespace

TileBuffer::TileBuffer(Index width)
    : memory_(allocate_zeros(width * column_bytes), Release{width * column_bytes}), width_(width) {}

void TileBuffer::Release::operator()(double* memory) const {
  if (bytes < mapped_bytes) {
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

void TileBuffer::reserve(Index width) {
  if (width <= width_) return;
  TileBuffer larger(std::max(width, width_ + (width_ / 2)));
  std::copy_n(data(), width_ * tile_rows, larger.data());
  *this = std::move(larger);
}

SONDE_VECTORISED void row_products(const double* a, const double* b, Index width,
                                   double* __restrict out, std::span<const double> weights) {
  std::array<double, tile_rows> sums{};
  for (Index j = 0; j < width; ++j) {
    const double weight = weights.empty() ? 1 : weights[j];
    // Left to itself, GCC merges two columns' loops, and then vectorises neither.
#pragma GCC unroll 96
    for (Index i = 0; i < tile_rows; ++i) sums[i] += weight * column(a, j)[i] * column(b, j)[i];
  }
  std::ranges::copy(sums, out);
}

}  // namespace sonde
