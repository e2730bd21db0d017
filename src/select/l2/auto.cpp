#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>

#include "select/l2/exchange.hpp"
#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

/// What each stage of one design may cost at effort 1, in floating-point operations. Counting
/// them, not seconds, keeps the result the same on a busy machine.
constexpr double stage_operations = 3e11;
/// What all further starts of a small design may cost.
constexpr double restart_operations = 3e9;
/// Of a sweep. It falls to 0 before the last fifth of the sweeps.
constexpr double first_tolerance = 0.2;

Index affordable(double effort, double cost, double most) {
  return std::llround(effort * std::min(stage_operations / cost, most));
}

double evaluation_cost(const Model& model, Index points) {
  const auto d = static_cast<double>(model.dimension());
  return d * d * ((3 * static_cast<double>(points * model.most_readings())) + (8 * d));
}

Index polish_evaluations(const Model& model, Index points, double effort) {
  const auto values = static_cast<double>(points * model.most_readings() * model.dimension());
  if (48 * values > memory_per_rank(model.comm)) return 0;
  return affordable(effort, evaluation_cost(model, points), points_move(model) ? 300 : 100);
}

/// Gauss's rule makes A'A the identity, if its grid has just `size` points. On one axis it can have
/// more than the least, unless those would stand far out in the law's tails.
std::optional<Design> gauss_design(const Model& model, Index size) {
  if (!points_move(model)) return std::nullopt;
  const MultiIndex top = highest(model.indices);
  std::vector<AxisRule> rules;
  double count = 1;
  for (std::size_t k = 0; k < top.size() && count <= static_cast<double>(size); ++k) {
    const Index least = top[k] + 1;
    const bool stretches = top.size() == 1 && size <= 8 * least && model.axes[k].measure.is_mild();
    const Index nodes = stretches ? std::max(size, least) : least;
    rules.push_back(model.axes[k].rule(nodes));
    count *= static_cast<double>(rules.back().nodes.size());
  }
  if (count != static_cast<double>(size)) return std::nullopt;
  const Dictionary grid = grid_dictionary(Comm(), std::move(rules));
  Design design{points_at(grid.matrix(Block::coordinates)), std::vector<Index>(size)};
  for (Index i = 0; i < size; ++i) design.weights.push_back(count * grid.value(Block::weight, i));
  return design;
}

/// Designs of one size after another, each starting from the last.
class AutoSearch {
 public:
  AutoSearch(const Model& model, const Sampler& sampler, const Request& request)
      : model_(model), sampler_(sampler), request_(request), last_(request.fixed) {}

  Design operator()(Index size) {
    const Index fixed = request_.fixed.size();
    if (auto exact = fixed == 0 ? gauss_design(model_, size) : std::nullopt) return *exact;
    // A design of a very different size is a poor start.
    if (4 * std::abs(size - last_.size()) > size) {
      last_ = request_.fixed;
      warm_ = false;
    }
    const std::string stage = fmt::format("l2-{}", size);
    const Index rounds = exchange_rounds(size);
    Index step = 0;
    if (const SavedState saved = request_.monitor->resume(stage); !saved.empty()) {
      last_ = restore_design(saved);
      step = std::llround(saved.at("step").front());
    }
    const auto state = [&] {
      SavedState saved = save_design(last_);
      saved["step"] = {static_cast<double>(step)};
      return saved;
    };
    while (step <= rounds) {
      request_.monitor->progress(fmt::format("{} points", size), static_cast<double>(step),
                                 static_cast<double>(rounds + 1));
      const Random random = request_.random.stream(size).stream(step);
      last_ = step < rounds ? exchanged(last_, size, random, step, step == 0)
                            : best_of_starts(size, random);
      ++step;
      request_.monitor->checkpoint(stage, state);
    }
    request_.monitor->finished(stage, state());
    warm_ = true;
    return last_;
  }

  [[nodiscard]] Work work(Index size) const {
    const auto evaluations = static_cast<double>(polish_evaluations(model_, size, request_.effort));
    const Index rows = std::max(size + pool_size(size), 6 * size) * model_.most_readings();
    return {2,
            (2 * static_cast<double>(sweeps(size)) * sweep_cost(size)) +
                (evaluations * evaluation_cost(model_, size)),
            8 * static_cast<double>(rows * model_.dimension())};
  }

 private:
  [[nodiscard]] double enough() const { return request_.condition.value_or(1.0001); }
  [[nodiscard]] Index pool_size(Index size) const {
    // Rows that stay in the cache are scanned faster.
    const Index cached = (Index{1} << 20) / (model_.dimension() * model_.most_readings());
    return std::max(2 * size, std::min(cached, 1000 + (20 * size)));
  }
  [[nodiscard]] double sweep_cost(Index size) const {
    const auto m = static_cast<double>(model_.most_readings());
    const auto d = static_cast<double>(model_.dimension());
    Index pool = pool_size(size);
    if (model_.candidates) pool = std::min(pool, model_.candidates->size());
    // The second term is the window's, which does not shrink with the pool.
    return 8 * m * static_cast<double>(size) * ((m * static_cast<double>(pool) * d) + 5e4);
  }

  /// None where the points are so many that random ones serve, and exchange would be slow.
  [[nodiscard]] Index sweeps(Index size) const {
    const double cost = sweep_cost(size);
    const bool plenty = size * model_.most_readings() > 8 * model_.dimension();
    if (plenty && size > 100 && 3 * cost > stage_operations * request_.effort) return 0;
    const double most = (points_move(model_) ? 2 : 32) / (warm_ ? 2.0 : 1.0);
    return std::max<Index>(1, affordable(request_.effort, cost, most));
  }
  [[nodiscard]] bool pool_holds_all(Index size) const {
    return model_.candidates && model_.candidates->size() <= 2 * pool_size(size);
  }
  /// Each round has a fresh pool and one sweep, unless one pool holds every candidate.
  [[nodiscard]] Index exchange_rounds(Index size) const {
    return pool_holds_all(size) ? std::min<Index>(sweeps(size), 1) : sweeps(size);
  }

  /// Draws seldom meet the few candidates with the largest Christoffel values, which the best
  /// designs are rich in, so half of a pool comes from those. The first pool has the largest first.
  Design offered(Index size, Random random, bool first) {
    const Index count = pool_size(size);
    if (!model_.candidates) return sampler_.draw(random, {0, count});
    const bool whole = pool_holds_all(size);
    const Index wanted = whole ? model_.candidates->size() : count;
    if (wanted != listed_) {
      listed_ = wanted;
      prominent_ = prominent_candidates(model_, wanted);
      sampler_.weigh(prominent_);
    }
    const Index share = whole ? prominent_.size() : std::min(count / 2, prominent_.size());
    Design some =
        first ? prominent_.first(share) : shuffled(prominent_, share, random.stream(1009));
    if (whole) return some;
    return join(some, sampler_.draw(random, {0, count - some.size()}));
  }

  Design exchanged(Design from, Index size, Random random, Index round, bool first) {
    const LogEvent event("l2 exchange");
    if (from.size() > 0) sampler_.weigh(from);
    const Design pool = without_repeats(join(from, offered(size, random, first)), from.size());
    const Index all = sweeps(size);
    const Index end = pool_holds_all(size) ? all : round + 1;
    return on_root(model_.comm, [&] {
      Exchange exchange(model_, pool, request_.fixed.size(), from.size(), size);
      exchange.resize(size);
      for (Index sweep = round; sweep < end; ++sweep) {
        const double done = static_cast<double>(sweep + 1) / static_cast<double>(all);
        const double tolerance = all < 4 ? 0 : first_tolerance * std::max(1 - (done / 0.8), 0.0);
        if (!exchange.sweep(tolerance)) break;
      }
      return pool.subset(exchange.members());
    });
  }

  /// `size` points, though draws from a dictionary repeat themselves.
  [[nodiscard]] Design drawn(Index size, Random random) const {
    Design design = request_.fixed;
    for (Index round = 0; round < 8 && design.size() < size; ++round) {
      design = join(design, sampler_.draw(random, {round * size, (round + 1) * size}));
      design = without_repeats(design, request_.fixed.size());
    }
    if (design.size() < size) {
      design = join(design, prominent_candidates(model_, size));
      design = without_repeats(design, request_.fixed.size());
    }
    design = design.first(std::min(size, design.size()));
    sampler_.weigh(design);
    return design;
  }

  [[nodiscard]] Design polished(Design design) const {
    // The margin leaves room for the certificate's own.
    const PolishPlan plan{request_.fixed.size(),
                          polish_evaluations(model_, design.size(), request_.effort),
                          enough() * (1 - 1e-6)};
    if (plan.evaluations < 3) return design;
    design = on_root(model_.comm, [&] { return polish(model_, design, plan); });
    balance_weights(model_, design);
    return design;
  }

  /// Small designs have poor local optima, and can afford to start afresh.
  Design best_of_starts(Index size, Random random) {
    const Index rounds = exchange_rounds(size);
    Design best = polished(rounds > 0 ? last_ : drawn(size, random));
    const double cost = (static_cast<double>(sweeps(size)) * sweep_cost(size)) +
                        (300 * evaluation_cost(model_, size));
    const auto starts =
        static_cast<Index>(request_.effort * std::min(restart_operations / cost, 7.0));
    if (starts == 0 || rounds == 0 || size == request_.fixed.size()) return best;
    double least = certify(model_, best).condition();
    for (Index start = 0; start < starts && least > enough(); ++start) {
      Design design = request_.fixed;
      for (Index round = 0; round < rounds; ++round) {
        design = exchanged(design, size, random.stream(start).stream(round), round, false);
      }
      design = polished(std::move(design));
      // The margin keeps rounding from choosing between two copies of one optimum.
      if (const double condition = certify(model_, design).condition();
          condition < 0.9999 * least) {
        least = condition;
        best = std::move(design);
      }
    }
    return best;
  }

  const Model& model_;
  const Sampler& sampler_;
  const Request& request_;
  Design last_;
  Design prominent_;
  Index listed_ = 0;  ///< How many of those were asked for.
  bool warm_ = false;
};

Method make_l2_auto(Settings& job, const Model& model) {
  if (!model.linear()) {
    const char* name = model.sparsity > 0 ? "christoffel" : "boosted";
    return (*Registered<MethodMaker>::find(name))(job, model);
  }
  const std::shared_ptr<const Sampler> sampler = christoffel_sampler(model, 0);
  return {[&model, sampler](const Request& request) {
            Index most = request.fixed.size() + (64 * model.dimension());
            if (model.candidates) {
              const Index all = model.candidates->size() * std::ssize(model.measurements);
              most = std::min(most, request.fixed.size() + all);
            }
            AutoSearch search(model, *sampler, request);
            return search_size(model, request, most,
                               [&](Index size) { return Selection{search(size)}; });
          },
          sampler, false, 1,
          [&model, sampler](const Request& request, Index size) {
            return AutoSearch(model, *sampler, request).work(size);
          }};
}

const Registered<MethodMaker> l2_auto_entry("auto", make_l2_auto);

}  // namespace

Design optimise_weights(const Model& model, const Design& design, double effort) {
  const PolishPlan plan{design.size(), polish_evaluations(model, design.size(), effort)};
  if (plan.evaluations < 3) return design;
  Design result = on_root(model.comm, [&] { return polish(model, design, plan); });
  balance_weights(model, result);
  return result;
}

}  // namespace sonde::l2
