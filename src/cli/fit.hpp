#pragma once
#include <sonde/estimate/evaluate.hpp>

#include "cli/command.hpp"
#include "io/values.hpp"

/// The steps of `sonde fit`, for each family of jobs to reuse.
namespace sonde {

/// Collective. Reads --values with --variable, --layout and --missing, and passes its remarks on
/// to the monitor.
[[nodiscard]] Values read_call_values(Invocation& call, const DesignKeys& design);

/// Collective. The places of --at, spread over the ranks, with the axes of `geometry`.
[[nodiscard]] Dictionary read_call_places(Invocation& call, const Geometry& geometry);

/// What --estimator names, or `fallback` if it is not given.
[[nodiscard]] Estimator read_estimator(const Arguments& arguments,
                                       Estimator fallback = Estimator::pbdw);
[[nodiscard]] std::string estimator_name(Estimator estimator);

/// /fit/label and /readings/values, and the design's /design/id, index and points.
void record_values(Results& results, const Results& design, const Values& values);

/// /fit/points, unless the places are a plain grid, whose axes are written with its fields, or have
/// more than three axes and come from the user's own file.
void record_places(Results& results, const Dictionary& places, bool generated);

/// /fit/coefficients, misfit and mu, one row a field.
void record_fit(Results& results, const Fit& fit);

}  // namespace sonde
