#include <algorithm>
#include <sonde/linalg/matrix.hpp>

namespace sonde {

Matrix Matrix::identity(Index size) {
  Matrix result(size, size);
  for (Index i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Matrix Matrix::transposed() const {
  constexpr Index band = 16;
  Matrix result(cols_, rows_);
  for (Index first = 0; first < cols_; first += band) {
    const Index last = std::min(cols_, first + band);
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = first; j < last; ++j) result(j, i) = (*this)(i, j);
    }
  }
  return result;
}

Matrix Matrix::block(Index row, Index col, Index rows, Index cols) const {
  Matrix result(rows, cols);
  for (Index j = 0; j < cols; ++j) {
    std::ranges::copy(this->col(col + j).subspan(row, rows), result.col(j).begin());
  }
  return result;
}

void Matrix::resize(Index rows, Index cols) {
  if (rows == rows_) {
    values_.resize(rows * cols);
    cols_ = cols;
    return;
  }
  Matrix result(rows, cols);
  for (Index j = 0; j < std::min(cols, cols_); ++j) {
    std::ranges::copy(col(j).first(std::min(rows, rows_)), result.col(j).begin());
  }
  *this = std::move(result);
}

}  // namespace sonde
