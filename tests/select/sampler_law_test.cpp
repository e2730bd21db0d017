// Frequencies on a dictionary small enough to enumerate, against laws computed from determinants.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/sampler.hpp>
#include <sonde/subspace/polynomial.hpp>

namespace sonde {
namespace {

class SamplerLaw : public testing::Test {
 protected:
  static constexpr Index size = 5;
  static constexpr Index d = 2;
  static constexpr Index cells = size * size * size;
  using Rows = std::vector<Index>;
  using Chance = std::function<double(const Rows&)>;

  SamplerLaw() {
    Matrix coordinates(size, 1);
    Matrix weights(size, 1);
    std::ranges::copy(x_, coordinates.data());
    std::ranges::copy(nu_, weights.data());
    const auto space = std::make_shared<SobolevSpace>(Sobolev::h1, Box{{-1, 1}});
    problem_ = {distribute(MPI_COMM_SELF, coordinates), space, polynomials(*space, d - 1)};
    problem_.dictionary.attach(Block::weight, weights);
    kernel_ = kernel_matrix(*space, problem_.dictionary);
    basis_ = basis_matrix(*problem_.subspace, problem_.dictionary);
  }

  static double determinant(Matrix a) {
    double product = 1;
    if (a.empty()) return product;
    if (!cholesky(a)) return 0;
    for (Index i = 0; i < a.rows(); ++i) product *= a(i, i) * a(i, i);
    return product;
  }
  static bool repeats(Rows rows) {
    std::ranges::sort(rows);
    return std::ranges::adjacent_find(rows) != rows.end();
  }
  static Matrix restricted(const Matrix& a, const Rows& rows, const Rows& cols) {
    Matrix part(std::ssize(rows), std::ssize(cols));
    for (Index i = 0; i < part.rows(); ++i) {
      for (Index j = 0; j < part.cols(); ++j) part(i, j) = a(rows[i], cols[j]);
    }
    return part;
  }

  /// The Christoffel function of the lines is 1 + (x - mean)^2 / variance.
  [[nodiscard]] double christoffel(Index i) const {
    const double mean = dot(nu_, x_);
    double variance = 0;
    for (Index j = 0; j < size; ++j) variance += nu_[j] * (x_[j] - mean) * (x_[j] - mean);
    return nu_[i] * (1 + ((x_[i] - mean) * (x_[i] - mean) / variance));
  }
  [[nodiscard]] double volume(const Rows& rows) const {
    double value = repeats(rows) ? 0 : determinant(restricted(kernel_, rows, rows));
    for (const Index i : rows) value *= nu_[i];
    return value;
  }
  /// det G times the reference measures; below d points, the product of G's nonzero eigenvalues.
  [[nodiscard]] double informed_volume(const Rows& rows) const {
    Matrix factor = restricted(kernel_, rows, rows);
    if (repeats(rows) || !cholesky(factor)) return 0;
    Matrix whitened = restricted(basis_, rows, {0, 1});
    solve_lower(factor, whitened);
    double value =
        determinant(gram_matrix(whitened, std::ssize(rows) < d ? Op::transposed : Op::plain));
    for (Index n = 0; n < std::ssize(rows); ++n) {
      const Index i = rows[n];
      value *= christoffel(i);
      if (n < d) value *= kernel_(i, i) / (std::pow(basis_(i, 0), 2) + std::pow(basis_(i, 1), 2));
    }
    return value;
  }

  /// The law of drawing each point in proportion to `chance` of the points so far.
  static Chance sequential(const Chance& chance) {
    return [chance](const Rows& rows) {
      double value = 1;
      Rows prefix;
      for (const Index row : rows) {
        double total = 0;
        for (prefix.push_back(0); prefix.back() < size; ++prefix.back()) total += chance(prefix);
        prefix.back() = row;
        value *= total > 0 ? chance(prefix) / total : 0;
      }
      return value;
    };
  }

  /// How often each ordered triple is drawn. The ranks share the draws.
  [[nodiscard]] std::vector<double> frequencies(const SamplerOptions& options) const {
    const Comm world(MPI_COMM_WORLD);
    Sampler sampler(problem_, {.points = 3, .constraints = constraints_}, options);
    std::vector<double> counts(cells);
    for (Index seed = world.rank(); seed < 1500; seed += world.size()) {
      const Points points = sampler.draw(Random(seed)).points;
      ++counts[(((points.index(0) * size) + points.index(1)) * size) + points.index(2)];
    }
    world.reduce(counts, MPI_SUM);
    return counts;
  }

  /// Pearson's statistic, in standard deviations above its mean.
  static double misfit(const std::vector<double>& counts, const Chance& law) {
    std::vector<double> chances;
    chances.reserve(cells);
    for (Index c = 0; c < cells; ++c)
      chances.push_back(law({c / size / size, c / size % size, c % size}));
    const double scale =
        std::reduce(counts.begin(), counts.end()) / std::reduce(chances.begin(), chances.end());
    double statistic = 0;
    double freedom = -1;
    for (Index c = 0; c < cells; ++c) {
      if (chances[c] == 0 && counts[c] == 0) continue;
      statistic += std::pow(counts[c] - (scale * chances[c]), 2) / (scale * chances[c]);
      ++freedom;
    }
    return (statistic - freedom) / std::sqrt(2 * freedom);
  }

  static constexpr double tolerated = 3.5;
  std::vector<double> x_{-1, -0.6, 0, 0.3, 0.9};
  std::vector<double> nu_{0.1, 0.25, 0.3, 0.2, 0.15};
  Problem problem_;
  Constraints constraints_;
  Matrix kernel_;
  Matrix basis_;
  Chance volume_ = [this](const Rows& rows) { return volume(rows); };
  Chance informed_ = [this](const Rows& rows) { return informed_volume(rows); };
};

TEST_F(SamplerLaw, ChristoffelDrawsIndependently) {
  const auto counts = frequencies({Sampling::christoffel});
  const Chance law = [&](const Rows& r) {
    return christoffel(r[0]) * christoffel(r[1]) * christoffel(r[2]);
  };
  EXPECT_LT(misfit(counts, law), tolerated);
  EXPECT_GT(misfit(counts, [&](const Rows& r) { return nu_[r[0]] * nu_[r[1]] * nu_[r[2]]; }), 10);
}

TEST_F(SamplerLaw, ChristoffelUnderASpacingDrawsFromWhatIsLeft) {
  constraints_.spacing = 0.35;
  const Chance law = sequential([&](const Rows& rows) {
    const auto near = [&](Index i) { return std::abs(x_[i] - x_[rows.back()]) < 0.35; };
    return std::ranges::count_if(rows, near) > 1 ? 0 : christoffel(rows.back());
  });
  EXPECT_LT(misfit(frequencies({.sampling = Sampling::christoffel, .patience = 2}), law),
            tolerated);
}

TEST_F(SamplerLaw, VolumeRescaledDrawsAProjectionProcessThenChristoffel) {
  const Chance law = [&](const Rows& r) {
    return std::pow(x_[r[0]] - x_[r[1]], 2) * nu_[r[0]] * nu_[r[1]] * christoffel(r[2]);
  };
  EXPECT_LT(misfit(frequencies({Sampling::volume_rescaled}), law), tolerated);
}

TEST_F(SamplerLaw, PassesAndThinningGiveTheSequentialLaws) {
  for (const Index patience : {0, 8}) {
    const auto counts = frequencies({.sampling = Sampling::sivs, .patience = patience});
    EXPECT_LT(misfit(counts, sequential(informed_)), tolerated) << patience;
    EXPECT_GT(misfit(counts, informed_), 2 * tolerated) << patience;
    EXPECT_LT(misfit(frequencies({.sampling = Sampling::volume, .patience = patience}),
                     sequential(volume_)),
              tolerated)
        << patience;
  }
}

TEST_F(SamplerLaw, GibbsSweepsReachTheDeterminantalLaws) {
  const auto informed = frequencies({.sampling = Sampling::sivs, .gibbs_sweeps = 3});
  EXPECT_LT(misfit(informed, informed_), tolerated);
  const auto plain = frequencies({.sampling = Sampling::volume, .gibbs_sweeps = 2});
  EXPECT_LT(misfit(plain, volume_), tolerated);
  EXPECT_GT(misfit(plain, sequential(volume_)), 2 * tolerated);
}

TEST_F(SamplerLaw, NormalisersAreMeansOfQUnderTheReferenceMeasure) {
  Sampler sampler(problem_, {.points = 2}, {.patience = 0});
  const Index first = sampler.draw(Random(3)).points.index(0);
  double reference = 0;
  double singles = 0;
  double pairs = 0;
  for (Index i = 0; i < size; ++i) {
    reference +=
        christoffel(i) * kernel_(i, i) / (std::pow(basis_(i, 0), 2) + std::pow(basis_(i, 1), 2));
    singles += informed_volume({i});
    pairs += informed_volume({first, i}) / informed_volume({first});
  }
  EXPECT_NEAR(sampler.normalisers().at(0), singles / reference, 1e-10);
  EXPECT_NEAR(sampler.normalisers().at(1), pairs / reference, 1e-10);
}

}  // namespace
}  // namespace sonde
