#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <sonde/parallel/limits.hpp>
#include <sonde/space/sobolev.hpp>

namespace sonde {

namespace {

using Column = std::array<double, tile_rows>;

/// Past this, exp(x^2 / 2) overflows.
constexpr double widest_gauss_cutoff = 37;
constexpr double default_gauss_cutoff = 16;

/// On [0, 2], where its Taylor series is much faster than exp, and exact to rounding.
[[gnu::always_inline]] inline double short_cosh(double t) {
  constexpr auto series = [] {
    std::array<double, 12> terms{1};
    for (int j = 1; j < std::ssize(terms); ++j) terms[j] = terms[j - 1] / (2 * j * ((2 * j) - 1));
    return terms;
  }();
  const double square = t * t;
  double sum = series.back();
#pragma GCC unroll 12
  for (int j = std::ssize(series) - 2; j >= 0; --j) sum = (sum * square) + series[j];
  return sum;
}

/// k = 2 cosh(1 + lo) cosh(1 - hi) / sinh 2
SONDE_VECTORISED void h1_factors(const double* x, Interval axis, double* __restrict f,
                                 double* __restrict g) {
  const double slope = 2 / (axis.high - axis.low);
  const double norm = 2 / std::sinh(2.0);
  for (Index i = 0; i < tile_rows; ++i) {
    const double t = std::clamp((x[i] - axis.low) * slope, 0., 2.);
    f[i] = norm * short_cosh(t);
    g[i] = short_cosh(2 - t);
  }
}

/// k = (1 + lo)(1 - hi)
SONDE_VECTORISED void h10_factors(const double* x, Interval axis, double* __restrict f,
                                  double* __restrict g) {
  const double slope = 2 / (axis.high - axis.low);
  for (Index i = 0; i < tile_rows; ++i) {
    f[i] = std::max((x[i] - axis.low) * slope, 0.0);
    g[i] = std::max((axis.high - x[i]) * slope, 0.0);
  }
}

/// (1 + 2u) erfcx(u) as a Chebyshev series in a variable that maps u in [0, 27] to [-1, 1].
/// Libraries offer erfcx one value at a time only.
struct ErfcxSeries {
  static constexpr int terms = 26;
  static constexpr double knee = 3.75;
  static constexpr double stretch = 2 * (27 + knee) / 27;
  std::array<double, terms> coefficients{};

  ErfcxSeries() {
    std::array<long double, terms> sums{};
    for (int node = 0; node < terms; ++node) {
      const long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / terms;
      const long double ratio = (std::cos(angle) + 1) / stretch;
      const long double u = knee * ratio / (1 - ratio);
      const long double value = (1 + (2 * u)) * std::erfc(u) * std::exp(u * u);
      for (int j = 0; j < terms; ++j) sums[j] += value * std::cos(j * angle);
    }
    for (int j = 0; j < terms; ++j) {
      coefficients[j] = static_cast<double>(sums[j] * (j == 0 ? 1 : 2) / terms);
    }
  }
};

/// k = (pi / 2) erfcx(-lo / sqrt 2) erfcx(hi / sqrt 2). The form with erf cancels in the tails.
SONDE_VECTORISED void gauss_factors(const double* x, const ErfcxSeries& series,
                                    double* __restrict f, double* __restrict g) {
  const double norm = std::numbers::pi / 2;
  for (Index i = 0; i < tile_rows; ++i) f[i] = x[i] * x[i] / 2;
  exponentiate(f, 1);
  for (Index i = 0; i < tile_rows; ++i) {
    const double u = std::abs(x[i]) * (std::numbers::sqrt2 / 2);
    const double t = (ErfcxSeries::stretch * u / (u + ErfcxSeries::knee)) - 1;
    double next = 0;
    double after_next = 0;
#pragma GCC unroll 32
    for (int j = ErfcxSeries::terms - 1; j > 0; --j) {
      after_next = std::exchange(next, (2 * t * next) + (series.coefficients[j] - after_next));
    }
    const double falling = ((t * next) + (series.coefficients[0] - after_next)) / (1 + (2 * u));
    const double lost_in_square = std::fma(x[i], x[i], -(x[i] * x[i]));
    const double rising = (f[i] * (2 + lost_in_square)) - falling;
    f[i] = norm * (x[i] < 0 ? falling : rising);
    g[i] = x[i] < 0 ? rising : falling;
  }
}

SONDE_VECTORISED bool take_if_changed(const double* values, double* __restrict kept) {
  Index changes = 0;
  for (Index i = 0; i < tile_rows; ++i) {
    changes += static_cast<Index>(std::exchange(kept[i], values[i]) != values[i]);
  }
  return changes > 0;
}

/// f rises and g falls, so f(lo) g(hi) takes the lesser f and the lesser g. A strip of rows on up
/// to three axes stays in registers while the centres go by.
template <Index axes, bool first>
[[gnu::always_inline]] inline void markov_axes(const double* __restrict rows,
                                               const double* __restrict centres, Index stride,
                                               Index count, double* __restrict out) {
  constexpr Index strip = 32;
  static_assert(tile_rows % strip == 0);
  for (Index start = 0; start < tile_rows; start += strip) {
    std::array<std::array<double, strip>, 2 * axes> own;
    for (Index a = 0; a < 2 * axes; ++a) {
      for (Index i = 0; i < strip; ++i) own[a][i] = column(rows, a)[start + i];
    }
    for (Index j = 0; j < count; ++j) {
      std::array<double, 2 * axes> centre;
      for (Index a = 0; a < 2 * axes; ++a) centre[a] = centres[(j * stride) + a];
      for (Index i = 0; i < strip; ++i) {
        double product = first ? 1 : column(out, j)[start + i];
#pragma GCC unroll 6
        for (Index a = 0; a < 2 * axes; ++a)
          product *= own[a][i] < centre[a] ? own[a][i] : centre[a];
        column(out, j)[start + i] = product;
      }
    }
  }
}

SONDE_VECTORISED void markov_products(const double* __restrict rows,
                                      const double* __restrict centres, Index axes, Index count,
                                      double* __restrict out) {
  const Index leading = ((axes - 1) % 3) + 1;
  if (leading == 1) markov_axes<1, true>(rows, centres, 2 * axes, count, out);
  if (leading == 2) markov_axes<2, true>(rows, centres, 2 * axes, count, out);
  if (leading == 3) markov_axes<3, true>(rows, centres, 2 * axes, count, out);
  for (Index a = 2 * leading; a < 2 * axes; a += 6) {
    markov_axes<3, false>(column(rows, a), centres + a, 2 * axes, count, out);
  }
}

SONDE_VECTORISED void markov_diagonal(const double* rows, Index axes, double* __restrict out) {
  for (Index i = 0; i < tile_rows; ++i) out[i] = 1;
  for (Index a = 0; a < 2 * axes; a += 2) {
    for (Index i = 0; i < tile_rows; ++i) out[i] *= column(rows, a)[i] * column(rows, a + 1)[i];
  }
}

class SobolevColumns final : public KernelColumns {
 public:
  SobolevColumns(const SobolevSpace& space, const Points& centres)
      : space_(&space), centres_(2 * std::ssize(space.box()), centres.rows()) {
    for (Index t = 0; t < centres.tiles(); ++t) {
      const Tile tile = centres.tile(t);
      const double* factors = space.factors(tile);
      for (Index i = 0; i < tile.rows(); ++i) {
        for (Index a = 0; a < centres_.rows(); ++a) {
          centres_(a, tile.first_row() + i) = column(factors, a)[i];
        }
      }
    }
  }

  void fill(const Tile& tile, Index /*reading*/, Range columns, double* out) const override {
    markov_products(space_->factors(tile), centres_.data() + (columns.begin * centres_.rows()),
                    centres_.rows() / 2, columns.size(), out);
  }

 private:
  const SobolevSpace* space_;
  Matrix centres_;
};

Interval read_interval(const Settings& job, const Value& pair) {
  const auto* ends = pair.as<Value::List>();
  const bool two = ends != nullptr && ends->size() == 2;
  const double low = two ? ends->front().number().value_or(NAN) : NAN;
  const double high = two ? ends->back().number().value_or(NAN) : NAN;
  if (!std::isnormal(high - low) || high < low) {
    job.fail("space.domain", "expected [low, high] with low < high, found {}", pair.describe());
  }
  return {low, high};
}

template <Sobolev kind>
std::shared_ptr<const Space> make_sobolev(Settings& job, Dictionary& dictionary) {
  if (dictionary.axes() == 0) job.fail("space.kind", "this space needs coordinates");
  Box box = read_domain(job, dictionary.axes());
  if (!job.has("dictionary.generate")) {
    dictionary.comm().agree([&] { require_inside(box, dictionary, dictionary.geometry().origin); });
  }
  return std::make_shared<SobolevSpace>(kind, std::move(box));
}

const JobKeys sobolev_keys{"space.domain"};
const Registered<SpaceMaker> h1_entry("h1", make_sobolev<Sobolev::h1>);
const Registered<SpaceMaker> h10_entry("h10", make_sobolev<Sobolev::h10>);
const Registered<SpaceMaker> h1_gauss_entry("h1-gauss", make_sobolev<Sobolev::h1_gauss>);

}  // namespace

SobolevSpace::SobolevSpace(Sobolev kind, Box box)
    : kind_(kind),
      box_(std::move(box)),
      factors_(2 * std::ssize(box_)),
      factored_(std::ssize(box_)) {
  std::fill_n(factored_.data(), factored_.width() * tile_rows, NAN);
  for (const auto [low, high] : box_) {
    if (kind == Sobolev::h1_gauss && std::max(-low, high) > widest_gauss_cutoff) {
      throw InputError("space.domain: h1-gauss overflows beyond +-{}, and [{}, {}] was asked for",
                       widest_gauss_cutoff, low, high);
    }
  }
}

const double* SobolevSpace::factors(const Tile& tile) const {
  const double* coordinates = tile[Block::coordinates];
  for (Index a = 0; a < std::ssize(box_); ++a) {
    const double* x = column(coordinates, a);
    // A pass asks for a tile's kernel and then for its diagonal.
    if (!take_if_changed(x, factored_[a])) continue;
    double* f = factors_[2 * a];
    double* g = factors_[(2 * a) + 1];
    if (kind_ == Sobolev::h1) {
      h1_factors(x, box_[a], f, g);
    } else if (kind_ == Sobolev::h10) {
      h10_factors(x, box_[a], f, g);
    } else {
      static const ErfcxSeries series;
      gauss_factors(x, series, f, g);
    }
  }
  return factors_.data();
}

void SobolevSpace::diagonal(const Tile& tile, double* out) const {
  markov_diagonal(factors(tile), std::ssize(box_), out);
}

std::unique_ptr<KernelColumns> SobolevSpace::columns(const Points& centres) const {
  return std::make_unique<SobolevColumns>(*this, centres);
}

double SobolevSpace::rounding() const { return 8 * DBL_EPSILON * static_cast<double>(box_.size()); }

Box read_domain(Settings& job, Index axes) {
  const bool gauss = job.has("space.kind") && job.text("space.kind") == "h1-gauss";
  const double reach = gauss ? default_gauss_cutoff : 1;
  const Value& domain = job.value("space.domain", Value::List(1, Value::List{-reach, reach}));
  const auto* pairs = domain.as<Value::List>();
  if (pairs == nullptr || pairs->empty() || pairs->front().number()) {
    return Box(axes, read_interval(job, domain));
  }
  if (pairs->size() == 1) return Box(axes, read_interval(job, pairs->front()));
  if (std::ssize(*pairs) != axes) {
    job.fail("space.domain", "expected one pair, or one for each of {} axes, found {}", axes,
             pairs->size());
  }
  Box box;
  for (const Value& pair : *pairs) box.push_back(read_interval(job, pair));
  return box;
}

void require_inside(const Box& box, const Candidates& points, const std::string& origin) {
  for (Index t = 0; t < points.tiles(); ++t) {
    const Tile tile = points.tile(t);
    const double* coordinates = tile[Block::coordinates];
    for (Index i = 0; i < tile.rows(); ++i) {
      for (Index a = 0; a < std::ssize(box); ++a) {
        const double x = column(coordinates, a)[i];
        if (x >= box[a].low && x <= box[a].high) continue;
        throw InputError(
            "{}: row {} (counted from 0) has {} on axis {}, outside space.domain [{}, {}]", origin,
            tile.index(i) < 0 ? tile.first_row() + i : tile.index(i), x, a + 1, box[a].low,
            box[a].high);
      }
    }
  }
}

}  // namespace sonde
