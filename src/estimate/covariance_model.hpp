#pragma once
#include <sonde/estimate/learner.hpp>

namespace sonde {

/// What training snapshots show, whichever cells it is applied to.
struct Lesson {
  Times times;
  Pod pod;
  std::vector<double> mean_variances;
};

/// Collective. The leading modes as combinations of the anomalies, V-orthonormal on `data`. Under a
/// taper or weights their norms are bounded from above, so mu errs on the safe side.
[[nodiscard]] Matrix orthonormal_modes(const Snapshots& data, const Lesson& lesson,
                                       const Recipe& recipe);
[[nodiscard]] Model covariance_model(const Snapshots& data, const Lesson& lesson,
                                     const Recipe& recipe, const Matrix& modes);

/// The modes at the observed variables, which serve as both kernel and basis while sensors are
/// picked. They steer the choice and certify nothing, so single precision is enough.
class PickingModes {
 public:
  PickingModes(const Snapshots& data, const Lesson& lesson, Index points);
  [[nodiscard]] Problem problem(double nugget) const;

 private:
  Dictionary cells_;
  std::vector<double> energies_;
  /// The share of the energy in the modes that were left out; it acts as more nugget.
  double tail_;
  std::vector<double> noises_;
};

}  // namespace sonde
