#include <algorithm>
#include <cmath>
#include <sonde/subspace/polynomial.hpp>

namespace sonde {

namespace {

/// With psi_n = (1 - t^2) P'_(n-1), whose derivatives are orthogonal Legendre polynomials, the
/// Gram matrix of 1, t, psi_2, psi_3, ... couples n with n +- 2 only. Its Cholesky factor gives
///
///     b_n = own * psi_n - back * b_(n-2),    psi_n = grow * t * psi_(n-1) - damp * psi_(n-2),
///
/// which is stable at any degree and keeps its relative accuracy at the ends.
struct SobolevTerm {
  double grow;
  double damp;
  double own;
  double back;
};

/// Terms 0 and 1 hold the norms of 1 and t.
std::vector<SobolevTerm> sobolev_terms(Index count, bool with_values) {
  std::vector<SobolevTerm> terms{{0, 0, 1, 0}, {0, 0, std::sqrt(0.75), 0}};
  // psi_n = height(n) (P_(n-2) - P_n), and the mean of P_n^2 is 1 / (2n + 1).
  const auto height = [](double n) { return n < 2 ? -1 : n * (n - 1) / ((2 * n) - 1); };
  for (Index j = 2; j < count; ++j) {
    const auto n = static_cast<double>(j);
    const double h = height(n);
    double norm = h * h * ((2 * n) - 1);
    double overlap = 0;
    if (with_values) {
      overlap = -h * height(n - 2) / ((2 * n) - 3) * terms[j - 2].own;
      norm += (h * h * ((1 / ((2 * n) - 3)) + (1 / ((2 * n) + 1)))) - (overlap * overlap);
    }
    const double own = 1 / std::sqrt(norm);
    const double steps = std::max(n - 2, 1.0);
    terms.push_back({((2 * n) - 3) / steps, (n - 1) / steps, own, overlap * own});
  }
  return terms;
}

/// Functions `first` (0 or 2) and up.
SONDE_VECTORISED void fill_sobolev(const double* x, Interval axis,
                                   std::span<const SobolevTerm> terms, Index first, Index count,
                                   double* __restrict out) {
  const double slope = 2 / (axis.high - axis.low);
  std::array<double, tile_rows> t;
  std::array<double, tile_rows> psi;
  std::array<double, tile_rows> earlier;
  for (Index i = 0; i < tile_rows; ++i) {
    const double inside = std::clamp(x[i], axis.low, axis.high);
    const double left = (inside - axis.low) * slope;
    t[i] = left - 1;
    psi[i] = left * ((axis.high - inside) * slope);
    earlier[i] = 0;
  }
  for (Index n = first; n < first + count; ++n) {
    const SobolevTerm term = terms[n];
    double* b = column(out, n - first);
    if (n < 2) {
      for (Index i = 0; i < tile_rows; ++i) b[i] = n == 0 ? 1 : term.own * t[i];
      continue;
    }
    for (Index i = 0; i < tile_rows && n > 2; ++i) {
      const double next = (term.grow * t[i] * psi[i]) - (term.damp * earlier[i]);
      earlier[i] = psi[i];
      psi[i] = next;
    }
    const double* before = first == 0 ? column(out, n - 2) : t.data();
#pragma GCC ivdep
    for (Index i = 0; i < tile_rows; ++i) b[i] = (term.own * psi[i]) - (term.back * before[i]);
  }
}

class SobolevPolynomials final : public AxisBasis {
 public:
  SobolevPolynomials(Interval axis, bool zero_at_ends, Index count)
      : axis_(axis),
        first_(zero_at_ends ? 2 : 0),
        terms_(sobolev_terms(count + 2, !zero_at_ends)) {}

  void fill(const double* x, Index count, double* out) const override {
    fill_sobolev(x, axis_, terms_, first_, count, out);
  }
  [[nodiscard]] bool starts_with_one() const override { return first_ == 0; }

 private:
  Interval axis_;
  Index first_;
  std::vector<SobolevTerm> terms_;
};

/// b_j = He_j / sqrt(j! (1 + j))
SONDE_VECTORISED void fill_sobolev_hermite(const double* x, Index count, double* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) out[i] = 1;
  for (Index j = 1; j < count; ++j) {
    const auto n = static_cast<double>(j);
    const double grow = 1 / std::sqrt(n + 1);
    const double damp = (n - 1) / std::sqrt(n * (n + 1));
    const double* last = column(out, j - 1);
    const double* earlier = column(out, std::max<Index>(j - 2, 0));
#pragma GCC ivdep
    for (Index i = 0; i < tile_rows; ++i) {
      column(out, j)[i] = (grow * x[i] * last[i]) - (damp * earlier[i]);
    }
  }
}

class SobolevHermite final : public AxisBasis {
 public:
  void fill(const double* x, Index count, double* out) const override {
    fill_sobolev_hermite(x, count, out);
  }
};

std::shared_ptr<const Subspace> make_polynomials(Settings& job, Dictionary& dictionary,
                                                 const std::shared_ptr<const Space>& space) {
  const auto* sobolev = dynamic_cast<const SobolevSpace*>(space.get());
  if (sobolev == nullptr) {
    job.fail("subspace.kind", "polynomials need the space h1, h10 or h1-gauss; try \"eigen\"");
  }
  return polynomials(*sobolev, read_total_degree(job, dictionary.axes()));
}

const Registered<SubspaceMaker> polynomial_entry("polynomial", make_polynomials);

}  // namespace

std::shared_ptr<const Subspace> polynomials(const SobolevSpace& space,
                                            const std::vector<MultiIndex>& indices) {
  Index count = 0;
  for (const MultiIndex& index : indices)
    count = std::max<Index>(count, std::ranges::max(index) + 1);
  std::vector<std::shared_ptr<const AxisBasis>> axes;
  for (const Interval axis : space.box()) {
    if (space.kind() == Sobolev::h1_gauss) {
      axes.push_back(std::make_shared<SobolevHermite>());
    } else {
      axes.push_back(
          std::make_shared<SobolevPolynomials>(axis, space.kind() == Sobolev::h10, count));
    }
  }
  return tensor_subspace(std::move(axes), indices);
}

std::shared_ptr<const Subspace> polynomials(const SobolevSpace& space, Index degree) {
  return polynomials(space, total_degree(std::ssize(space.box()), degree));
}

}  // namespace sonde
