#include "space/function_space.hpp"

#include <algorithm>

namespace sonde {
namespace {

using PairFunction = std::function<double(std::span<const double>, std::span<const double>)>;

/// One column a candidate.
Matrix points_of_tile(const Tile& tile) {
  Matrix points(tile.candidates().axes(), tile.rows());
  const double* coordinates = tile[Block::coordinates];
  for (Index i = 0; i < points.cols(); ++i) {
    for (Index a = 0; a < points.rows(); ++a) points(a, i) = column(coordinates, a)[i];
  }
  return points;
}

class FunctionColumns final : public KernelColumns {
 public:
  FunctionColumns(const PairFunction& kernel, const Points& centres)
      : kernel_(&kernel), centres_(centres.matrix(Block::coordinates).transposed()) {}

  void fill(const Tile& tile, Index /*reading*/, Range columns, double* out) const override {
    const Matrix points = points_of_tile(tile);
    std::fill_n(out, columns.size() * tile_rows, 0.0);
    for (Index j = 0; j < columns.size(); ++j) {
      const auto centre = centres_.col(columns.begin + j);
      for (Index i = 0; i < points.cols(); ++i)
        column(out, j)[i] = (*kernel_)(points.col(i), centre);
    }
  }

 private:
  const PairFunction* kernel_;
  Matrix centres_;
};

class FunctionSpace final : public Space {
 public:
  FunctionSpace(PairFunction kernel, double rounding)
      : kernel_(std::move(kernel)), rounding_(rounding) {}

  void diagonal(const Tile& tile, double* out) const override {
    const Matrix points = points_of_tile(tile);
    std::fill_n(out, tile_rows, 1.0);
    for (Index i = 0; i < points.cols(); ++i) out[i] = kernel_(points.col(i), points.col(i));
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<FunctionColumns>(kernel_, centres);
  }
  [[nodiscard]] double rounding() const override { return rounding_; }

 private:
  PairFunction kernel_;
  double rounding_;
};

}  // namespace

std::shared_ptr<const Space> function_space(PairFunction kernel, double rounding) {
  return std::make_shared<FunctionSpace>(std::move(kernel), rounding);
}

}  // namespace sonde
