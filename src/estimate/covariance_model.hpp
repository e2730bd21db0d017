#pragma once
#include <sonde/estimate/learner.hpp>

namespace sonde {

/// What training snapshots show, whichever cells it is applied to.
struct Lesson {
  Times times;
  Pod pod;
  std::vector<double> mean_variances;
};

/// The cells with the features of covariance_space as Block::kernel, from each variable's
/// anomalies.
[[nodiscard]] Dictionary with_features(Dictionary cells, std::vector<Columns> anomalies,
                                       const Pod& pod, const Taper& taper);

/// Collective. The leading modes as combinations of the anomalies, V-orthonormal on `data`. Under a
/// taper or weights their norms are bounded from above, so mu errs on the safe side.
[[nodiscard]] Matrix orthonormal_modes(const Snapshots& data, const Lesson& lesson,
                                       const Recipe& recipe);
[[nodiscard]] Model covariance_model(const Snapshots& data, const Lesson& lesson,
                                     const Recipe& recipe, const Matrix& modes);

}  // namespace sonde
