#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>

// Cells are summed in chunks that no rank boundary cuts. Each chunk is rounded alike wherever it
// lies, and the chunks are added up exactly.
namespace sonde {
namespace {

Index tiles_per_chunk(Index cells) { return std::clamp<Index>(tiles_for(cells) / 64, 1, 16); }

/// Sums that do not depend on the order of their terms. A term is cut into 32-bit digits at fixed
/// binary places, and each sum keeps the three highest places that any of its terms reached.
class OrderlessSums {
 public:
  explicit OrderlessSums(Index count) : tops_(count), digits_(places * count) {}

  void add(std::span<const double> terms) {
    for (Index i = 0; i < std::ssize(terms); ++i) {
      const double size = std::abs(terms[i]);
      if (size == 0) continue;
      if (!std::isfinite(size)) tops_[i] = overflowed;
      if (tops_[i] == overflowed) continue;
      if (size >= place_values_[tops_[i] + 1]) raise(i, (std::ilogb(size) - lowest) / bits);
      double rest = terms[i] / place_values_[tops_[i]];
      for (Index place = 0; place < places; ++place) {
        const auto digit = static_cast<Index>(rest);
        digits_[(places * i) + place] += digit;
        rest = (rest - static_cast<double>(digit)) * base;
      }
    }
  }

  /// Collective.
  void finish(Comm comm, std::span<double> sums) {
    std::vector<Index> tops = tops_;
    comm.reduce(tops, MPI_MAX);
    for (Index i = 0; i < std::ssize(tops); ++i) raise(i, tops[i]);
    comm.reduce(digits_, MPI_SUM);
    for (Index i = 0; i < std::ssize(tops); ++i) {
      double sum = 0;
      for (Index place = places - 1; place >= 0; --place) {
        sum = (sum / base) + static_cast<double>(digits_[(places * i) + place]);
      }
      sums[i] = tops[i] == overflowed ? std::numeric_limits<double>::quiet_NaN()
                                      : sum * place_values_[tops[i]];
    }
  }

 private:
  static constexpr Index places = 3;
  static constexpr int bits = 32;
  static constexpr double base = 0x1p32;
  static constexpr int lowest = -1024;
  static constexpr Index overflowed = 64;

  void raise(Index i, Index top) {
    const std::span digits = std::span(digits_).subspan(places * i, places);
    const Index shift = std::min(top - tops_[i], places);
    for (Index place = places - 1; place >= shift; --place) digits[place] = digits[place - shift];
    std::fill_n(digits.begin(), shift, 0);
    tops_[i] = top;
  }

  std::vector<Index> tops_;
  std::vector<Index> digits_;
  std::array<double, overflowed + 1> place_values_ = [] {
    std::array<double, overflowed + 1> values{};
    for (int i = 0; i <= overflowed; ++i) values[i] = std::ldexp(1.0, lowest + (bits * i));
    return values;
  }();
};

/// Visits this rank's chunks, each as a range of tiles and its count of rows.
void for_each_chunk(const Dictionary& cells, const std::function<void(Range, Index)>& visit) {
  const Index step = tiles_per_chunk(cells.size());
  for (Index first = 0; first < cells.tiles(); first += step) {
    visit({first, std::min(first + step, cells.tiles())},
          std::min(step * tile_rows, cells.rows() - (first * tile_rows)));
  }
}

void copy_into_chunk(const TileSource& source, Index number, Index first_row, Matrix& chunk) {
  const double* values = source.tile(number);
  const Index rows = std::min(tile_rows, chunk.rows() - first_row);
  for (Index j = 0; j < chunk.cols(); ++j)
    std::copy_n(column(values, j), rows, &chunk(first_row, j));
}

}  // namespace

Range cell_share(Comm comm, Index total) {
  const Index chunk = tiles_per_chunk(total) * tile_rows;
  const Range chunks = comm.share((total + chunk - 1) / chunk);
  return {std::min(total, chunks.begin * chunk), std::min(total, chunks.end * chunk)};
}

Matrix cross_products(const Dictionary& cells, const TileSource& a, const TileSource& b) {
  const LogEvent event("CrossProducts");
  const bool same = &a == &b;
  OrderlessSums sums(a.width() * b.width());
  Matrix left;
  Matrix right;
  for_each_chunk(cells, [&](Range tiles, Index rows) {
    if (left.rows() != rows) {
      left = Matrix(rows, a.width());
      right = Matrix(rows, same ? 0 : b.width());
    }
    for (Index number = tiles.begin; number < tiles.end; ++number) {
      copy_into_chunk(a, number, (number - tiles.begin) * tile_rows, left);
      copy_into_chunk(b, number, (number - tiles.begin) * tile_rows, right);
    }
    sums.add((same ? gram_matrix(left) : product(left, right, Op::transposed)).values());
  });
  Matrix products(a.width(), b.width());
  sums.finish(cells.comm(), products.values());
  return products;
}

std::vector<double> column_sums(const Dictionary& cells, const TileSource& columns) {
  std::vector<double> totals(columns.width());
  OrderlessSums sums(columns.width());
  for_each_chunk(cells, [&](Range tiles, Index /*rows*/) {
    std::ranges::fill(totals, 0);
    for (Index number = tiles.begin; number < tiles.end; ++number) {
      const double* values = columns.tile(number);
      const Index rows = cells.tile(number).rows();
      for (Index j = 0; j < columns.width(); ++j) {
        for (Index row = 0; row < rows; ++row) totals[j] += column(values, j)[row];
      }
    }
    sums.add(totals);
  });
  sums.finish(cells.comm(), totals);
  return totals;
}

}  // namespace sonde
