#include "cli/snapshot_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/fit.hpp"
#include "io/reconstruction_file.hpp"
#include "io/slabs.hpp"

namespace sonde {
namespace {

std::string variable_names(std::span<const SnapshotVariable> variables) {
  std::vector<std::string> names(variables.size());
  std::ranges::transform(variables, names.begin(), &SnapshotVariable::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

/// One snapshot as it was read, without the values that fill its gaps.
Columns snapshot_as_read(const SnapshotRecord& record, Index variable, Index time) {
  const Index first = (variable * record.data.count) + time;
  Columns values = column_range(record.data.values, {first, first + 1});
  if (!record.complete) return values;
  return computed_block(1, [values, complete = record.complete](Index number, double* out) {
    const double* known = complete->tile(number);
    const double* value = values->tile(number);
    for (Index i = 0; i < tile_rows; ++i) out[i] = known[i] != 0 ? value[i] : std::nan("");
  });
}

}  // namespace

std::string describe_snapshots(const SnapshotRecord& record) {
  const Snapshots& data = record.data;
  const std::vector<Index>& shape = data.cells.geometry().shape;
  std::string text = fmt::format("Snapshots: {} of {}, on {} cells",
                                 record.learning.size() + record.holdout.size(),
                                 variable_names(data.variables), data.cells.size());
  if (shape.size() > 1 || cell_count(shape) > data.cells.size()) {
    text += fmt::format(" of {}", fmt::join(shape, " x "));
  }
  text += ".\n";
  if (data.observed < data.variable_count()) {
    text += fmt::format("  A sensor reads {}.\n",
                        variable_names(std::span(data.variables).first(data.observed)));
  }
  if (record.gappy_cells > 0) {
    text += fmt::format(
        "  {} of them have gaps: they are reconstructed, but get no sensor and do not "
        "count in errors.\n",
        record.gappy_cells);
  }
  return text;
}

std::string describe_recipe(const Recipe& recipe, const Geometry& geometry, bool own_space) {
  std::vector<std::string> parts{estimator_name(recipe.estimator)};
  if (own_space) parts.push_back(fmt::format("nugget {:.2g}", recipe.nugget));
  if (recipe.taper.share > 0) {
    parts.push_back(fmt::format("taper {:g} over {:.4g}{}", recipe.taper.share, recipe.taper.length,
                                geometry.geographic ? " km" : ""));
    if (recipe.taper.spared > 0) parts.back() += fmt::format(" past mode {}", recipe.taper.spared);
  }
  if (std::isfinite(recipe.half_life)) {
    parts.push_back(fmt::format("mean with a half-life of {:.3g} snapshots", recipe.half_life));
  }
  if (recipe.guessed_modes > 0) parts.emplace_back("first guess from analogues");
  std::string text = fmt::format("Fit: {}.\n", fmt::join(parts, ", "));
  if (recipe.estimator == Estimator::interpolation) {
    text += "  mu bounds the error of `fit --estimator pbdw`, and not that of interpolation.\n";
  } else if (recipe.guessed_modes > 0) {
    text += "  mu concerns the field less its first guess.\n";
  }
  return text;
}

std::string describe_validation(const Validation& validation, const SnapshotRecord& record) {
  const HeldOut& held = validation.held;
  const Snapshots& data = record.data;
  std::string text = fmt::format("Held-out error{}: {:.4g}",
                                 validation.estimate ? ", an estimate" : "", validation.error());
  for (Index v = 0; v < data.variable_count() && data.variable_count() > 1; ++v) {
    text += fmt::format("{}{} {:.4g}{}", v == 0 ? " (" : ", ", data.variables[v].name,
                        held.by_variable[v], v + 1 == data.variable_count() ? ")" : "");
  }
  text += fmt::format(
      "\n  random sensors: {:.4g}\n  projection on {} modes, which sees every cell: {:.4g}\n",
      held.random_errors.back(), std::ssize(held.errors) * data.observed,
      held.projection_errors.back());
  return text +
         fmt::format(
             validation.estimate
                 ? fmt::runtime(
                       "  Errors are relative to the mean field's, on the last {} snapshots, of a "
                       "design "
                       "made without them.\n  The final design then learnt from them too.\n")
                 : fmt::runtime("  Errors are relative to the mean field's, on the {} snapshots of "
                                "snapshots.holdout, which took no part in any choice.\n"),
             validation.test.size());
}

void record_snapshot_model(Results& results, const Snapshots& data, const Model& model,
                           const Reconstruction& reconstruction, const Tuning& tuning) {
  const Recipe& recipe = tuning.recipe;
  SavedReconstruction saved{reconstruction, data.variables, model.error_scales,
                            tuning.misfit_limit};
  const Dictionary& cells = reconstruction.cells();
  const GuidedFit fit = reconstruction.fit(
      Matrix(reconstruction.sensors().rows() * data.observed, 1), recipe.estimator);
  for (Index v = 0; v < data.variable_count(); ++v) {
    ErrorScale& scale = saved.error_scales[v];
    const TileFunction expected = expected_errors(reconstruction, fit, v, scale);
    const Columns unscaled =
        stored_block(cells.comm(), cells.rows(), *computed_block(1, [&](Index number, double* out) {
                       expected(cells.tile(number), {0, 1}, out);
                     }));
    const double mean_square = means_over_cells(data, squared_row_norms(unscaled)).front();
    scale.factor = mean_square > 0 ? std::sqrt(tuning.squared_errors[v] / mean_square) : 1;
    results.fields[variable_path("/snapshots", "std", data.variables, v)] =
        block_fields(cells, "", mixed_columns(unscaled, Matrix(1, 1, scale.factor)),
                     variable_attributes(data.variables[v], "expected error"));
  }
  record_reconstruction(results, saved);
  Attributes& group = results.groups["/snapshots"];
  group.insert({{"estimator", estimator_name(recipe.estimator)},
                {"screen", estimator_name(tuning.screen)},
                {"half_life", std::isfinite(recipe.half_life) ? recipe.half_life : 0.0}});
  if (recipe.nugget > 0) {
    group.insert({{"nugget", recipe.nugget},
                  {"taper", recipe.taper.share},
                  {"taper_length", recipe.taper.length},
                  {"taper_spares", recipe.taper.spared}});
  }
  results.groups["/validation"]["training_error"] = tuning.error;
}

void record_validation(Results& results, const Validation& validation, const SnapshotRecord& record,
                       Random random) {
  const HeldOut& held = validation.held;
  const Snapshots& data = record.data;
  Attributes& group = results.groups["/validation"];
  group.insert({{"error", validation.error()},
                {"random_error", held.random_errors.back()},
                {"projection_error", held.projection_errors.back()},
                {"estimate", validation.estimate},
                {"snapshots", std::ssize(validation.test)}});
  results.put("/validation/errors", "point", held.errors);
  results.put("/validation/random_errors", "point", held.random_errors);
  results.put("/validation/projection_errors", "point", held.projection_errors);
  std::vector<Index> numbers(validation.test.size());
  std::ranges::transform(validation.test, numbers.begin(),
                         [&](Index t) { return record.numbers[t]; });
  results.put("/validation/sample", "sample", numbers);

  const Reconstruction& reconstruction = *validation.reconstruction;
  results.put("/validation/points", "point", "axis",
              reconstruction.sensors().matrix(Block::coordinates));
  const Index last = validation.test.back();
  const GuidedFit fit = reconstruction.fit(
      simulated_readings(data, cell_indices(reconstruction.sensors()), {last}, random),
      validation.estimator);
  for (Index v = 0; v < data.variable_count(); ++v) {
    const Attributes attributes = variable_attributes(data.variables[v]);
    if (data.variable_count() > 1) group["error_" + data.variables[v].name] = held.by_variable[v];
    results.fields[variable_path("/validation", "truth", data.variables, v)] =
        block_fields(data.cells, "", snapshot_as_read(record, v, last), attributes);
    results.fields[variable_path("/validation", "reconstruction", data.variables, v)] = {
        reconstruction.cells(), "", 1, reconstruction.fields(fit, v), attributes};
  }
}

}  // namespace sonde
