#pragma once
#include <memory>
#include <sonde/linalg/matrix.hpp>
#include <span>

/// Candidates are processed in tiles. A tile of width w is w columns of `tile_rows` doubles, one
/// after the other. Every column is full length: rows past the last candidate hold harmless values.
///
/// Tile arithmetic treats each row alone and in a fixed order, so a candidate's values do not
/// depend on its tile, and hence not on the rank count. BLAS gives no such promise.
namespace sonde {

inline constexpr Index tile_rows = 96;

[[nodiscard]] constexpr Index tiles_for(Index rows) { return (rows + tile_rows - 1) / tile_rows; }

/// Column `j` of a tile.
template <class T>
[[nodiscard]] constexpr T* column(T* tile, Index j) {
  return tile + (j * tile_rows);
}

/// Aligned memory for `width` columns, which start as zeros.
class TileBuffer {
 public:
  explicit TileBuffer(Index width = 0);
  [[nodiscard]] double* data() const { return memory_.get(); }
  [[nodiscard]] double* operator[](Index j) const { return column(memory_.get(), j); }
  [[nodiscard]] Index width() const { return width_; }
  /// Makes room for at least `width` columns, and keeps the contents.
  void reserve(Index width);

 private:
  struct Release {
    Index bytes;
    void operator()(double* memory) const;
  };
  std::unique_ptr<double, Release> memory_;
  Index width_;
};

/// Consecutive columns of a tile.
struct TileView {
  const double* data;
  Index width;
};

/// A linear map from the columns of a tile to `outputs` others. Output j takes
/// `coefficients[i + j * stride]` times input column i.
struct TileMap {
  const double* coefficients;
  Index stride;
  Index outputs;

  TileMap(const double* first, Index column_stride, Index count)
      : coefficients(first), stride(column_stride), outputs(count) {}
  TileMap(const Matrix& matrix)  // NOLINT(google-explicit-constructor)
      : TileMap(matrix.data(), matrix.rows(), matrix.cols()) {}
};

enum class Into : std::uint8_t { replace, add };

/// out (+)= [inputs side by side] * map. Output j is column `j * out_step` of `out`.
/// `upcoming` are the first inputs of the next tile, to fetch into cache meanwhile.
void multiply(std::span<const TileView> inputs, TileMap map, double* out, Into into,
              Index out_step = 1, std::span<const TileView> upcoming = {});
inline void multiply(TileView input, TileMap map, double* out, Into into = Into::replace) {
  multiply(std::span(&input, 1), map, out, into);
}

/// out = the sum over columns j of weights[j] * a_j * b_j; no weights means ones.
void row_products(const double* a, const double* b, Index width, double* out,
                  std::span<const double> weights = {});

/// Replaces each value of `width` columns, none above 706, by its exponential.
void exponentiate(double* values, Index width);
/// One column each. `sines` or `cosines` may be `angles`.
void sin_cos(const double* angles, double* sines, double* cosines);
[[nodiscard]] double column_max(const double* values);

}  // namespace sonde

/// Compiles a function of plain loops over tile rows once for each x86 vector width, and picks one
/// at run time. Code that needs exp, log or register blocking uses Highway.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#define SONDE_VECTORISED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SONDE_VECTORISED
#endif
