#include "select/exchange/swaps.hpp"

#include <algorithm>
#include <sonde/linalg/dense.hpp>

namespace sonde {
namespace {

/// Exchange updates p many times, so it keeps further from rounding than greedy does.
constexpr double swap_floor = 1e-9;
/// Triangular maps go by this many outputs, each with the inputs that it needs.
constexpr Index triangle_band = 8;

void multiply_upper(const double* inputs, const Matrix& upper, double* out) {
  for (Index j = 0; j < upper.cols(); j += triangle_band) {
    const Index count = std::min(triangle_band, upper.cols() - j);
    multiply({inputs, j + count}, {upper.col(j).data(), upper.rows(), count}, column(out, j));
  }
}

}  // namespace

SONDE_VECTORISED void swap_scores(const Metric& metric, const SwapColumns& columns, double m,
                                  double affordable, double* __restrict out) {
  const auto [s, p, z, c, floor, blocked, cost] = columns;
  const double coupled = metric.is_barrier() ? 1 : 0;
  const double unit = metric.unit;
  for (Index i = 0; i < tile_rows; ++i) {
    const double power = p[i] + (z[i] * z[i]);
    const double gain =
        ((1 - (coupled * m)) * s[i]) + (z[i] * ((2 * c[i]) + (z[i] * m))) + (coupled * c[i] * c[i]);
    double score = 1 + (unit * ((gain / power) - m));
    score = power > floor[i] ? score : 0;
    score = cost[i] <= affordable ? score : 0;
    score = blocked[i] > 0 ? 0 : score;
    out[i] = score > 0 ? score : 0;
  }
}

void SwapBase::fill(const Tile& tile, double* diagonal, double* floor, double* blocked,
                    double* cost) const {
  space_->diagonal(tile, diagonal);
  for (Index i = 0; i < tile_rows; ++i) floor[i] = std::max(swap_floor * diagonal[i], 1e-290);
  std::fill_n(blocked, tile_rows, 1.0);
  const double* allowed = tile[Block::allowed];
  for (Index i = 0; i < tile.rows(); ++i)
    blocked[i] = allowed != nullptr && allowed[i] == 0 ? 1 : 0;
  if (const double* own = priced_ ? tile[Block::cost] : nullptr) {
    std::copy_n(own, tile_rows, cost);
  } else {
    std::fill_n(cost, tile_rows, 1.0);
  }
}

SwapTerms::SwapTerms(const Factorisation& factors, const Metric& metric)
    : factors_(&factors),
      metric_(&metric),
      to_newton_(invert_lower(factors.cholesky).transposed()),
      to_residual_(factors.whitened),
      newton_(factors.size()),
      residual_(factors.dimension()),
      measured_(metric.is_barrier() ? factors.dimension() : 0) {
  scale(to_residual_.values(), -1);
}

void SwapTerms::assess(const double* basis, const double* kernel, const double* diagonal, double* s,
                       double* p) {
  const Index d = factors_->dimension();
  multiply_upper(kernel, to_newton_, newton_.data());
  row_products(newton_.data(), newton_.data(), newton_.width(), p);
  for (Index i = 0; i < tile_rows; ++i) p[i] = diagonal[i] - p[i];
  std::copy_n(basis, d * tile_rows, residual_.data());
  multiply({newton_.data(), newton_.width()}, to_residual_, residual_.data(), Into::add);
  if (metric_->is_barrier()) {
    multiply_upper(residual_.data(), metric_->root, measured_.data());
    row_products(measured_.data(), measured_.data(), d, s);
  } else {
    row_products(residual_.data(), residual_.data(), d, s, metric_->weights);
  }
}

std::vector<double> SwapTerms::self_terms() {
  to_z_ = to_newton_.transposed();
  for (Index j = 0; j < to_z_.cols(); ++j) {
    scale(to_z_.col(j), 1 / std::sqrt(dot(to_z_.col(j), to_z_.col(j))));
  }
  to_c_ = product(factors_->whitened, to_z_, Op::transposed);
  std::vector<double> terms;
  for (Index j = 0; j < to_c_.cols(); ++j) {
    const std::vector<double> measured = metric_->times(to_c_.col(j));
    terms.push_back(dot(measured, to_c_.col(j)));
    std::ranges::copy(measured, to_c_.col(j).begin());
  }
  return terms;
}

void SwapTerms::per_point(Index first, double* z, double* c) const {
  const Index n = factors_->size();
  for (Index j = first; j < n; j += triangle_band) {
    multiply({newton_[j], n - j}, {&to_z_.col(j)[j], n, std::min(triangle_band, n - j)},
             column(z, j - first));
  }
  multiply({residual_.data(), to_c_.rows()}, {to_c_.col(first).data(), to_c_.rows(), n - first}, c);
}

}  // namespace sonde
