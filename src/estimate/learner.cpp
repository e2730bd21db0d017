#include <algorithm>
#include <sonde/estimate/learner.hpp>
#include <sonde/parallel/petsc.hpp>

#include "estimate/folds.hpp"

namespace sonde {
namespace {

struct BlockToStore {
  Columns* block;
  bool single_precision = false;
};

/// Computes several blocks in one pass over the cells, and keeps them.
void store_together(const Dictionary& cells, std::span<const BlockToStore> blocks) {
  const LogEvent event("StoreReconstruction");
  std::vector<std::shared_ptr<PackedTiles>> stores;
  for (const auto& [block, single_precision] : blocks) {
    stores.push_back(
        std::make_shared<PackedTiles>(cells.rows(), (*block)->width(), single_precision));
  }
  for (Index number = 0; number < cells.tiles(); ++number) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      stores[i]->store_tile(number, (*blocks[i].block)->tile(number));
    }
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) *blocks[i].block = stores[i];
}

class SubspaceLearner final : public Learner {
 public:
  SubspaceLearner(Snapshots data, Times times, GivenChoices given, Method method,
                  ProblemFromSnapshots make)
      : Learner(std::move(data), std::move(times)),
        given_(given),
        method_(std::move(method)),
        make_(std::move(make)) {}

  /// One split and a few dimensions only, since each trial design may cost a solve a sensor.
  Tuning tune(const Request& request, Trials /*trials*/) override {
    const std::vector<Split> splits = blocked_splits(times(), given_.interleaved);
    const Split& split = splits[splits.size() / 2];
    Tuning tuning{.recipe = {.half_life = given_.half_life.value_or(no_half_life)}};
    std::vector<Verdict> verdicts;
    const Index points = *request.points;
    for (const Index quarters : {1, 2, 3, 4}) {
      tuning.recipe.dimension = given_.dimension.value_or(((points * quarters) + 3) / 4);
      if (!verdicts.empty() && verdicts.back().dimension == tuning.recipe.dimension) continue;
      if (!judge(split, tuning.recipe, request, verdicts)) break;
    }
    adopt_verdict(tuning, best_verdict(verdicts, points), data(), std::ssize(split.test),
                  summed(errors_of_mean(data(), split.training, split.test)));
    tuning.recipe.dimension = given_.dimension.value_or(tuning.recipe.dimension);
    tuning.typical_error = tuning.error;
    return tuning;
  }

  Selection select(const Recipe& recipe, const Request& request) override {
    return pick_sensors(model(recipe, data()).problem, request, method_);
  }

  Model model(const Recipe& recipe, const Snapshots& /*on*/) override {
    if (latest_dimension_ != recipe.dimension) latest_ = model_from(times(), recipe);
    latest_dimension_ = recipe.dimension;
    return latest_;
  }

 private:
  [[nodiscard]] Model model_from(const Times& training, const Recipe& recipe) const {
    Model model{.problem = make_(training, recipe.dimension),
                .means = {snapshot_mean(data(), 0, training, recipe.half_life)},
                .error_scales = {{}}};
    model.fields = model.problem.space;
    add_sensor_noise(model.problem, data());
    return model;
  }

  /// False if the snapshots have no more dimensions to try.
  bool judge(const Split& split, const Recipe& recipe, const Request& request,
             std::vector<Verdict>& verdicts) const {
    const Model trial = model_from(split.training, recipe);
    const Index dimension = trial.problem.dimension();
    const Method greedy = [](const Problem& problem, const Request& asked) {
      return select_greedy(problem, asked, logdet_rule);
    };
    const std::vector<Index> sensors =
        cell_indices(select_on_cells(trial.problem, quiet_request(request),
                                     trial.fields->solves_columns() ? greedy : method_)
                         .points);
    const Score score(data(), reconstruct(trial, data(), sensors), split.test,
                      simulated_readings(data(), sensors, split.test, request.random));
    const Index points = std::ssize(sensors);
    const auto misfits = scaled_misfits(score.fit(points, dimension, Estimator::pbdw));
    for (const Estimator estimator :
         {Estimator::pbdw, Estimator::projection, Estimator::interpolation}) {
      if (given_.estimator.value_or(estimator) != estimator) continue;
      verdicts.push_back(
          {dimension, estimator,
           errors_and_loss(score.snapshot_errors(score.fit(points, dimension, estimator))),
           misfits});
    }
    return dimension == recipe.dimension;
  }

  GivenChoices given_;
  Method method_;
  ProblemFromSnapshots make_;
  Model latest_;
  Index latest_dimension_ = 0;
};

}  // namespace

const Pod& Learner::pod(Index wanted) {
  const bool complete = pod_wanted_ > 0 && (wanted <= pod_wanted_ || 2 * wanted <= pod_.rank() ||
                                            pod_.rank() + 1 >= std::ssize(times_));
  if (!complete) {
    pod_ = pod_of_snapshots(data_, times_, wanted);
    pod_wanted_ = wanted;
  }
  if (pod_.rank() == 0) {
    throw InputError("{}: the {} snapshots to learn from are all the same",
                     data_.cells.geometry().origin, times_.size());
  }
  return pod_;
}

std::unique_ptr<Learner> subspace_learner(Snapshots data, Times times, GivenChoices given,
                                          Method method, ProblemFromSnapshots make) {
  return std::make_unique<SubspaceLearner>(std::move(data), std::move(times), given,
                                           std::move(method), std::move(make));
}

Reconstruction reconstruct(const Model& model, const Snapshots& data,
                           std::span<const Index> sensors, bool stored) {
  const Problem& problem = model.problem;
  const Index count = data.variable_count();
  const Index centres = std::ssize(sensors) * data.observed;
  const Index d = problem.dimension();
  const std::shared_ptr<const KernelColumns> kernel =
      problem.space->signal().columns(problem.dictionary.find(sensors));
  const Columns diagonal = computed_block(count * count, [model](Index number, double* out) {
    model.fields->diagonal(model.problem.dictionary.tile(number), out);
  });
  std::vector<Reconstruction::Part> parts;
  parts.reserve(count);
  for (Index v = 0; v < count; ++v) {
    const Columns columns =
        computed_block(centres, [problem, kernel, v, centres](Index number, double* out) {
          kernel->fill(problem.dictionary.tile(number), v, {0, centres}, out);
        });
    parts.push_back({model.means[v], column_range(diagonal, {v * (count + 1), v * (count + 1) + 1}),
                     columns,
                     column_range(problem.dictionary.source(Block::basis), {v * d, (v + 1) * d}),
                     model.modes.empty() ? nullptr : model.modes[v]});
  }
  if (stored) {
    std::vector<BlockToStore> blocks;
    for (Index v = 0; v < count; ++v) {
      auto& part = parts[v];
      blocks.insert(blocks.end(), {{&part.mean}, {&part.variance}, {&part.columns}, {&part.basis}});
      // A guess needs few digits, as long as its values are in range.
      const double variance = model.error_scales[v].mean_variance;
      if (part.modes) blocks.push_back({&part.modes, variance > 1e-40 && variance < 1e40});
    }
    store_together(data.cells, blocks);
  }
  std::vector<double> noise(data.observed);
  for (Index v = 0; v < data.observed; ++v) noise[v] = data.variables[v].noise;
  Reconstruction reconstruction(
      data.cells, std::move(parts), sensors, std::move(noise),
      {model.fields->rounding(), problem.subspace->rounding(), problem.subspace->defect()});
  if (!model.modes.empty()) {
    const auto analogues = std::make_shared<Analogues>(model.analogues);
    analogues->readings =
        reconstruction.centred(simulated_readings(data, sensors, model.analogue_times, Random(0)));
    reconstruction.set_analogues(analogues);
  }
  return reconstruction;
}

std::vector<Index> cell_indices(const Points& points) {
  std::vector<Index> indices(points.rows());
  for (Index i = 0; i < points.rows(); ++i) indices[i] = points.index(i);
  return indices;
}

}  // namespace sonde
