#pragma once
#include <sonde/subspace/sensors.hpp>

/// The steps of with_sensors. All is collective.
namespace sonde {

/// Each cell gives its value and its gradient.
[[nodiscard]] Problem with_gradients(const Problem& mesh);

/// Each cell offers one sensor for each entry of `readings`, which gives only that many of the
/// cell's readings.
[[nodiscard]] Problem with_kinds(const Problem& mesh, std::vector<Index> readings);

/// Each kind's sensors are functionals of the cells' values.
[[nodiscard]] Problem with_functionals(const Problem& mesh, std::vector<SensorKind> kinds,
                                       double memory);

/// The layout of `kinds` candidates at each site of `sites`.
[[nodiscard]] Geometry with_kind_axis(Geometry sites, Index kinds);

}  // namespace sonde
