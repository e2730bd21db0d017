#pragma once
#include <functional>
#include <sonde/estimate/fit.hpp>
#include <sonde/subspace/field.hpp>

/// A fit on tiles of places. Nothing here is collective.
namespace sonde {

/// Column j of `out` is item `items.begin + j` on the tile. It owns all that it needs.
using TileFunction = std::function<void(const Tile& tile, Range items, double* out)>;

/// The items are the fit's fields, and their values are reading `reading` of each place.
[[nodiscard]] TileFunction fitted_fields(const FieldModel& model, const Fit& fit,
                                         Index reading = 0);

/// The items are the fit's patterns, and their values are P(y): the error at y is at most P(y)
/// times the field's distance from the subspace, or for interpolation its norm. If the kernel is
/// the fields' covariance, P(y) is also the error's standard deviation.
[[nodiscard]] TileFunction error_maps(const FieldModel& model, const Fit& fit, Index reading = 0);
/// The same with the fit's fields as items.
[[nodiscard]] TileFunction field_error_maps(const FieldModel& model, const Fit& fit,
                                            Index reading = 0);

/// places x items. For small sets only.
[[nodiscard]] Matrix evaluate(const TileFunction& function, const Candidates& places, Range items);

}  // namespace sonde
