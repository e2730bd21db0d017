#include <algorithm>
#include <sonde/parallel/petsc.hpp>

#include "estimate/folds.hpp"
#include "estimate/picking_modes.hpp"
#include "estimate/recipe_search.hpp"

namespace sonde {
namespace {

/// On many more cells than this, exchange starts from a choice among so many.
constexpr Index least_scouts = 16'000;

class CovarianceLearner final : public Learner {
 public:
  CovarianceLearner(Snapshots data, Times times, GivenChoices given, Method method, bool all_modes)
      : Learner(std::move(data), std::move(times)),
        given_(given),
        method_(std::move(method)),
        all_modes_(all_modes),
        variances_(cell_variances(this->data(), this->times())),
        lesson_{this->times(), {}, means_over_cells(this->data(), variances_)} {
    for (Index v = 0; v < this->data().variable_count(); ++v) {
      if (lesson_.mean_variances[v] > 0) continue;
      throw InputError("{}: {} is the same in all {} snapshots to learn from",
                       this->data().cells.geometry().origin, this->data().variables[v].name,
                       lesson_.times.size());
    }
  }

  Tuning tune(const Request& request, Trials trials) override {
    const LogEvent event("Validation");
    const Snapshots sample =
        sample_cells(data(), variances_, std::max<Index>(2048, 8 * *request.points),
                     cell_indices(request.constraints.fixed), request.random.stream(1));
    return search_recipe(data().cells.comm(), sample, lesson_, given_, request, trials);
  }

  Selection select(const Recipe& recipe, const Request& request) override {
    if (!all_modes_) {
      Problem problem = model(recipe, data()).problem;
      Dictionary& cells = problem.dictionary;
      const Columns read =
          column_range(cells.source(Block::basis), {0, data().observed * problem.dimension()});
      cells.attach(Block::basis, stored_block(cells.comm(), cells.rows(), *read));
      return pick_sensors(problem, request, method_);
    }
    lesson_.pod = pod(*request.points * data().observed);
    const PickingModes modes(data(), lesson_, *request.points, recipe.picking_taper);
    Request scouted = request;
    const Index scouts = std::max<Index>(least_scouts, 16 * *request.points);
    if (data().cells.size() > 4 * scouts && data().observed == 1) {
      scouted.scouts = draw_cells(data(), variances_, scouts, request.random.stream(4));
    }
    return pick_sensors(modes.problem(recipe.picking_nugget), scouted, method_);
  }

  Model model(const Recipe& recipe, const Snapshots& on) override {
    lesson_.pod = pod(std::max(recipe.dimension, recipe.guessed_modes / 2));
    return covariance_model(on, lesson_, recipe, orthonormal_modes(data(), lesson_, recipe));
  }

 private:
  GivenChoices given_;
  Method method_;
  bool all_modes_;
  Columns variances_;
  Lesson lesson_;
};

}  // namespace

std::unique_ptr<Learner> covariance_learner(Snapshots data, Times times, GivenChoices given,
                                            Method method, bool all_modes) {
  return std::make_unique<CovarianceLearner>(std::move(data), std::move(times), given,
                                             std::move(method), all_modes);
}

}  // namespace sonde
