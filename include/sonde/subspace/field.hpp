#pragma once
#include <sonde/subspace/problem.hpp>

namespace sonde {

/// Where fitted fields are evaluated. A field's value is one reading of a place.
struct FieldModel {
  Dictionary places;
  /// Of the places, without noise. Only its diagonal is used.
  std::shared_ptr<const Space> space;
  std::shared_ptr<const Subspace> subspace;
  /// The kernel between the places and each reading of the design's points.
  std::shared_ptr<const KernelColumns> columns;
};

/// A further base of a Space whose candidates are not the field's places, such as functionals on
/// a mesh.
class IndirectReadings {
 public:
  virtual ~IndirectReadings() = default;
  /// Collective.
  [[nodiscard]] virtual FieldModel field_model(const Problem& problem,
                                               const Points& design) const = 0;
};

/// Collective. The problem's own dictionary, signal and subspace, unless its signal has
/// IndirectReadings.
[[nodiscard]] FieldModel field_model(const Problem& problem, const Points& design);

}  // namespace sonde
