#include "select/exchange/moving_factors.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>

namespace sonde {

MovingFactors::MovingFactors(const Factorisation& factors)
    : cholesky_(factors.cholesky), gains_(factors.whitened.transposed()), places_(factors.size()) {
  std::iota(places_.begin(), places_.end(), 0);
}

void MovingFactors::on_kernel(std::span<double> newton, std::span<double> out) const {
  solve_lower(cholesky_, newton, Op::transposed);
  for (std::size_t i = 0; i < places_.size(); ++i) out[gains_.rows() + places_[i]] = newton[i];
}

void MovingFactors::residual_along(std::span<const double> direction, std::span<double> out) const {
  std::ranges::copy(direction, out.begin());
  std::vector<double> couplings = product(gains_, direction, Op::transposed);
  scale(couplings, -1);
  on_kernel(couplings, out);
}

std::vector<double> MovingFactors::leave_out(Index place, std::span<double> out) const {
  std::vector<double> dual(places_.size());
  dual[std::ranges::find(places_, place) - places_.begin()] = 1;
  solve_lower(cholesky_, dual);
  scale(dual, 1 / std::sqrt(dot(dual, dual)));
  std::vector<double> u = product(gains_, dual);
  std::ranges::fill(out.first(gains_.rows()), 0.0);
  on_kernel(dual, out);
  return u;
}

/// Drops the row, and rotates the factor back into a triangle.
void MovingFactors::remove(Index position) {
  const Index n = cholesky_.rows();
  for (Index j = 0; j < n; ++j) {
    const auto below = cholesky_.col(j).subspan(std::max(position, j - 1));
    std::ranges::copy(below.subspan(1), below.begin());
  }
  for (Index j = position; j + 1 < n; ++j) {
    const double length = std::hypot(cholesky_(j, j), cholesky_(j, j + 1));
    const double cosine = cholesky_(j, j) / length;
    const double sine = cholesky_(j, j + 1) / length;
    cblas_drot(static_cast<int>(n - 1 - j), &cholesky_(j, j), 1, &cholesky_(j, j + 1), 1, cosine,
               sine);
    cblas_drot(static_cast<int>(gains_.rows()), gains_.col(j).data(), 1, gains_.col(j + 1).data(),
               1, cosine, sine);
  }
  std::rotate(places_.begin() + position, places_.begin() + position + 1, places_.end());
}

std::vector<double> MovingFactors::replace(Index place, std::span<const double> basis,
                                           std::span<const double> kernel, std::span<double> out) {
  remove(std::ranges::find(places_, place) - places_.begin());
  const Index last = cholesky_.rows() - 1;
  std::vector<double> newton(last + 1);
  for (Index i = 0; i < last; ++i) newton[i] = kernel[places_[i]];
  solve_lower(cholesky_, std::span(newton).first(last));
  const double pivot =
      std::sqrt(std::max(kernel[place] - dot(newton, newton), 1e-12 * kernel[place]));
  std::vector<double> g(basis.begin(), basis.end());
  add_scaled(g, -1, product(gains_, newton));
  scale(g, 1 / pivot);
  std::ranges::copy(g, gains_.col(last).begin());
  for (Index i = 0; i < last; ++i) cholesky_(last, i) = std::exchange(newton[i], 0);
  cholesky_(last, last) = pivot;

  newton[last] = 1;
  std::ranges::fill(out.first(gains_.rows()), 0.0);
  on_kernel(newton, out);
  return g;
}

}  // namespace sonde
