#pragma once
#include <sonde/estimate/reconstruction.hpp>
#include <sonde/subspace/pod.hpp>

/// Errors on snapshots that a model has not seen. An error here is a sum of squares over those
/// snapshots and the cells, with the cells' weights and the variables' scales, one for each
/// variable.
namespace sonde {

/// Collective. What the sensors read in those snapshots, (n m) x snapshots, with their noise.
[[nodiscard]] Matrix simulated_readings(const Snapshots& data, std::span<const Index> sensors,
                                        const Times& test, Random random);

/// After one pass over the cells, it gives the errors of any prefix, dimension and estimator.
class Score {
 public:
  /// Collective.
  Score(const Snapshots& data, const Reconstruction& reconstruction, const Times& test,
        const Matrix& readings);

  /// Later fits guess with these, which have the modes of the reconstruction's own, or with none.
  void set_analogues(std::shared_ptr<const Analogues> analogues) {
    reconstruction_.set_analogues(std::move(analogues));
  }
  [[nodiscard]] GuidedFit fit(Index points, Index dimension, Estimator estimator) const;
  /// variables x snapshots.
  [[nodiscard]] Matrix snapshot_errors(const GuidedFit& fit) const;
  [[nodiscard]] std::vector<double> errors(const GuidedFit& fit) const;

 private:
  /// Of one variable: F'F, F'Y and Y's squared columns, with F the Newton basis, the subspace's
  /// basis and the analogues' modes.
  struct Products {
    Matrix normal;
    Matrix data;
    std::vector<double> squares;
  };
  Reconstruction reconstruction_;
  Factorisation factors_;
  Matrix readings_;
  std::vector<Products> products_;
};

/// Collective. The errors of the training mean, which relative errors are divided by.
[[nodiscard]] std::vector<double> errors_of_mean(const Snapshots& data, const Times& training,
                                                 const Times& test);

/// Collective. Entry j is what projection on the first j + 1 modes of the training snapshots' POD
/// takes off the summed errors of their mean.
[[nodiscard]] std::vector<double> projection_gains(const Snapshots& data, const Times& training,
                                                   const Pod& pod, const Times& test, Index modes);

[[nodiscard]] double summed(std::span<const double> errors);

}  // namespace sonde
