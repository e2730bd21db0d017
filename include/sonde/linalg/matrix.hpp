#pragma once
#include <sonde/parallel/comm.hpp>
#include <span>
#include <vector>

namespace sonde {

/// A small dense matrix on one rank, in column order.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols, double value = 0)
      : rows_(rows), cols_(cols), values_(rows * cols, value) {}
  [[nodiscard]] static Matrix identity(Index size);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  double& operator()(Index row, Index col) { return values_[row + (col * rows_)]; }
  double operator()(Index row, Index col) const { return values_[row + (col * rows_)]; }
  [[nodiscard]] double* data() { return values_.data(); }
  [[nodiscard]] const double* data() const { return values_.data(); }
  [[nodiscard]] std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] std::span<double> col(Index j) { return values().subspan(j * rows_, rows_); }
  [[nodiscard]] std::span<const double> col(Index j) const {
    return values().subspan(j * rows_, rows_);
  }

  [[nodiscard]] Matrix transposed() const;
  [[nodiscard]] Matrix block(Index row, Index col, Index rows, Index cols) const;
  /// Keeps the entries that fit; new ones are 0.
  void resize(Index rows, Index cols);

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  std::vector<double> values_;
};

}  // namespace sonde
