#pragma once
#include "estimate/covariance_model.hpp"

namespace sonde {

/// Collective. Chooses what `given` leaves open for a design of `request.points`, by validation on
/// the snapshots of `whole`. Every rank holds the same `sample` of cells, and takes some folds.
[[nodiscard]] Tuning search_recipe(Comm comm, const Snapshots& sample, const Lesson& whole,
                                   const GivenChoices& given, const Request& request,
                                   Trials trials);

}  // namespace sonde
