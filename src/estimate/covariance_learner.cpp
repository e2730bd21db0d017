#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/petsc.hpp>

#include "estimate/covariance_model.hpp"
#include "estimate/kernel_trial.hpp"

namespace sonde {
namespace {

/// A taper or a half-life must take this share off the squared error to be kept.
constexpr double least_validated_gain = 0.005;
/// Fewer snapshots cannot show that the mean drifts.
constexpr Index least_snapshots_for_drift = 20;

/// 1e-8 to 10^0.5, in half decades.
std::vector<double> nugget_ladder() {
  std::vector<double> ladder;
  for (int step = -16; step <= 1; ++step) ladder.push_back(std::pow(10.0, step / 2.0));
  return ladder;
}

/// The root mean square distance of the cells from their centre.
double radius_of(const Dictionary& sample) {
  const Matrix axes = sample.embedding()(static_cast<const Points&>(sample)).transposed();
  double squares = 0;
  for (Index a = 0; a < axes.cols(); ++a) {
    const double centre = summed(axes.col(a)) / static_cast<double>(axes.rows());
    for (const double x : axes.col(a)) squares += (x - centre) * (x - centre);
  }
  return std::sqrt(squares / static_cast<double>(axes.rows()));
}

struct Fold {
  Split split;
  Lesson lesson;
  std::optional<PickingModes> modes;
  std::vector<Index> sensors;
  std::optional<KernelTrial> trial;
};

/// The splits of a sample of cells, shared out among the ranks.
class Folds {
 public:
  Folds(Comm comm, const Snapshots& sample, const std::vector<Split>& splits,
        const std::vector<double>& mean_variances, Index points)
      : comm_(comm), sample_(&sample) {
    const Range mine = comm.share(std::ssize(splits));
    comm.agree([&] {
      for (const Split& split : std::span(splits).subspan(mine.begin, mine.size())) {
        Pod pod = pod_of_snapshots(sample, split.training, points * sample.observed);
        if (pod.rank() == 0) continue;
        Fold& fold = folds_.emplace_back(split, Lesson{split.training, pod, mean_variances});
        fold.modes.emplace(sample, fold.lesson, points);
      }
    });
  }

  /// What `work` gives for each fold, one after the other.
  std::vector<double> gather(const std::function<std::vector<double>(Fold&)>& work) {
    std::vector<double> mine;
    comm_.agree([&] {
      for (Fold& fold : folds_) std::ranges::copy(work(fold), std::back_inserter(mine));
    });
    return comm_.concatenate(mine);
  }
  /// The sum over the folds of the `count` values that `work` gives.
  std::vector<double> sum(Index count, const std::function<std::vector<double>(Fold&)>& work) {
    const std::vector<double> all = gather(work);
    std::vector<double> sums(count);
    for (Index i = 0; i < std::ssize(all); ++i) sums[i % count] += all[i];
    return sums;
  }

  void pick(double nugget, const Request& request) {
    const Method greedy = [](const Problem& problem, const Request& asked) {
      return select_greedy(problem, asked, variance_rule);
    };
    comm_.agree([&] {
      for (Fold& fold : folds_) {
        fold.sensors =
            cell_indices(pick_sensors(fold.modes->problem(nugget), request, greedy).points);
        fold.trial.emplace(*sample_, fold.split, fold.lesson.mean_variances, fold.sensors,
                           request.random);
        fold.trial->centre(no_half_life);
      }
    });
  }

 private:
  Comm comm_;
  const Snapshots* sample_;
  std::vector<Fold> folds_;
};

/// Chooses a recipe for one size of design.
class RecipeSearch {
 public:
  RecipeSearch(Comm comm, const Snapshots& sample, const Lesson& whole, const GivenChoices& given,
               const Request& request)
      : comm_(comm),
        sample_(&sample),
        whole_(&whole),
        given_(given),
        request_(quiet_request(request)),
        nuggets_(given.nugget ? std::vector{*given.nugget} : nugget_ladder()),
        folds_(comm, sample, blocked_splits(whole.times), whole.mean_variances, *request.points) {}

  Tuning run() {
    choose_nugget();
    choose_taper();
    choose_half_life();
    choose_estimator();
    return tuning_;
  }

 private:
  struct Choice {
    Taper taper;
    double nugget;
    double error;
  };

  /// With the largest nugget that does about as well as any.
  Choice best_with(const Taper& taper) {
    const std::vector<double> errors = folds_.sum(
        std::ssize(nuggets_), [&](Fold& fold) { return fold.trial->errors(taper, nuggets_); });
    const double least = std::ranges::min(errors);
    Index chosen = std::ssize(errors) - 1;
    while (errors[chosen] > 1.002 * least) --chosen;
    return {taper, nuggets_[chosen], least};
  }

  /// The sensors depend on the nugget and the nugget on the sensors, so each is chosen twice.
  void choose_nugget() {
    double nugget = given_.nugget.value_or(1e-3);
    for (int round = 0; round < 2; ++round) {
      folds_.pick(nugget, request_);
      best_ = best_with({});
      if (std::exchange(nugget, best_.nugget) == best_.nugget) break;
    }
    tuning_.recipe.picking_nugget = tuning_.recipe.nugget = nugget;
  }

  void choose_taper() {
    const double radius = radius_of(sample_->cells);
    if (given_.taper_share == 0.0 || radius == 0) return;
    std::vector<double> shares{0.3, 0.6, 0.9};
    std::vector<double> lengths;
    for (int octave = -3; octave <= 2; ++octave) lengths.push_back(std::ldexp(radius, octave));
    if (given_.taper_share) shares = {*given_.taper_share};
    if (given_.taper_length) lengths = {*given_.taper_length};
    std::vector<Choice> choices;
    for (const double share : shares) {
      for (const double length : lengths) choices.push_back(best_with({share, length}));
    }
    const Choice tapered = std::ranges::min(choices, {}, &Choice::error);
    if (given_.taper_share || tapered.error < (1 - least_validated_gain) * best_.error) {
      tuning_.recipe.taper = tapered.taper;
      tuning_.recipe.nugget = tapered.nugget;
    }
  }

  void choose_half_life() {
    Recipe& recipe = tuning_.recipe;
    const Times& times = whole_->times;
    recipe.half_life = given_.half_life.value_or(no_half_life);
    if (given_.half_life || std::ssize(times) < least_snapshots_for_drift) return;
    const auto record = static_cast<double>(times.back() + 1 - times.front());
    const std::vector lives{no_half_life, record / 2, record / 4, record / 8, record / 16};
    Folds forward(comm_, *sample_, forward_splits(times), whole_->mean_variances, *request_.points);
    forward.pick(recipe.picking_nugget, request_);
    const std::vector<double> errors = forward.sum(std::ssize(lives), [&](Fold& fold) {
      std::vector<double> each;
      for (const double life : lives) {
        fold.trial->centre(life);
        each.push_back(fold.trial->errors(recipe.taper, std::span(&recipe.nugget, 1)).front());
      }
      return each;
    });
    const auto least = std::ranges::min_element(errors);
    if (*least < (1 - least_validated_gain) * errors.front()) {
      recipe.half_life = lives[least - errors.begin()];
    }
  }

  [[nodiscard]] std::vector<Verdict> candidate_estimators() {
    const std::vector<double> limits = folds_.gather([&](Fold& fold) {
      const Index most =
          std::min(std::ssize(fold.sensors) * sample_->observed, fold.lesson.pod.rank());
      return std::vector{static_cast<double>(most)};
    });
    if (limits.empty()) {
      throw InputError("{}: too few of the snapshots differ", sample_->cells.geometry().origin);
    }
    const auto most = static_cast<Index>(std::ranges::min(limits));
    std::vector<Verdict> candidates;
    for (const Index d :
         given_.dimension ? std::vector{*given_.dimension} : dimension_ladder(most)) {
      for (const Estimator estimator :
           {Estimator::pbdw, Estimator::projection, Estimator::interpolation}) {
        if (given_.estimator.value_or(estimator) == estimator) candidates.push_back({d, estimator});
      }
    }
    return candidates;
  }

  void choose_estimator() {
    std::vector<Verdict> verdicts = candidate_estimators();
    // Test blocks lie all over the record, where the plain mean suits them.
    Recipe recipe = tuning_.recipe;
    recipe.half_life = no_half_life;
    recipe.dimension = verdicts.back().dimension;
    const Index count = sample_->variable_count();
    std::vector<double> misfits;
    std::vector<double> sums = folds_.sum((std::ssize(verdicts) * count) + 1, [&](Fold& fold) {
      const Model model = covariance_model(*sample_, fold.lesson, recipe,
                                           orthonormal_modes(*sample_, fold.lesson, recipe));
      const Times& test = fold.split.test;
      const Score score(*sample_, reconstruct(model, *sample_, fold.sensors), test,
                        simulated_readings(*sample_, fold.sensors, test, request_.random));
      const Index points = std::ssize(fold.sensors);
      const Fit interpolant = score.fit(points, 1, Estimator::interpolation);
      std::ranges::copy(scaled_misfits(interpolant), std::back_inserter(misfits));
      std::vector<double> errors;
      for (const Verdict& verdict : verdicts) {
        const Index d = std::min(verdict.dimension, model.problem.dimension());
        std::ranges::copy(score.errors(verdict.estimator == Estimator::interpolation
                                           ? interpolant
                                           : score.fit(points, d, verdict.estimator)),
                          std::back_inserter(errors));
      }
      errors.push_back(summed(errors_of_mean(*sample_, fold.split.training, test)));
      return errors;
    });
    for (Index i = 0; i < std::ssize(verdicts); ++i) {
      verdicts[i].errors.assign(sums.begin() + (i * count), sums.begin() + ((i + 1) * count));
    }
    Verdict best = best_verdict(verdicts);
    best.misfits = comm_.concatenate(misfits);
    adopt_verdict(tuning_, best, *sample_, std::ssize(best.misfits), sums.back());
  }

  Comm comm_;
  const Snapshots* sample_;
  const Lesson* whole_;
  GivenChoices given_;
  Request request_;
  std::vector<double> nuggets_;
  Folds folds_;
  Choice best_{};
  Tuning tuning_{.screen = Estimator::interpolation};
};

class CovarianceLearner final : public Learner {
 public:
  CovarianceLearner(Snapshots data, Times times, GivenChoices given, Method method, bool all_modes)
      : Learner(std::move(data), std::move(times)),
        given_(given),
        method_(std::move(method)),
        all_modes_(all_modes),
        lesson_{this->times(), {}, mean_variances(this->data(), this->times())} {
    for (Index v = 0; v < this->data().variable_count(); ++v) {
      if (lesson_.mean_variances[v] > 0) continue;
      throw InputError("{}: {} is the same in all {} snapshots to learn from",
                       this->data().cells.geometry().origin, this->data().variables[v].name,
                       lesson_.times.size());
    }
  }

  Tuning tune(const Request& request) override {
    const LogEvent event("Validation");
    const Snapshots sample =
        sample_cells(data(), times(), std::max<Index>(2048, 8 * *request.points),
                     cell_indices(request.constraints.fixed), request.random.stream(1));
    return RecipeSearch(data().cells.comm(), sample, lesson_, given_, request).run();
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
    const PickingModes modes(data(), lesson_, *request.points);
    return pick_sensors(modes.problem(recipe.picking_nugget), request, method_);
  }

  Model model(const Recipe& recipe, const Snapshots& on) override {
    lesson_.pod = pod(recipe.dimension);
    return covariance_model(on, lesson_, recipe, orthonormal_modes(data(), lesson_, recipe));
  }

 private:
  GivenChoices given_;
  Method method_;
  bool all_modes_;
  Lesson lesson_;
};

}  // namespace

std::unique_ptr<Learner> covariance_learner(Snapshots data, Times times, GivenChoices given,
                                            Method method, bool all_modes) {
  return std::make_unique<CovarianceLearner>(std::move(data), std::move(times), given,
                                             std::move(method), all_modes);
}

}  // namespace sonde
