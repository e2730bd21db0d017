#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sonde/certificate/certificate.hpp>
#include <sonde/dictionary/generate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/christoffel.hpp>
#include <sonde/select/sampled_dictionary.hpp>
#include <sonde/subspace/polynomial.hpp>

namespace sonde {
namespace {

constexpr std::array every_sampling{Sampling::christoffel, Sampling::volume,
                                    Sampling::volume_rescaled, Sampling::sivs};

Problem sampling_problem(Comm comm, Index axes, Index nodes, Index degree) {
  const auto space = std::make_shared<SobolevSpace>(Sobolev::h1, Box(axes, {-1, 1}));
  return {grid_dictionary(comm, std::vector(axes, gauss_legendre({-1, 1}, nodes))), space,
          polynomials(*space, degree)};
}

std::vector<Index> drawn_indices(const Problem& problem, const Request& request,
                                 const SamplerOptions& options) {
  const Points points = Sampler(problem, request, options).draw(Random(7)).points;
  std::vector<Index> indices(points.rows());
  for (Index i = 0; i < points.rows(); ++i) indices[i] = points.index(i);
  return indices;
}

/// Stops at one checkpoint, and resumes from it.
class StoppingSamplerMonitor : public Monitor {
 public:
  explicit StoppingSamplerMonitor(Index calls) : left_(calls) {}
  SavedState resume(const std::string& /*stage*/) override { return saved_; }
  void checkpoint(const std::string& /*stage*/, const std::function<SavedState()>& state) override {
    if (--left_ != 0) return;
    saved_ = state();
    throw Stopped("stopped");
  }

 private:
  Index left_;
  SavedState saved_;
};

TEST(Density, EachColumnIsALawAndBadValuesAreNeverDrawn) {
  const Dictionary dictionary = grid_dictionary(MPI_COMM_WORLD, {equispaced({0, 299}, 300)});
  const Density density(dictionary, computed_block(3, [&](Index t, double* out) {
                          for (Index i = 0; i < tile_rows; ++i) {
                            const Index index = dictionary.tile(t).index(i);
                            const std::array<double, 4> bad{-1, NAN, INFINITY, 0};
                            column(out, 0)[i] = index == 5 || index == 299
                                                    ? 1e200 * static_cast<double>(index)
                                                    : bad[i % 4];
                            column(out, 1)[i] = 1;
                            column(out, 2)[i] = 0;
                          }
                        }));
  EXPECT_NEAR(density.mass(0) / 304e200, 1, 1e-14);
  const Random random(1);
  const Points rare = density.draw(random, {10, 210}, 0);
  const Points even = density.draw(random, {10, 210}, 1);
  for (Index i = 0; i < 200; ++i) {
    EXPECT_EQ(rare.index(i), random.uniform(10 + i) < 5.0 / 304 ? 5 : 299);
    EXPECT_EQ(even.index(i), static_cast<Index>(300 * random.uniform(10 + i)));
  }
  EXPECT_THROW(static_cast<void>(density.draw(random, {0, 1}, 2)), InputError);
}

TEST(ChristoffelFunction, IsTheSumOfSquaredLegendrePolynomials) {
  const Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 200, 79);
  const Dictionary& dictionary = problem.dictionary;
  const auto values = christoffel_function(dictionary, problem.subspace,
                                           orthonormalising_map(dictionary, *problem.subspace));
  for (Index row = 0; row < dictionary.rows(); ++row) {
    double expected = 0;
    for (unsigned j = 0; j < 80; ++j) {
      expected +=
          ((2 * j) + 1) * std::pow(std::legendre(j, dictionary.value(Block::coordinates, row)), 2);
    }
    EXPECT_NEAR(values->tile(row / tile_rows)[row % tile_rows] / expected, 1, 1e-9);
  }
}

TEST(ChristoffelFunction, DropsWhatTheCandidatesCannotTellApart) {
  const Problem problem = sampling_problem(MPI_COMM_WORLD, 2, 2, 3);
  EXPECT_EQ(orthonormalising_map(problem.dictionary, *problem.subspace).cols(), 4);
}

TEST(ChristoffelDictionary, FollowsItsDensityAndItsWeightsRestoreTheMeasure) {
  const Comm world(MPI_COMM_WORLD);
  const Dictionary drawn =
      christoffel_dictionary(world, sampling_problem(MPI_COMM_SELF, 2, 40, 1), 40'000, Random(5));
  std::array<double, 3> sums{};
  for (Index row = 0; row < drawn.rows(); ++row) {
    const double square = std::pow(drawn.value(Block::coordinates, row, 1), 2);
    sums[0] += square;
    sums[1] += square * drawn.value(Block::weight, row);
    sums[2] += drawn.value(Block::weight, row);
  }
  world.reduce(sums, MPI_SUM);
  // The density is (1 + 3 x^2 + 3 y^2) / 3, and the standard error of each mean is 0.0016.
  EXPECT_NEAR(sums[0] / 40'000, 19.0 / 45, 0.006);
  EXPECT_NEAR(sums[1] / sums[2], 1.0 / 3, 0.006);
  Matrix x = drawn.matrix(Block::coordinates);
  std::ranges::sort(x.values());
  EXPECT_EQ(std::ranges::adjacent_find(x.values()), x.values().end());
}

TEST(Sampler, DrawsTheSameOnAnyRankCountAndInLowMemory) {
  const Problem alone = sampling_problem(MPI_COMM_SELF, 2, 30, 2);
  const Problem shared = sampling_problem(MPI_COMM_WORLD, 2, 30, 2);
  const Request request{.points = 10};
  Request tight = request;
  tight.memory = residual_bytes(shared, Storage::recomputed, 10) + 1;
  for (const Sampling sampling : every_sampling) {
    for (const Index patience : {0, 20}) {
      const SamplerOptions options{.sampling = sampling, .gibbs_sweeps = 1, .patience = patience};
      const auto expected = drawn_indices(alone, request, options);
      EXPECT_EQ(expected.size(), 10);
      EXPECT_EQ(drawn_indices(shared, request, options), expected);
      EXPECT_EQ(drawn_indices(shared, tight, options), expected);
    }
  }
  EXPECT_EQ(Sampler(shared, tight, {}).draw(Random(1)).storage, Storage::recomputed);
}

TEST(Sampler, ResumesOnAnotherRankCountAsIfUnbroken) {
  const Problem alone = sampling_problem(MPI_COMM_SELF, 1, 300, 3);
  const Problem shared = sampling_problem(MPI_COMM_WORLD, 1, 300, 3);
  const SamplerOptions options{.gibbs_sweeps = 2, .patience = 30};
  const auto unbroken = drawn_indices(alone, {.points = 7}, options);
  for (const Index calls : {2, 6, 7, 10, 14, 21}) {
    StoppingSamplerMonitor monitor(calls);
    const Request request{.points = 7, .monitor = &monitor};
    EXPECT_THROW(drawn_indices(alone, request, options), Stopped);
    EXPECT_EQ(drawn_indices(shared, request, options), unbroken) << calls;
  }
}

TEST(Sampler, StopsAtTheFirstSizeThatReachesTheTarget) {
  const Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 400, 4);
  for (const Sampling sampling : every_sampling) {
    const Selection selection = Sampler(problem, {.mu = 1.5}, {sampling}).draw(Random(2));
    const auto mu =
        prefix_history(factorise(*problem.space, *problem.subspace, selection.points)).mu;
    EXPECT_EQ(selection.shortfall, "");
    EXPECT_LE(mu.back(), 1.5);
    EXPECT_GT(mu[mu.size() - 2], 1.5);
  }
}

TEST(Sampler, SivsGreedyNeedsFewerPointsThanSivs) {
  const Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 400, 7);
  const Request request{.mu = 1.3};
  const Points few = select_sivs_greedy(problem, request, 2).points;
  EXPECT_LE(certify(*problem.space, *problem.subspace, few).mu, 1.3);
  EXPECT_LT(few.rows(), Sampler(problem, request, {}).draw(request.random).points.rows());
  EXPECT_EQ(select_sivs_greedy(problem, {.points = 60}, 2).points.rows(), 60);
}

TEST(Sampler, SivsGreedyDrawsMoreWhereASpacingThinsItsPool) {
  const Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 400, 5);
  const Selection selection =
      select_sivs_greedy(problem, {.points = 14, .constraints = {.spacing = 0.1}}, 1);
  EXPECT_EQ(selection.shortfall, "");
  Matrix x = selection.points.matrix(Block::coordinates);
  std::ranges::sort(x.values());
  EXPECT_EQ(x.rows(), 14);
  for (Index i = 1; i < x.rows(); ++i) EXPECT_GE(x(i, 0) - x(i - 1, 0), 0.1);
}

TEST(Sampler, KeepsEnoughOfABudgetForThePointsToCome) {
  Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 400, 3);
  Matrix costs = problem.dictionary.matrix(Block::coordinates);
  for (double& x : costs.values()) x = 2 + x;
  problem.dictionary.attach(Block::cost, costs);
  const Constraints constraints{.budget = 12};
  const Selection ten =
      Sampler(problem, {.points = 10, .constraints = constraints}, {.gibbs_sweeps = 1})
          .draw(Random(0));
  EXPECT_EQ(ten.points.rows(), 10);
  EXPECT_LE(constraints.spent(ten.points), 12);
  const Selection all = Sampler(problem, {.constraints = constraints}, {}).draw(Random(0));
  EXPECT_EQ(all.shortfall, "");
  EXPECT_NEAR(constraints.spent(all.points), 11.5, 0.5);
}

TEST(Sampler, HonoursEveryConstraint) {
  Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 400, 3);
  const Dictionary plain = problem.dictionary;
  problem.dictionary.attach(Block::allowed, computed_block(1, [plain](Index t, double* out) {
                              for (Index i = 0; i < tile_rows; ++i)
                                out[i] = plain.tile(t)[Block::coordinates][i] > -0.5 ? 1 : 0;
                            }));
  const Constraints constraints{problem.points_at(Matrix(1, 1, -0.55)), 0.1, 6};
  for (const Sampling sampling : {Sampling::christoffel, Sampling::volume, Sampling::sivs}) {
    for (const Index patience : {0, 50}) {
      const Selection selection =
          Sampler(problem, {.points = 20, .constraints = constraints}, {sampling, 1, 0, patience})
              .draw(Random(4));
      Matrix x = selection.points.matrix(Block::coordinates);
      EXPECT_EQ(x.rows(), 7);
      EXPECT_NE(selection.shortfall, "");
      EXPECT_EQ(x(0, 0), -0.55);
      std::ranges::sort(x.values());
      EXPECT_GT(x(1, 0), -0.5);
      for (Index i = 1; i < x.rows(); ++i) EXPECT_GE(x(i, 0) - x(i - 1, 0), 0.1);
    }
  }
  EXPECT_THROW(
      Sampler(problem, {.points = 5, .constraints = constraints}, {Sampling::volume_rescaled}),
      InputError);
}

TEST(Sampler, SaysSoWhenTheCandidatesRunOut) {
  const Problem problem = sampling_problem(MPI_COMM_WORLD, 1, 2, 1);
  for (const Sampling sampling : {Sampling::volume, Sampling::sivs}) {
    const Selection selection = Sampler(problem, {.points = 5}, {sampling, 1}).draw(Random(0));
    EXPECT_EQ(selection.points.rows(), 2);
    EXPECT_NE(selection.shortfall, "");
  }
}

}  // namespace
}  // namespace sonde
