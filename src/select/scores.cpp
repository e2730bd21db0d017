#include "select/scores.hpp"

#include <algorithm>
#include <cmath>

namespace sonde {
namespace {

/// A p at its floor becomes 0 for good, so that finding gains needs no floor.
SONDE_VECTORISED void update_single(const Update& step, const double* v, const double* a,
                                    const double* floor, double* __restrict s,
                                    double* __restrict p) {
  const double kept = step.keeps ? 1 : 0;
  const double vv = step.vv;
  const double va = step.va;
  const double aa = step.aa;
  for (Index i = 0; i < tile_rows; ++i) {
    s[i] = (kept * s[i]) + (v[i] * ((vv * v[i]) + (va * a[i]))) + (aa * a[i] * a[i]);
    const double left = p[i] - (v[i] * v[i]);
    p[i] = left > floor[i] ? left : std::min(left, 0.0);
  }
}

struct StepValues {
  const double* v;
  const double* a;
};

SONDE_VECTORISED void update_pair(const Update& step, StepValues x, StepValues y,
                                  double* __restrict s, double* __restrict p) {
  const double kept = step.keeps ? 1 : 0;
  const double vv = step.vv;
  const double half_va = step.va / 2;
  const double aa = step.aa;
  for (Index i = 0; i < tile_rows; ++i) {
    s[i] = (kept * s[i]) + (vv * x.v[i] * y.v[i]) + (aa * x.a[i] * y.a[i]) +
           (half_va * ((x.v[i] * y.a[i]) + (x.a[i] * y.v[i])));
    p[i] -= x.v[i] * y.v[i];
  }
}

SONDE_VECTORISED void single_gains(const double* s, const double* p, double* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) {
    const double gain = s[i] / p[i];
    out[i] = p[i] > 0 ? (gain > 0 ? gain : 0) : -1;
  }
}

SONDE_VECTORISED bool any_reaches(const double* s, const double* p, double gain) {
  Index count = 0;
  for (Index i = 0; i < tile_rows; ++i) {
    count += static_cast<Index>(p[i] > 0) & static_cast<Index>(s[i] >= gain * p[i]);
  }
  return count > 0;
}

/// Eliminates one reading after another from p and s, which it overwrites, and skips those that
/// tell nothing new.
SONDE_VECTORISED void group_gains(double* __restrict s, double* __restrict p, Index m,
                                  const double* floor, double* __restrict out) {
  const auto at = [m](double* matrix, Index a, Index b) { return column(matrix, (a * m) + b); };
  std::array<double, tile_rows> inverse;
  std::array<double, tile_rows> open;
  for (Index i = 0; i < tile_rows; ++i) open[i] = p[i] > -INFINITY ? 1 : 0;
  std::fill_n(out, tile_rows, -1.0);
  for (Index k = 0; k < m; ++k) {
    for (Index i = 0; i < tile_rows; ++i) {
      const bool informative = at(p, k, k)[i] * open[i] > column(floor, k)[i];
      inverse[i] = informative ? 1 / at(p, k, k)[i] : 0;
      const double gain = at(s, k, k)[i] * inverse[i];
      out[i] = informative ? std::max(out[i], 0.0) + (gain > 0 ? gain : 0) : out[i];
    }
    for (Index a = k + 1; a < m; ++a) {
      for (Index b = k + 1; b <= a; ++b) {
#pragma GCC ivdep
        for (Index i = 0; i < tile_rows; ++i) {
          const double along_a = at(p, a, k)[i] * inverse[i];
          const double along_b = at(p, b, k)[i] * inverse[i];
          at(p, a, b)[i] -= along_a * at(p, b, k)[i];
          at(s, a, b)[i] += (along_a * ((along_b * at(s, k, k)[i]) - at(s, b, k)[i])) -
                            (along_b * at(s, a, k)[i]);
        }
      }
    }
  }
}

SONDE_VECTORISED void divide_gains(const double* cost, double* __restrict gains) {
  for (Index i = 0; i < tile_rows; ++i) gains[i] = gains[i] > 0 ? gains[i] / cost[i] : gains[i];
}

SONDE_VECTORISED void exclude_outside(const double* values, double least, double most,
                                      double* __restrict p) {
  for (Index i = 0; i < tile_rows; ++i) {
    const double inside = values[i] <= most ? p[i] : -INFINITY;
    p[i] = values[i] >= least ? inside : -INFINITY;
  }
}

}  // namespace

void Scores::start_s(std::span<const double* const> values, Index width,
                     std::span<const double> weights) const {
  for (Index a = 0; a < readings; ++a) {
    for (Index b = 0; b <= a; ++b) {
      row_products(values[a], values[b], width, column(s, (a * readings) + b), weights);
    }
  }
}

void Scores::update(const Update& step, const double* v, const double* a, Index stride,
                    const double* floor) const {
  if (readings == 1) {
    update_single(step, v, a, floor, s, p);
    return;
  }
  const auto of = [&](Index r) { return StepValues{column(v, r * stride), column(a, r * stride)}; };
  for (Index x = 0; x < readings; ++x) {
    for (Index y = 0; y <= x; ++y) {
      update_pair(step, of(x), of(y), column(s, (x * readings) + y), column(p, (x * readings) + y));
    }
  }
}

void Scores::keep_within(const double* values, double least, double most) const {
  exclude_outside(values, least, most, p);
}

void Scores::spend(Index row) const {
  for (Index j = 0; j < readings * readings; ++j) {
    double& value = column(p, j)[row];
    value = std::isinf(value) ? value : 0;
  }
}

bool Scores::may_reach(double gain, const double* cost) const {
  return readings > 1 || cost != nullptr || gain <= 0 || any_reaches(s, p, gain * (1 - 1e-14));
}

double Scores::gains(const double* floor, const double* cost, double* out) const {
  if (readings == 1) {
    single_gains(s, p, out);
  } else {
    thread_local std::vector<double> copy;
    copy.assign(s, column(p, readings * readings));
    const Scores work(copy.data(), readings);
    group_gains(work.s, work.p, readings, floor, out);
  }
  if (cost != nullptr) divide_gains(cost, out);
  return column_max(out);
}

}  // namespace sonde
