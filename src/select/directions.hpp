#pragma once
#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>

namespace sonde {

/// An orthonormal basis of the vectors seen so far.
class Directions {
 public:
  explicit Directions(Index dimension) : basis_(dimension, 0) {}

  [[nodiscard]] const Matrix& basis() const { return basis_; }
  [[nodiscard]] bool complete() const { return basis_.cols() == basis_.rows(); }

  /// The unit vector along what `vector` adds to the span; zeros if that is only rounding.
  [[nodiscard]] std::vector<double> beyond(std::span<const double> vector) const {
    std::vector<double> rest(vector.begin(), vector.end());
    // Once is not enough where most of the vector cancels.
    for (int round = 0; round < 2; ++round) {
      add_scaled(rest, -1, product(basis_, product(basis_, rest, Op::transposed)));
    }
    const double square = dot(rest, rest);
    scale(rest, square > 1e-22 * dot(vector, vector) ? 1 / std::sqrt(square) : 0);
    return rest;
  }

  /// Returns beyond(vector), and keeps it.
  std::vector<double> add(std::span<const double> vector) {
    std::vector<double> direction = beyond(vector);
    if (dot(direction, direction) > 0) {
      basis_.resize(basis_.rows(), basis_.cols() + 1);
      std::ranges::copy(direction, basis_.col(basis_.cols() - 1).begin());
    }
    return direction;
  }

 private:
  Matrix basis_;
};

}  // namespace sonde
