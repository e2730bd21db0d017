#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>

#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

/// What each stage of one design may cost at effort 1, in floating-point operations. Counting
/// them, not seconds, keeps the result the same on a busy machine.
constexpr double stage_operations = 1e11;

Index affordable(double effort, double cost, double most) {
  return std::llround(effort * std::min(stage_operations / cost, most));
}

Index polish_evaluations(const Model& model, Index points, double effort) {
  const auto d = static_cast<double>(model.dimension());
  const auto rows = static_cast<double>(points * model.most_readings());
  if (40 * rows * d > memory_per_rank(model.comm)) return 0;
  const bool moves = !model.candidates && model.point_values();
  return affordable(effort, d * d * ((5 * rows) + (20 * d)), moves ? 300 : 100);
}

/// Gauss's rule makes A'A the identity: on one axis for any size, and on several if its grid has
/// just that many points.
std::optional<Design> gauss_design(const Model& model, Index size) {
  if (model.candidates || !model.point_values()) return std::nullopt;
  const MultiIndex top = highest(model.indices);
  std::vector<AxisRule> rules;
  double count = 1;
  for (std::size_t k = 0; k < top.size() && count <= static_cast<double>(size); ++k) {
    const Index nodes = top.size() == 1 ? std::max<Index>(size, top[k] + 1) : top[k] + 1;
    if (nodes > model.axes[k].measure.max_degree() + 1) return std::nullopt;
    rules.push_back(model.axes[k].rule(nodes));
    count *= static_cast<double>(rules.back().nodes.size());
  }
  if (count != static_cast<double>(size)) return std::nullopt;
  const Dictionary grid = grid_dictionary(Comm(), std::move(rules));
  Design design{points_at(grid.matrix(Block::coordinates)), std::vector<Index>(size)};
  for (Index i = 0; i < size; ++i) design.weights.push_back(count * grid.value(Block::weight, i));
  return design;
}

/// Every allowed candidate, with every kind of measurement.
Design all_candidates(const Model& model, const Dictionary& candidates) {
  std::vector<Index> rows;
  for (Index i = 0; i < candidates.rows(); ++i) {
    if (!candidates.has(Block::allowed) || candidates.value(Block::allowed, i) != 0) {
      rows.push_back(i);
    }
  }
  const Points points = candidates.gather(rows);
  Design all;
  for (Index kind = 0; kind < std::ssize(model.measurements); ++kind) {
    all = join(all, {points, std::vector(points.rows(), kind), std::vector(points.rows(), 1.0)});
  }
  return all;
}

/// Designs of one size after another, each starting from the last.
class AutoSearch {
 public:
  AutoSearch(const Model& model, const Sampler& sampler, const Request& request)
      : model_(model), sampler_(sampler), request_(request), last_(request.fixed) {}

  Design operator()(Index size) {
    const Index fixed = request_.fixed.size();
    if (auto exact = fixed == 0 ? gauss_design(model_, size) : std::nullopt) return *exact;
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
      last_ = step < rounds ? exchanged(size, random) : polished(size, random);
      ++step;
      request_.monitor->checkpoint(stage, state);
    }
    request_.monitor->finished(stage, state());
    warm_ = true;
    return last_;
  }

 private:
  [[nodiscard]] Index pool_size(Index size) const {
    // Rows that stay in the cache are scanned several times faster.
    const Index cached = (Index{1} << 20) / (model_.dimension() * model_.most_readings());
    return std::max(2 * size, std::min(cached, 1000 + (20 * size)));
  }

  /// None where the points are so many that random ones serve, and exchange would be slow.
  [[nodiscard]] Index exchange_rounds(Index size) const {
    const auto m = static_cast<double>(model_.most_readings());
    const auto d = static_cast<double>(model_.dimension());
    const double rows = m * static_cast<double>(size);
    const double cost = 8 * rows * m * static_cast<double>(pool_size(size)) * d;
    if (cost > stage_operations * request_.effort && rows > 8 * d) return 0;
    const bool moves = !model_.candidates && model_.point_values();
    return std::max<Index>(1,
                           affordable(request_.effort, cost, (moves ? 2 : 8) / (warm_ ? 2. : 1.)));
  }

  [[nodiscard]] Design exchanged(Index size, Random random) const {
    const LogEvent event("l2 exchange");
    const Index count = pool_size(size);
    const bool few = model_.candidates && model_.candidates->size() <= 2 * count;
    const Design offered =
        few ? all_candidates(model_, *model_.candidates) : sampler_.draw(random, {0, count});
    Design pool = without_repeats(join(last_, offered), last_.size());
    sampler_.weigh(pool);
    return on_root(model_.comm, [&] {
      Exchange exchange(model_, pool, request_.fixed.size(), last_.size(), size);
      while (std::ssize(exchange.members()) > size) exchange.remove_worst();
      while (std::ssize(exchange.members()) < size && exchange.add_best()) {
      }
      exchange.sweep();
      return pool.subset(exchange.members());
    });
  }

  [[nodiscard]] Design polished(Index size, Random random) const {
    const Index fixed = request_.fixed.size();
    Design design = last_;
    if (exchange_rounds(size) == 0) {
      design = join(request_.fixed, sampler_.draw(random, {fixed, size}));
      design = without_repeats(design, fixed);
      sampler_.weigh(design);
    }
    // The margin leaves room for the certificate's own.
    const PolishPlan plan{fixed, polish_evaluations(model_, size, request_.effort),
                          request_.condition.value_or(1) * (1 - 1e-6)};
    if (plan.evaluations < 3) return design;
    design = on_root(model_.comm, [&] { return polish(model_, design, plan); });
    balance_weights(model_, design);
    return design;
  }

  const Model& model_;
  const Sampler& sampler_;
  const Request& request_;
  Design last_;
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
          sampler};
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
