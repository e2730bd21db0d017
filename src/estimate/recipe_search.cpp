#include "estimate/recipe_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <sonde/linalg/dense.hpp>

#include "estimate/kernel_trial.hpp"
#include "estimate/picking_modes.hpp"

namespace sonde {
namespace {

/// A taper or a half-life must take this share off the squared error to be kept.
constexpr double least_validated_gain = 0.005;
/// While snapshots outnumber readings, sensors that are picked under a taper must take this share
/// off, since the errors of equally good ones differ by chance.
constexpr double least_picking_gain = 0.1;
/// Analogues give up linearity, and must take this share off.
constexpr double least_analogue_gain = 0.2;
/// Below this relative error, what they or a half-life gain is rounding.
constexpr double least_error_to_refine = 1e-5;
/// Trials with more readings would choose about the same kernel, at a cost that grows as their
/// cube.
constexpr Index most_trial_readings = 64;
/// Fewer snapshots cannot show that the mean drifts.
constexpr Index least_snapshots_for_drift = 20;

/// 1e-8 to 10^0.5, in half decades.
std::vector<double> nugget_ladder() {
  std::vector<double> ladder;
  for (int step = -16; step <= 1; ++step) ladder.push_back(std::pow(10.0, step / 2.0));
  return ladder;
}

/// 1, 2, 4, ..., up to `most`. The bound on mu is loose for modes that a taper does not spare.
std::vector<Index> spared_ladder(Index most) {
  std::vector<Index> ladder;
  for (Index count = 1; count <= std::min<Index>(most, 32); count *= 2) ladder.push_back(count);
  return ladder;
}

using Rungs = std::array<Index, 3>;

/// From the middle of three ladders, walks along each in turn while the error falls.
Rungs descend_ladders(const Rungs& lengths, const std::function<double(const Rungs&)>& error) {
  Rungs at{lengths[0] / 2, lengths[1] / 2, lengths[2] / 2};
  for (Rungs before{-1}; std::exchange(before, at) != at;) {
    for (std::size_t ladder = 0; ladder < at.size(); ++ladder) {
      for (const Index step : {1, -1}) {
        for (Rungs next = at;; at = next) {
          const Index rung = next.at(ladder) += step;
          if (rung < 0 || rung >= lengths.at(ladder) ||
              !(error(next) < loss_factor(0.9995) * error(at)))
            break;
        }
      }
    }
  }
  return at;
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

  std::vector<Index> sensors;
  std::optional<KernelTrial> trial;
  std::optional<Score> score;
  Analogues analogues;
  double error_of_mean = 0;

  /// variables x test snapshots; with a likeness, after a first guess from analogues.
  Matrix errors(const Verdict& verdict, std::optional<Likeness> likeness) {
    analogues.likeness = likeness.value_or(Likeness{});
    score->set_analogues(likeness ? std::make_shared<Analogues>(analogues) : nullptr);
    const Index d = std::min(verdict.dimension, lesson.pod.rank());
    return score->snapshot_errors(score->fit(std::ssize(sensors), d, verdict.estimator));
  }
};

/// The splits of a sample of cells, shared out among the ranks.
class Folds {
 public:
  Folds(Comm comm, const Snapshots& sample, const std::vector<Split>& splits,
        const std::vector<double>& mean_variances, Index points, Index most_spared)
      : comm_(comm), sample_(&sample), most_spared_(most_spared) {
    const Range mine = comm.share(std::ssize(splits));
    comm.agree([&] {
      for (const Split& split : std::span(splits).subspan(mine.begin, mine.size())) {
        Pod pod = pod_of_snapshots(sample, split.training, points * sample.observed);
        if (pod.rank() == 0) continue;
        folds_.emplace_back(split, Lesson{split.training, pod, mean_variances});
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

  void pick(double nugget, const Taper& taper, const Request& request,
            Trials trials = Trials::quick) {
    const Method method = [trials](const Problem& problem, const Request& asked) {
      return trials == Trials::thorough ? select_least_variance(problem, asked)
                                        : select_greedy(problem, asked, variance_rule);
    };
    comm_.agree([&] {
      for (Fold& fold : folds_) {
        const PickingModes modes(*sample_, fold.lesson, *request.points, taper);
        const Selection selection = select_on_cells(modes.problem(nugget), request, method);
        fold.sensors = cell_indices(selection.points);
        if (fold.sensors.empty())
          throw InputError("no sensor can be placed: {}", selection.shortfall);
        fold.trial.emplace(*sample_, fold.split, fold.lesson, fold.sensors, most_spared_,
                           request.random);
        fold.trial->centre(no_half_life);
      }
    });
  }

 private:
  Comm comm_;
  const Snapshots* sample_;
  Index most_spared_;
  std::vector<Fold> folds_;
};

/// Chooses a recipe for one size of design.
class RecipeSearch {
 public:
  RecipeSearch(Comm comm, const Snapshots& sample, const Lesson& whole, const GivenChoices& given,
               const Request& request, Trials trials)
      : comm_(comm),
        sample_(&sample),
        whole_(&whole),
        given_(given),
        request_(quiet_request(request)),
        small_(request_),
        trials_(trials),
        nuggets_(given.nugget ? std::vector{*given.nugget} : nugget_ladder()),
        spared_(given.taper_spared ? std::vector{*given.taper_spared}
                                   : spared_ladder(*request.points * sample.observed)),
        folds_(folds_of(blocked_splits(whole.times, given.interleaved))) {
    const Index most = std::max<Index>(most_trial_readings / sample.observed, 1);
    small_.points = std::min(*request.points, request.constraints.fixed.rows() + most);
  }

  Tuning run() {
    choose_nugget();
    choose_taper();
    choose_estimator();
    if (tuning_.recipe.guessed_modes == 0) choose_half_life();
    if (trials_ == Trials::thorough) tuning_.typical_error = typical_error();
    return tuning_;
  }

 private:
  struct Choice {
    Taper taper;
    double nugget;
    double error;
  };

  [[nodiscard]] Folds folds_of(const std::vector<Split>& splits) const {
    return {comm_,
            *sample_,
            splits,
            whole_->mean_variances,
            *request_.points,
            std::max<Index>(spared_.back(), 1)};
  }

  /// With the largest nugget that does about as well as any.
  Choice best_with(const Taper& taper) {
    const std::vector<double> errors = folds_.sum(
        std::ssize(nuggets_), [&](Fold& fold) { return fold.trial->losses(taper, nuggets_); });
    const double least = std::ranges::min(errors);
    // With a sensor on every cell, any nugget does.
    Index chosen = least > 0 ? std::ssize(errors) - 1 : std::ssize(errors) / 2;
    while (errors[chosen] > loss_factor(1.002) * least) --chosen;
    return {taper, nuggets_[chosen], least};
  }

  /// The sensors depend on the nugget and the nugget on the sensors, so each is chosen twice.
  void choose_nugget() {
    double nugget = given_.nugget.value_or(1e-3);
    for (int round = 0; round < 2; ++round) {
      folds_.pick(nugget, {}, small_);
      best_ = best_with({});
      if (std::exchange(nugget, best_.nugget) == best_.nugget) break;
    }
    tuning_.recipe.picking_nugget = tuning_.recipe.nugget = nugget;
  }

  Choice best_taper(double radius) {
    std::vector<double> shares{0.3, 0.6, 0.9, 0.99};
    std::vector<double> lengths;
    for (int octave = -3; octave <= 2; ++octave) lengths.push_back(std::ldexp(radius, octave));
    if (given_.taper_share) shares = {*given_.taper_share};
    if (given_.taper_length) lengths = {*given_.taper_length};
    std::map<Rungs, Choice> tried;
    const auto error_at = [&](const Rungs& at) {
      if (!tried.contains(at))
        tried[at] = best_with({shares[at[2]], lengths[at[1]], spared_[at[0]]});
      return tried[at].error;
    };
    const Rungs found =
        descend_ladders({std::ssize(spared_), std::ssize(lengths), std::ssize(shares)}, error_at);
    error_at(found);
    return tried[found];
  }

  [[nodiscard]] bool gains(const Choice& choice, double share) const {
    return choice.error < loss_factor(1 - share) * best_.error;
  }

  void adopt(const Choice& choice) {
    best_ = choice;
    tuning_.recipe.taper = choice.taper;
    tuning_.recipe.nugget = choice.nugget;
  }

  void choose_taper() {
    Recipe& recipe = tuning_.recipe;
    const double radius = radius_of(sample_->cells);
    const bool tapers = given_.taper_share != 0.0 && radius > 0;
    const Choice tapered = tapers ? best_taper(radius) : best_;
    if (given_.taper_share || gains(tapered, least_validated_gain)) adopt(tapered);
    const bool large = small_.points < request_.points;
    if (large) {
      folds_.pick(recipe.picking_nugget, {}, request_);
      adopt(best_with(recipe.taper));
    }
    // With few snapshots the plain covariance soon has nothing left to tell, and sensors cluster.
    const Index readings = *request_.points * sample_->observed;
    const Index snapshots = std::ssize(whole_->times);
    if (!tapers || snapshots > 3 * readings) return;
    Folds plain = folds_;
    folds_.pick(tapered.nugget, tapered.taper, request_);
    const Choice spread = large ? best_with(tapered.taper) : best_taper(radius);
    if (gains(spread, snapshots > readings ? least_picking_gain : 0)) {
      adopt(spread);
      recipe.picking_taper = best_.taper;
      recipe.picking_nugget = best_.nugget;
    } else {
      folds_ = std::move(plain);
    }
  }

  void choose_half_life() {
    Recipe& recipe = tuning_.recipe;
    const Times& times = whole_->times;
    recipe.half_life = given_.half_life.value_or(no_half_life);
    if (given_.half_life || std::ssize(times) < least_snapshots_for_drift ||
        tuning_.error < least_error_to_refine)
      return;
    const auto record = static_cast<double>(times.back() + 1 - times.front());
    const std::vector lives{no_half_life, record / 2, record / 4, record / 8, record / 16};
    Folds forward = folds_of(forward_splits(times));
    forward.pick(recipe.picking_nugget, {}, small_);
    const std::vector<double> errors = forward.sum(std::ssize(lives), [&](Fold& fold) {
      std::vector<double> each;
      for (const double life : lives) {
        fold.trial->centre(life);
        each.push_back(fold.trial->losses(recipe.taper, std::span(&recipe.nugget, 1)).front());
      }
      return each;
    });
    const auto least = std::ranges::min_element(errors);
    if (*least < loss_factor(1 - least_validated_gain) * errors.front()) {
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
        // Interpolation is the same in any dimension.
        if (estimator == Estimator::interpolation && !given_.dimension && d > 1) continue;
        if (given_.estimator.value_or(estimator) == estimator) candidates.push_back({d, estimator});
      }
    }
    return candidates;
  }

  /// Scores each fold's sensors, and returns the summed errors of the folds' means.
  double score_folds(const Recipe& recipe) {
    const auto score = [&](Fold& fold) {
      const Model model = covariance_model(*sample_, fold.lesson, recipe,
                                           orthonormal_modes(*sample_, fold.lesson, recipe));
      const Times& test = fold.split.test;
      const Reconstruction reconstruction = reconstruct(model, *sample_, fold.sensors);
      fold.score.emplace(*sample_, reconstruction, test,
                         simulated_readings(*sample_, fold.sensors, test, request_.random));
      if (recipe.guessed_modes > 0) fold.analogues = *reconstruction.analogues();
      fold.error_of_mean = summed(errors_of_mean(*sample_, fold.split.training, test));
      return std::vector{fold.error_of_mean};
    };
    return folds_.sum(1, score).front();
  }

  /// errors_and_loss over the folds.
  std::vector<double> errors_with(const Verdict& verdict, std::optional<Likeness> likeness = {}) {
    return folds_.sum(sample_->variable_count() + 1,
                      [&](Fold& fold) { return errors_and_loss(fold.errors(verdict, likeness)); });
  }

  double typical_error() {
    const Recipe& recipe = tuning_.recipe;
    if (!given_.interleaved && std::ssize(whole_->times) >= least_snapshots_for_drift) {
      folds_ = folds_of({forward_splits(whole_->times).back()});
    }
    folds_.pick(recipe.picking_nugget, recipe.picking_taper, request_, Trials::thorough);
    score_folds(recipe);
    const Verdict verdict{recipe.dimension, recipe.estimator};
    const auto likeness = recipe.guessed_modes > 0 ? std::optional(recipe.likeness) : std::nullopt;
    std::vector<double> errors = folds_.gather([&](Fold& fold) {
      const double error = summed(fold.errors(verdict, likeness).values());
      return std::vector{fold.error_of_mean > 0 ? std::sqrt(error / fold.error_of_mean) : 0};
    });
    std::ranges::sort(errors, std::greater());
    return errors.empty() ? tuning_.error : errors[std::min<std::size_t>(1, errors.size() - 1)];
  }

  /// Lowers the verdict's errors to those with analogues, if these are worth having.
  void choose_first_guess(Verdict& verdict, Index modes) {
    double least =
        given_.analogues ? HUGE_VAL : loss_factor(1 - least_analogue_gain) * verdict.loss();
    for (const double length : {1, 2, 4}) {
      for (const double ridge : {1e-1, 1e-3, 1e-5, 1e-7, 1e-9}) {
        std::vector<double> errors = errors_with(verdict, Likeness{length, ridge});
        if (!(errors.back() < least)) continue;
        least = errors.back();
        verdict.errors = std::move(errors);
        tuning_.recipe.guessed_modes = modes;
        tuning_.recipe.likeness = {length, ridge};
      }
    }
  }

  void choose_estimator() {
    std::vector<Verdict> verdicts = candidate_estimators();
    Recipe recipe = tuning_.recipe;
    recipe.dimension = verdicts.back().dimension;
    if (given_.analogues != false)
      recipe.guessed_modes = (2 * *request_.points * sample_->observed) + 8;
    const double mean_error = score_folds(recipe);
    for (Verdict& verdict : verdicts) verdict.errors = errors_with(verdict);
    Verdict best =
        best_verdict(verdicts, recipe.taper.share > 0 ? recipe.taper.spared : recipe.dimension);
    best.misfits = folds_.gather([](Fold& fold) {
      return scaled_misfits(fold.score->fit(std::ssize(fold.sensors), 1, Estimator::interpolation));
    });
    if (given_.analogues.value_or(std::sqrt((summed(best.errors) - best.loss()) / mean_error) >
                                  least_error_to_refine)) {
      choose_first_guess(best, recipe.guessed_modes);
    }
    adopt_verdict(tuning_, best, *sample_, std::ssize(best.misfits), mean_error);
  }

  Comm comm_;
  const Snapshots* sample_;
  const Lesson* whole_;
  GivenChoices given_;
  Request request_;
  /// For the trials that choose the kernel.
  Request small_;
  Trials trials_;
  std::vector<double> nuggets_;
  std::vector<Index> spared_;
  Folds folds_;
  Choice best_{};
  Tuning tuning_{.screen = Estimator::interpolation};
};

}  // namespace

Tuning search_recipe(Comm comm, const Snapshots& sample, const Lesson& whole,
                     const GivenChoices& given, const Request& request, Trials trials) {
  return RecipeSearch(comm, sample, whole, given, request, trials).run();
}

}  // namespace sonde
