#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <sonde/dictionary/generate.hpp>
#include <sonde/estimate/evaluate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/correlated_noise.hpp>
#include <sonde/space/noise.hpp>
#include <sonde/space/radial.hpp>
#include <sonde/subspace/fourier.hpp>
#include <sonde/subspace/polynomial.hpp>

namespace sonde {
namespace {

constexpr std::array subspace_estimators{Estimator::pbdw, Estimator::projection};
constexpr std::array every_estimator{Estimator::pbdw, Estimator::projection,
                                     Estimator::interpolation};

Matrix normal_entries(Index rows, Index cols, Random random) {
  Matrix matrix(rows, cols);
  for (Index i = 0; i < rows * cols; ++i) matrix.values()[i] = random.normal(i);
  return matrix;
}

/// The span of the basis and of the kernel at some places, in which every norm is a closed form.
/// A function is a vector of coefficients: first the basis's, then the kernel's. The design is the
/// first `count` places.
struct KernelSpan {
  KernelSpan(std::shared_ptr<const Space> signal, std::shared_ptr<const Subspace> modes,
             const Matrix& coordinates, Index design_size)
      : space(std::move(signal)),
        subspace(std::move(modes)),
        places(points_at(coordinates)),
        count(design_size),
        d(subspace->dimension()),
        gram(d + places.rows(), d + places.rows()) {
    std::vector<Index> first(count);
    std::iota(first.begin(), first.end(), 0);
    design = places.subset(first);
    const Matrix kernel = kernel_matrix(*space, places);
    const Matrix basis = basis_matrix(*subspace, places);
    for (Index j = 0; j < d; ++j) gram(j, j) = 1;
    for (Index i = 0; i < places.rows(); ++i) {
      for (Index j = 0; j < d; ++j) gram(d + i, j) = gram(j, d + i) = basis(i, j);
      for (Index j = 0; j < places.rows(); ++j) gram(d + i, d + j) = kernel(i, j);
    }
  }

  [[nodiscard]] Matrix values(const Matrix& functions, Index rows) const {
    return product(gram.block(d, 0, rows, gram.cols()), functions);
  }
  [[nodiscard]] double norm(std::span<const double> u) const {
    return std::sqrt(std::max(dot(u, product(gram, u)), 0.0));
  }
  [[nodiscard]] double distance(std::span<const double> u) const {
    std::vector<double> rest(u.begin(), u.end());
    add_scaled(std::span(rest).first(d), -1, std::span<const double>(product(gram, u)).first(d));
    return norm(rest);
  }
  [[nodiscard]] double error(const Matrix& functions, const Fit& fit, Index field) const {
    std::vector<double> rest(functions.col(field).begin(), functions.col(field).end());
    add_scaled(std::span(rest).first(d), -1, fit.coefficients.col(field));
    add_scaled(std::span(rest).subspan(d, count), -1, fit.weights.col(field));
    return norm(rest);
  }
  [[nodiscard]] Fit fit(const Matrix& readings, Estimator estimator,
                        const Space* noisy = nullptr) const {
    return fit_fields(noisy != nullptr ? *noisy : *space, *subspace, design, readings, estimator,
                      MPI_COMM_WORLD);
  }
  [[nodiscard]] FieldModel model() const { return {{}, space, subspace, space->columns(design)}; }

  std::shared_ptr<const Space> space;
  std::shared_ptr<const Subspace> subspace;
  Points places;
  Points design;
  Index count;
  Index d;
  Matrix gram;
};

/// The three Sobolev spaces in turn, on one or two axes, with polynomials or waves.
KernelSpan seeded_span(int seed) {
  const auto kind = static_cast<Sobolev>(seed % 3);
  const Index axes = 1 + (seed / 3 % 2);
  const auto space = std::make_shared<SobolevSpace>(kind, Box(axes, {-2, 2}));
  Matrix coordinates(60, axes);
  for (Index i = 0; i < 60 * axes; ++i) {
    coordinates.values()[i] = (4 * Random(seed).uniform(i)) - 2;
  }
  const auto indices = total_degree(axes, axes == 1 ? 4 : 2);
  const bool waves = seed >= 6 && kind != Sobolev::h1_gauss;
  return {space, waves ? fourier_modes(*space, indices) : polynomials(*space, indices), coordinates,
          14 + (2 * seed)};
}
constexpr int span_seeds = 12;

KernelSpan constants_in_h1(const std::vector<double>& places) {
  const auto space = std::make_shared<SobolevSpace>(Sobolev::h1, Box{{-1, 1}});
  Matrix coordinates(std::ssize(places), 1);
  std::ranges::copy(places, coordinates.data());
  return {space, polynomials(*space, 0), coordinates, coordinates.rows()};
}

/// P_x v - `share` v, for the unit v of the subspace that the design sees least.
Matrix worst_function(const KernelSpan& span, const std::function<double(double)>& share) {
  const Factorisation factors = factorise(*span.space, *span.subspace, span.design);
  const Spectrum spectrum = eigen_decomposition(gram_matrix(factors.whitened));
  std::vector<double> weights = product(factors.whitened, spectrum.vectors.col(0));
  solve_lower(factors.cholesky, weights, Op::transposed);
  Matrix u(span.gram.rows(), 1);
  add_scaled(u.col(0).first(span.d), -share(spectrum.values[0]), spectrum.vectors.col(0));
  std::ranges::copy(weights, &u(span.d, 0));
  return u;
}

TEST(Fit, ReproducesTheSubspaceToRounding) {
  for (int seed = 0; seed < span_seeds; ++seed) {
    const KernelSpan span = seeded_span(seed);
    Matrix u = normal_entries(span.d, 3, Random(seed).stream(1));
    u.resize(span.gram.rows(), 3);
    const Matrix truth = span.values(u, span.places.rows());
    for (const Estimator estimator : subspace_estimators) {
      const Fit fit = span.fit(span.values(u, span.count), estimator);
      const Matrix fields = evaluate(fitted_fields(span.model(), fit), span.places, {0, 3});
      for (Index i = 0; i < std::ssize(truth.values()); ++i) {
        EXPECT_NEAR(fields.values()[i], truth.values()[i], 1e-11) << "seed " << seed;
      }
      EXPECT_LT(std::ranges::max(fit.misfit), 1e-11);
    }
  }
}

TEST(Fit, NeverExceedsMuTimesTheDistance) {
  for (int seed = 0; seed < span_seeds; ++seed) {
    const KernelSpan span = seeded_span(seed);
    const Matrix u = normal_entries(span.gram.rows(), 10, Random(seed).stream(2));
    const Fit pbdw = span.fit(span.values(u, span.count), Estimator::pbdw);
    const Fit projection = span.fit(span.values(u, span.count), Estimator::projection);
    for (Index j = 0; j < u.cols(); ++j) {
      EXPECT_LE(span.error(u, projection, j), pbdw.patterns[0].mu * span.distance(u.col(j)));
      EXPECT_LE(span.error(u, pbdw, j), span.error(u, projection, j));
      EXPECT_LE(pbdw.misfit[j], span.distance(u.col(j)));
      EXPECT_NEAR(std::hypot(span.error(u, pbdw, j), pbdw.misfit[j]), span.error(u, projection, j),
                  1e-6);
    }
  }
}

TEST(Fit, ProjectionAttainsMuOnTheWorstFunction) {
  for (int seed = 0; seed < span_seeds; ++seed) {
    const KernelSpan span = seeded_span(seed);
    const Matrix u = worst_function(span, [](double lambda) { return lambda; });
    const Fit fit = span.fit(span.values(u, span.count), Estimator::projection);
    EXPECT_NEAR(span.error(u, fit, 0) / span.distance(u.col(0)) / fit.patterns[0].mu, 1, 1e-6);
  }
}

// Trunschke and Nouy's equation (2) bounds the error by mu times the distance from V_d + V_x.
// This u lies in that sum, so the bound would be 0.
TEST(Fit, PbdwLosesAllOfAFunctionInTheSubspacePlusTheKernelsSpan) {
  for (int seed = 0; seed < span_seeds; ++seed) {
    const KernelSpan span = seeded_span(seed);
    const Matrix u = worst_function(span, [](double) { return 1; });
    const Fit fit = span.fit(span.values(u, span.count), Estimator::pbdw);
    EXPECT_GT(span.norm(u.col(0)), 0.05);
    EXPECT_NEAR(span.error(u, fit, 0) / span.norm(u.col(0)), 1, 1e-6);
    EXPECT_NEAR(span.error(u, fit, 0) / span.distance(u.col(0)) / fit.patterns[0].mu, 1, 1e-6);
  }
}

// Their Theorem 3 has the factor sqrt(1 + mu^2 tau^2).
TEST(Fit, ProjectionExceedsTheFactorMadeFromTau) {
  const KernelSpan span = constants_in_h1({0, -std::sqrt(0.75), std::sqrt(0.75)});
  const Matrix u = worst_function(span, [](double lambda) { return lambda; });
  const Fit fit = span.fit(span.values(u, span.count), Estimator::projection);
  const Certificate certificate = certify(fit.factors);
  EXPECT_NEAR(std::hypot(1, certificate.mu * certificate.tau), 1.0055, 1e-4);
  EXPECT_NEAR(span.error(u, fit, 0) / span.distance(u.col(0)), 1.02659951922, 1e-8);
}

// Their Proposition 30 adds c_n K_R to K. Here u = 0, and the noise is 10 everywhere, which has
// norm 1 for the weight gamma = 100.
TEST(Fit, BoundedNoiseNeedsTheSquareOfItsConstant) {
  const KernelSpan span = constants_in_h1(equispaced({-1, 1}, 100).nodes);
  const Matrix zero(span.gram.rows(), 1);
  const Matrix readings(100, 1, 10);
  const double gamma = 100;
  const double constant = std::sqrt(100);
  const Fit printed =
      span.fit(readings, Estimator::projection, with_noise(span.space, constant * gamma).get());
  EXPECT_NEAR(span.error(zero, printed, 0), 10, 1e-9);
  EXPECT_NEAR(printed.patterns[0].mu, 3.3, 0.05);
  const Fit corrected = span.fit(readings, Estimator::projection,
                                 with_noise(span.space, constant * constant * gamma).get());
  EXPECT_LE(span.error(zero, corrected, 0), corrected.patterns[0].mu);
  EXPECT_GT(span.error(zero, corrected, 0), 0.99 * corrected.patterns[0].mu);
}

/// White noise for even seeds, and correlated noise for odd ones.
std::shared_ptr<const Space> seeded_noise(const KernelSpan& span, int seed) {
  if (seed % 2 == 0) return with_noise(span.space, 0.01);
  const Embedding embedding(span.places.axes(), false);
  return with_correlated_noise(span.space, radial_space(Radial::matern12, 0.5, embedding), 0.01);
}

TEST(Fit, KeepsToItsBoundsUnderNoise) {
  for (int seed = 0; seed < span_seeds; ++seed) {
    const KernelSpan span = seeded_span(seed);
    const auto noisy = seeded_noise(span, seed);
    Matrix root = kernel_matrix(*noisy, span.design);
    add_scaled(root.values(), -1, kernel_matrix(*span.space, span.design).values());
    EXPECT_NEAR(root(0, 0), 0.01, 1e-12);
    EXPECT_TRUE(cholesky(root));

    Matrix u = normal_entries(span.gram.rows(), 8, Random(seed).stream(3));
    for (Index j = 0; j < u.cols(); ++j) scale(u.col(j).subspan(span.d), std::pow(0.3, j));
    const Matrix draws = normal_entries(span.count, u.cols(), Random(seed).stream(4));
    Matrix readings = span.values(u, span.count);
    add_product(readings, 1, root, draws);
    for (const Estimator estimator : subspace_estimators) {
      const Fit fit = span.fit(readings, estimator, noisy.get());
      for (Index j = 0; j < u.cols(); ++j) {
        const double unknown =
            std::hypot(span.distance(u.col(j)), std::sqrt(dot(draws.col(j), draws.col(j))));
        EXPECT_LE(span.error(u, fit, j), fit.patterns[0].mu * unknown) << "seed " << seed;
        EXPECT_LE(fit.misfit[j], unknown);
      }
    }
  }
}

/// The norm of the functional that gives the error at each place, from the fits of unit readings.
std::vector<double> dense_error_map(const KernelSpan& span, const Space& space,
                                    std::span<const double> gaps, Estimator estimator) {
  Matrix units = Matrix::identity(span.count);
  for (Index j = 0; j < span.count; ++j) add_scaled(units.col(j), 1, gaps);
  const Fit fit = span.fit(units, estimator, &space);
  const Matrix cardinal =
      evaluate(fitted_fields(span.model(), fit), span.places, {0, span.count}).transposed();
  const Matrix kernel = kernel_matrix(space, span.design);
  std::vector<double> map;
  for (Index i = 0; i < span.places.rows(); ++i) {
    const auto weights = cardinal.col(i);
    map.push_back(span.gram(span.d + i, span.d + i) + dot(weights, product(kernel, weights)) -
                  (2 * dot(weights, span.gram.col(span.d + i).subspan(span.d, span.count))));
  }
  return map;
}

TEST(Fit, ErrorMapIsTheNormOfTheErrorAtEachPlace) {
  for (int seed = 0; seed < span_seeds; ++seed) {
    const KernelSpan span = seeded_span(seed);
    const auto space = seed % 4 < 2 ? span.space : seeded_noise(span, seed);
    Matrix readings(span.count, 4);
    readings(0, 1) = readings(3, 2) = readings(7, 2) = readings(13, 2) = NAN;
    for (const Estimator estimator : every_estimator) {
      const Fit fit = span.fit(readings, estimator, space.get());
      const Matrix maps = evaluate(field_error_maps(span.model(), fit), span.places, {0, 4});
      for (Index j = 0; j < 4; ++j) {
        const auto squares = dense_error_map(span, *space, readings.col(j), estimator);
        for (Index i = 0; i < maps.rows(); ++i) {
          EXPECT_NEAR(maps(i, j) * maps(i, j), squares[i], 1e-8 * (1 + squares[i]))
              << "seed " << seed << ", field " << j << ", place " << i;
        }
      }
    }
  }
}

TEST(Fit, AGapActsAsIfItsPointWereAbsent) {
  const KernelSpan span = seeded_span(3);
  Matrix readings = normal_entries(span.count, 5, Random(5));
  const Index last = span.count - 1;
  readings(last, 1) = readings(last, 4) = readings(2, 3) = NAN;
  const Fit fit = span.fit(readings, Estimator::pbdw);
  EXPECT_EQ(fit.pattern_of, (std::vector<Index>{0, 1, 0, 2, 1}));

  const KernelSpan fewer(span.space, span.subspace, span.places.matrix(Block::coordinates), last);
  const Fit expected = fewer.fit(readings.block(0, 4, last, 1), Estimator::pbdw);
  EXPECT_NEAR(fit.patterns[1].mu, expected.patterns[0].mu, 1e-9);
  EXPECT_NEAR(fit.misfit[4], expected.misfit[0], 1e-9);
  const Matrix field = evaluate(fitted_fields(span.model(), fit), span.places, {4, 5});
  const Matrix same = evaluate(fitted_fields(fewer.model(), expected), span.places, {0, 1});
  for (Index i = 0; i < field.rows(); ++i) EXPECT_NEAR(field(i, 0), same(i, 0), 1e-9);
  for (Index i = 0; i < last; ++i) EXPECT_NEAR(field(i, 0), readings(i, 4), 1e-9);
}

TEST(Fit, AReadingThatTellsNothingIsNoGap) {
  const auto space = std::make_shared<SobolevSpace>(Sobolev::h10, Box{{-1, 1}});
  Matrix coordinates(2, 1);
  coordinates(1, 0) = 1;
  const KernelSpan span(space, polynomials(*space, 0), coordinates, 2);
  Matrix readings(2, 1, 3);
  readings(1, 0) = NAN;
  const Fit fit = span.fit(readings, Estimator::pbdw);
  EXPECT_TRUE(fit.patterns[0].missing.empty());
  EXPECT_NEAR(evaluate(fitted_fields(span.model(), fit), span.places, {0, 1})(0, 0), 3, 1e-12);
}

TEST(Fit, TooFewReadingsAreInterpolated) {
  const KernelSpan span = seeded_span(0);
  Matrix readings(span.count, 2, NAN);
  readings(4, 0) = 3;
  const Fit fit = span.fit(readings, Estimator::pbdw);
  const Matrix fields = evaluate(fitted_fields(span.model(), fit), span.places, {0, 2});
  const Matrix maps = evaluate(error_maps(span.model(), fit), span.places, {0, 2});
  for (const GapPattern& pattern : fit.patterns) {
    EXPECT_TRUE(std::isinf(pattern.mu));
    EXPECT_EQ(pattern.estimator, Estimator::interpolation);
  }
  const Index read = span.d + 4;
  for (Index i = 0; i < fields.rows(); ++i) {
    EXPECT_NEAR(fields(i, 0), 3 * span.gram(span.d + i, read) / span.gram(read, read), 1e-10);
    EXPECT_EQ(fields(i, 1), 0);
    EXPECT_NEAR(maps(i, 1), std::sqrt(span.gram(span.d + i, span.d + i)), 1e-9);
  }
}

TEST(Fit, RefusesTheWrongNumberOfReadings) {
  const KernelSpan span = seeded_span(0);
  EXPECT_THROW(static_cast<void>(span.fit(Matrix(span.count + 1, 1), Estimator::pbdw)), InputError);
}

}  // namespace
}  // namespace sonde
