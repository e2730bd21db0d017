#pragma once
#include "estimate/covariance_model.hpp"

namespace sonde {

/// The kernel's leading eigenfunctions at the observed variables, which serve as both kernel and
/// basis while sensors are picked. They steer the choice and certify nothing, so single precision
/// is enough.
class PickingModes {
 public:
  /// Collective. Without a taper these are the POD's modes.
  PickingModes(const Snapshots& data, const Lesson& lesson, Index points, const Taper& taper = {});
  [[nodiscard]] Problem problem(double nugget) const;

 private:
  Dictionary cells_;
  Index readings_;
  std::vector<double> energies_;
};

}  // namespace sonde
