#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "support/l2_models.hpp"

namespace sonde::l2 {
namespace {

TEST(L2Sampler, QuantilesMatchClosedForms) {
  const std::vector<double> levels{1e-4, 0.03, 0.3, 0.5, 0.81, 0.9999};
  const auto check = [&](const Axis& axis, int function, auto distribution) {
    const auto x = InducedLaws(axis, 60).quantiles(std::vector(levels.size(), function), levels);
    for (std::size_t i = 0; i < x.size(); ++i)
      EXPECT_NEAR(distribution(x[i]), levels[i], 2e-6) << function;
  };
  check({}, 1, [](double x) { return (1 + (x * x * x)) / 2; });
  check({AxisMeasure::jacobi({-1, 1}, -0.5, -0.5)}, 60, [](double x) {
    return 1 - ((std::acos(x) + (std::sin(120 * std::acos(x)) / 120)) / std::numbers::pi);
  });
  check({AxisMeasure::gaussian(0, 1)}, 1, [](double x) {
    return (std::erfc(-x / std::numbers::sqrt2) / 2) -
           (x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi));
  });
  check({AxisMeasure::gamma(1, 2)}, 0, [](double x) { return -std::expm1(-x / 2); });
  check({AxisMeasure::uniform({0, 1}), true}, 4,
        [](double x) { return x - (std::sin(8 * std::numbers::pi * x) / (8 * std::numbers::pi)); });
}

TEST(L2Sampler, InducedLawsHaveTheRecurrencesMoments) {
  constexpr Index count = 4000;
  std::vector<double> levels(count);
  for (Index i = 0; i < count; ++i) levels[i] = (static_cast<double>(i) + 0.5) / count;
  for (const AxisMeasure& law : assorted_laws()) {
    for (const int degree : {0, 9}) {
      const Recurrence terms = law.recurrence(degree + 2);
      double mean = 0;
      double square = 0;
      for (const double x : InducedLaws({law}, 9).quantiles(std::vector(count, degree), levels)) {
        mean += (law.to_standard(x) - terms.diagonal[degree]) / count;
        square += std::pow(law.to_standard(x) - terms.diagonal[degree], 2) / count;
      }
      const double spread = std::hypot(terms.off[degree], terms.off[degree + 1]);
      EXPECT_NEAR(mean / spread, 0, 2e-3) << law.stretch << " " << degree;
      EXPECT_NEAR(std::sqrt(square) / spread, 1, 4e-3) << law.stretch << " " << degree;
    }
  }
}

/// A'A tends to the identity only if the points have the law that their weights claim.
TEST(L2Sampler, EveryMethodsWeightsUndoItsLaw) {
  const Model free = polynomial_model(2, 2, AxisMeasure::jacobi({0, 1}, 1, -0.5));
  const Model bound =
      domain_model(uniform_dictionary(all_ranks(), {{0, 1}, {0, 9}}, 300, Random(2)), free.indices);
  for (const Model* model : {&free, &bound}) {
    for (const std::string name :
         {"monte-carlo", "christoffel", "induced", "tail", "volume-rescaled"}) {
      if (name == "tail" && model->domain) continue;
      const Design design = run_method(*model, name, {.points = 8000});
      EXPECT_LT(certify(*model, design).deviation(), name == "monte-carlo" ? 0.25 : 0.1) << name;
    }
  }
}

TEST(L2Sampler, GeneralisedWeightsUndoTheirLaw) {
  Model free = polynomial_model(2, 2);
  Model bound =
      domain_model(uniform_dictionary(all_ranks(), {{0, 1}, {0, 9}}, 300, Random(2)), free.indices);
  Model sparse = free;
  sparse.sparsity = 1;
  for (Model* model : {&free, &bound})
    measure_derivatives(*model, {{"value", {0}}, {"slope", {1, 2}}});
  for (const Model* model : {&free, &bound, &sparse}) {
    for (const double theta : {0.0, 0.5}) {
      const Design design = christoffel_sampler(*model, theta)->draw(Random(3), {0, 4000});
      EXPECT_LT(certify(*model, design).deviation(), 0.15) << theta;
    }
  }
}

TEST(L2Sampler, VolumeRescaledPointsHaveTheDeterminantalLaw) {
  // Two points with density 3 (x - y)^2 / 2 have a mean squared distance of 8 / 5.
  const Model model = polynomial_model(1, 1, {}, Comm());
  Settings job;
  const Method method = (*Registered<MethodMaker>::find("volume-rescaled"))(job, model);
  double mean = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Matrix x = method.select({.points = 2, .random = Random(trial)})
                         .design.points.matrix(Block::coordinates);
    mean += std::pow(x(0, 0) - x(1, 0), 2) / 1000;
  }
  EXPECT_NEAR(mean, 1.6, 0.12);
}

TEST(L2Sampler, DrawsDoNotDependOnTheRanks) {
  const auto drawn = [](Comm comm, const std::string& name) {
    const Dictionary grid = grid_dictionary(comm, {equispaced({0, 1}, 21), equispaced({0, 1}, 21)});
    const Design design =
        run_method(domain_model(grid, up_to_degree(2, 5)), name, {.points = 30, .effort = 0.2});
    std::vector<Index> indices(design.size());
    for (Index i = 0; i < design.size(); ++i) indices[i] = design.points.index(i);
    return indices;
  };
  for (const char* name : {"christoffel", "induced", "volume-rescaled", "bss", "pruning", "auto"}) {
    EXPECT_EQ(drawn(all_ranks(), name), drawn(Comm(), name)) << name;
  }
}

TEST(L2Bounds, ChernoffsSampleSizeSuffices) {
  const Model model = polynomial_model(1, 9, AxisMeasure::gaussian(0, 1));
  const auto sampler = christoffel_sampler(model, 0);
  const double points = chernoff_points(sampler->kappa(), 10, 0.5, 0.01);
  EXPECT_EQ(points, std::ceil(10 * std::log(2000) / ((1.5 * std::log(1.5)) - 0.5)));
  for (int trial = 0; trial < 20; ++trial) {
    EXPECT_LE(certify(model, sampler->draw(Random(trial), {0, std::llround(points)})).deviation(),
              0.5);
  }
}

TEST(L2Bounds, BarrierMethodKeepsItsPromise) {
  // In the largest space it takes several steps at once.
  for (const auto& [degree, points] : {std::pair{3, 11}, {3, 20}, {3, 90}, {13, 160}}) {
    const Model model = polynomial_model(2, degree);
    const auto d = static_cast<double>(model.dimension());
    const Design pool =
        run_method(model, "christoffel", {.points = std::llround(8 * d * std::log(2 * d)) + 64});
    const Design design = run_method(model, "bss", {.points = points});
    const double root = std::sqrt(points / d);
    EXPECT_LE(design.size(), points);
    EXPECT_LE(certify(model, design).condition(),
              certify(model, pool).condition() * (root + 1) / (root - 1));
  }
}

TEST(L2Bounds, CertificateErrsOnTheSafeSide) {
  // At 0 and h the matrix is [1 0; 1 sqrt(3) h] / sqrt(2).
  const Model model = polynomial_model(1, 1);
  for (const double h : {1e-2, 1e-7, 1e-11, 1e-17, 0.0}) {
    Matrix x(2, 1);
    x(1, 0) = h;
    const double trace = 1 + (1.5 * h * h);
    const double determinant = 0.75 * h * h;
    const double greatest = (trace + std::sqrt((trace * trace) - (4 * determinant))) / 2;
    const Stability bounds = certify(model, {points_at(x), {0, 0}, {1, 1}});
    EXPECT_LE(bounds.alpha, std::sqrt(determinant / greatest)) << h;
    EXPECT_GE(bounds.alpha, (0.9999 * std::sqrt(determinant / greatest)) - 1e-13) << h;
    EXPECT_GE(bounds.beta, std::sqrt(greatest)) << h;
    EXPECT_EQ(bounds.alpha == 0, h < 1e-16) << h;
  }
}

TEST(L2Bounds, TheEndsOfALargeSpectrumAreBounded) {
  constexpr Index d = 420;
  const System system{all_ranks(), d, {0, d}};
  for (const double least : {0.5, 1e-4}) {
    // A reflection of a diagonal matrix whose eigenvalues crowd at the low end.
    std::vector<double> normal(d);
    for (Index i = 0; i < d; ++i) normal[i] = Random(1).normal(i);
    Matrix root = Matrix::identity(d);
    add_outer(root, -2 / dot(normal, normal), normal, normal);
    for (Index j = 0; j < d; ++j) {
      scale(root.col(j), std::sqrt(2 * std::pow(least / 2, static_cast<double>(j) / (d - 1))));
    }
    const Stability bounds = certify(system, gram_matrix(root, Op::transposed));
    EXPECT_LE(bounds.alpha, std::sqrt(least));
    EXPECT_GE(bounds.alpha, 0.9999 * std::sqrt(least));
    EXPECT_GE(bounds.beta, std::numbers::sqrt2);
    EXPECT_LE(bounds.beta, 1.0001 * std::numbers::sqrt2);
  }
}

TEST(L2Auto, KeepsSparePointsOutOfTheFarTails) {
  const Model model = polynomial_model(1, 4, AxisMeasure::gaussian(0, 1));
  const Design design = run_method(model, "auto", {.points = 40});
  const Matrix x = design.points.matrix(Block::coordinates);
  EXPECT_LT(certify(model, design).condition(), 1.01);
  EXPECT_TRUE(std::ranges::all_of(x.values(), [](double t) { return std::abs(t) < 6.5; }));
}

TEST(L2Auto, CanTakeNearlyEveryCandidate) {
  const Model model =
      domain_model(uniform_dictionary(all_ranks(), {{0, 1}}, 2000, Random(1)), up_to_degree(1, 9));
  EXPECT_EQ(run_method(model, "auto", {.points = 1999, .effort = 0}).size(), 1999);
}

TEST(L2Auto, MatchesTheBestSubsetOfASmallDictionary) {
  for (const int seed : {1, 2, 3}) {
    const Dictionary cloud = uniform_dictionary(all_ranks(), {{0, 1}, {0, 1}}, 8, Random(seed));
    const Model model = domain_model(cloud, up_to_degree(2, 1));
    Design all{cloud.sample(8, Random(0)), std::vector<Index>(8)};
    christoffel_sampler(model, 0)->weigh(all);
    double best = HUGE_VAL;
    for (Index code = 0; code < 512; ++code) {
      const std::vector<Index> rows{code % 8, code / 8 % 8, code / 64};
      if (rows[0] >= rows[1] || rows[1] >= rows[2]) continue;
      best = std::min(best, certify(model, all.subset(rows)).condition());
    }
    EXPECT_LE(certify(model, run_method(model, "auto", {.points = 3})).condition(), 1.02 * best);
  }
}

TEST(L2Auto, FindsGaussPointsOnOneAxisAndMovesPointsOnTwo) {
  for (const AxisMeasure& law : assorted_laws()) {
    const Model model = polynomial_model(1, 30, law);
    EXPECT_LT(certify(model, run_method(model, "auto", {.points = 31})).condition(), 1 + 1e-6);
  }
  const Model model = polynomial_model(2, 4);
  const Design design = run_method(model, "auto", {.condition = 1.5});
  EXPECT_EQ(design.size(), 15);
  EXPECT_LE(certify(model, design).condition(), 1.5);
}

/// Stops at every third checkpoint.
class FitfulMonitor : public Monitor {
 public:
  SavedState resume(const std::string& stage) override { return stages_[stage]; }
  void finished(const std::string& stage, const SavedState& state) override {
    stages_[stage] = state;
  }
  void checkpoint(const std::string& stage, const std::function<SavedState()>& state) override {
    stages_[stage] = state();
    if (++calls_ % 3 == 0) throw Stopped("stopped");
  }

 private:
  std::map<std::string, SavedState> stages_;
  int calls_ = 0;
};

TEST(L2Auto, ResumesToTheSameDesign) {
  Model model = polynomial_model(2, 4);
  model.candidates = uniform_dictionary(all_ranks(), {{-1, 1}, {-1, 1}}, 4000, Random(1));
  Request request{.condition = 1.15, .effort = 0.14};
  const Design whole = run_method(model, "auto", request);
  FitfulMonitor monitor;
  request.monitor = &monitor;
  Design resumed;
  int stops = 0;
  while (resumed.size() == 0) {
    try {
      resumed = run_method(model, "auto", request);
    } catch (const Stopped&) {
      ++stops;
    }
  }
  EXPECT_GT(stops, 2);
  EXPECT_EQ(resumed.weights, whole.weights);
}

TEST(L2Methods, MeetATargetAndKeepFixedPoints) {
  const Model model = polynomial_model(2, 3);
  const Design fixed = christoffel_sampler(model, 1)->draw(Random(9), {0, 4});
  for (const char* name : {"auto", "christoffel", "boosted", "induced", "tail", "pruning"}) {
    const Design design = run_method(model, name, {.condition = 2, .fixed = fixed, .effort = 0.3});
    EXPECT_LE(certify(model, design).condition(), 2) << name;
    EXPECT_TRUE(std::ranges::equal(design.first(4).points.matrix(Block::coordinates).values(),
                                   fixed.points.matrix(Block::coordinates).values()))
        << name;
  }
}

}  // namespace
}  // namespace sonde::l2
