#pragma once
#include <sonde/certificate/l2/system.hpp>

/// Random points for a model, which must outlive what is made from it. All is collective.
namespace sonde::l2 {

/// Independent draws of points and their kinds, from the measure divided by a weight w.
class Sampler {
 public:
  virtual ~Sampler() = default;
  /// A draw depends on `random` and its own number alone.
  [[nodiscard]] virtual Design draw(Random random, Range draws) const = 0;
  /// Gives any points this sampler's weights.
  virtual void weigh(Design& design) const = 0;
  /// The supremum of w times the Christoffel function.
  [[nodiscard]] virtual double kappa() const = 0;
};

/// 1 / w = theta + (1 - theta) K / (the mean of K), for the generalised Christoffel function K.
/// theta = 1 is Monte Carlo sampling. Kinds of measurement are taken in proportion to their mass.
[[nodiscard]] std::unique_ptr<Sampler> christoffel_sampler(const Model& model, double theta);

/// Draws from the laws phi_j^2 times the measure, for a model of point values.
class InducedSampler {
 public:
  explicit InducedSampler(const Model& model);
  /// Point i comes from the law of `functions[i]`, or from the measure itself if that is negative.
  [[nodiscard]] Points draw(std::span<const Index> functions, Random random, Index first) const;
  /// The sum of `shares[j]` phi_j^2 at each point.
  [[nodiscard]] std::vector<double> density(const Points& points,
                                            std::span<const double> shares) const;

 private:
  const Model* model_;
  std::vector<InducedLaws> laws_;
  std::shared_ptr<const class CandidateLaws> on_candidates_;
};

/// The generalised Christoffel function at each point, for its own kind.
[[nodiscard]] std::vector<double> christoffel_values(const Model& model, const Design& design);

}  // namespace sonde::l2
