#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <set>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/select/christoffel.hpp>

#include "select/l2/exchange.hpp"
#include "select/l2/search.hpp"

namespace sonde::l2 {
namespace {

const JobKeys l2_method_keys{"design.theta", "design.redraws", "design.blocks", "design.pool"};

using SharedSampler = std::shared_ptr<const Sampler>;

/// Where a search for a target condition number gives up.
Index sampling_cap(const Model& model) { return std::max<Index>(100'000, 200 * model.dimension()); }

/// An extension must not repeat the earlier design's draws, though it has the same seed.
Random fresh_stream(const Request& request) {
  return request.fixed.size() == 0 ? request.random : request.random.stream(request.fixed.size());
}

/// The fixed points, and as many draws as make `size`.
Design filled_up(const Sampler& sampler, const Request& request, Random random, Index size) {
  Design fixed = request.fixed;
  if (fixed.size() > 0) sampler.weigh(fixed);
  return size > fixed.size() ? join(fixed, sampler.draw(random, {fixed.size(), size})) : fixed;
}

/// A method from its design of a given size.
Method sized_method(const Model& model, SharedSampler sampler,
                    std::function<Selection(const Request&, Index)> attempt) {
  return {[&model, attempt = std::move(attempt)](const Request& request) {
            return search_size(model, request, sampling_cap(model),
                               [&](Index size) { return attempt(request, size); });
          },
          std::move(sampler)};
}

void require_linear(Settings& job, const Model& model, bool point_values) {
  if (model.linear() && (model.point_values() || !point_values)) return;
  job.fail("design.method", "{} needs {}one linear subspace; use auto, christoffel or boosted",
           job.text("design.method"), point_values ? "plain point values and " : "");
}

void refuse_fixed(const Request& request, const char* method) {
  if (request.fixed.size() == 0) return;
  throw InputError("design.method: {} cannot keep fixed or earlier points; use auto or induced",
                   method);
}

SharedSampler read_sampler(Settings& job, const Model& model) {
  return christoffel_sampler(model, job.number("design.theta", 0, 1, 0));
}

Method independent_method(const Model& model, const SharedSampler& sampler) {
  Method method = sized_method(model, sampler, [sampler](const Request& request, Index size) {
    return Selection{filled_up(*sampler, request, fresh_stream(request), size)};
  });
  method.independent = true;
  return method;
}

Method make_l2_monte_carlo(Settings& /*job*/, const Model& model) {
  return independent_method(model, christoffel_sampler(model, 1));
}

Method make_l2_christoffel(Settings& job, const Model& model) {
  return independent_method(model, read_sampler(job, model));
}

/// Redraws until the target holds, and otherwise keeps the best draw.
Method make_l2_boosted(Settings& job, const Model& model) {
  const Index redraws = job.integer("design.redraws", 1, 1'000'000, 20);
  const SharedSampler sampler = read_sampler(job, model);
  Method method =
      sized_method(model, sampler, [&model, sampler, redraws](const Request& request, Index size) {
        Selection best;
        double least = std::numeric_limits<double>::infinity();
        for (Index k = 0; k < redraws && least > request.condition.value_or(1); ++k) {
          request.monitor->progress("redraws", static_cast<double>(k),
                                    static_cast<double>(redraws));
          request.monitor->checkpoint("l2-boosted", [] { return SavedState(); });
          Design design = filled_up(*sampler, request, fresh_stream(request).stream(k), size);
          const double condition = certify(model, design).condition();
          if (k == 0 || condition < least) best.design = std::move(design);
          least = std::min(least, condition);
        }
        return best;
      });
  method.work = [redraws](const Request&, Index) { return Work{static_cast<double>(redraws)}; };
  return method;
}

/// Adds points from the laws of `functions`, and weighs all by the mixture in `shares`.
Design from_mixture(const InducedSampler& induced, const Request& request,
                    std::span<const Index> functions, std::span<const double> shares) {
  const Index count = std::ssize(functions);
  Design design = request.fixed;
  if (count > 0) {
    design = join(design, {induced.draw(functions, fresh_stream(request), design.size()),
                           std::vector<Index>(count)});
  }
  design.weights = induced.density(design.points, shares);
  for (double& weight : design.weights) weight = weight > 0 ? 1 / weight : 1;
  return design;
}

/// Each new point comes from the law that has given the fewest so far.
Method make_l2_induced(Settings& job, const Model& model) {
  require_linear(job, model, true);
  const auto induced = std::make_shared<const InducedSampler>(model);
  const auto attempt = [&model, induced](const Request& request, Index size) {
    const Index d = model.dimension();
    std::vector<double> draws = request.draws;
    if (draws.empty()) {
      draws.assign(d, static_cast<double>(request.fixed.size()) / static_cast<double>(d));
    }
    using Count = std::pair<double, Index>;
    std::priority_queue<Count, std::vector<Count>, std::greater<>> neediest;
    for (Index j = 0; j < d; ++j) neediest.emplace(draws[j], j);
    std::vector<Index> functions;
    for (Index i = request.fixed.size(); i < size; ++i) {
      const Index j = functions.emplace_back(neediest.top().second);
      neediest.pop();
      neediest.emplace(++draws[j], j);
    }
    std::vector<double> shares = draws;
    scale(shares, 1 / std::accumulate(draws.begin(), draws.end(), 0.0));
    return Selection{from_mixture(*induced, request, functions, shares), draws};
  };
  return sized_method(model, christoffel_sampler(model, 0), attempt);
}

/// The model's functions, then those that follow in its family, up to `count` in all.
std::shared_ptr<const Model> longer_model(Settings& job, const Model& model, Index count) {
  std::vector<MultiIndex> indices = model.indices;
  const std::set<MultiIndex> own(indices.begin(), indices.end());
  for (MultiIndex& index : first_indices(model.family, count)) {
    if (std::ssize(indices) < count && !own.contains(index)) indices.push_back(std::move(index));
  }
  const MultiIndex top = highest(indices);
  for (std::size_t k = 0; k < top.size(); ++k) {
    const AxisMeasure& law = model.axes[k].measure;
    if (top[k] <= law.max_degree()) continue;
    job.fail("design.blocks", "the tail reaches degree {} in {}, past the limit of {}; use fewer",
             top[k], law.name, law.max_degree());
  }
  auto longer = std::make_shared<Model>(product_model(model.comm, model.axes, std::move(indices)));
  longer->candidates = model.candidates;
  return longer;
}

/// Half the mass is Christoffel's; block l = 1, 2, ... holds functions 2^(l-1) d to 2^l d, and has
/// a share of the other half in proportion to 1 / l^2.
Method make_l2_tail(Settings& job, const Model& model) {
  require_linear(job, model, true);
  if (model.domain) job.fail("design.method", "tail needs a product measure in space.measure");
  const Index d = model.dimension();
  const Index blocks = job.integer("design.blocks", 1, 6, 2);
  const auto longer = longer_model(job, model, d << blocks);
  std::vector<double> shares(d, 0);
  for (Index l = 1; l <= blocks; ++l) {
    shares.resize(d << l, 1 / static_cast<double>(l * l * (d << (l - 1))));
  }
  scale(shares, 0.5 / std::accumulate(shares.begin(), shares.end(), 0.0));
  std::fill_n(shares.begin(), d, 0.5 / static_cast<double>(d));
  const auto induced = std::make_shared<const InducedSampler>(*longer);
  const auto attempt = [longer, induced, shares](const Request& request, Index size) {
    std::vector<double> running(shares.size());
    std::partial_sum(shares.begin(), shares.end(), running.begin());
    const Random choice = fresh_stream(request).stream(1005);
    std::vector<Index> functions;
    for (Index i = request.fixed.size(); i < size; ++i) {
      functions.push_back(std::upper_bound(running.begin(), running.end() - 1, choice.uniform(i)) -
                          running.begin());
    }
    return Selection{from_mixture(*induced, request, functions, shares)};
  };
  return sized_method(model, christoffel_sampler(model, 0), attempt);
}

Method make_l2_volume_rescaled(Settings& job, const Model& model) {
  require_linear(job, model, true);
  const SharedSampler sampler = christoffel_sampler(model, 0);
  return {[&model, sampler](const Request& request) {
            refuse_fixed(request, "volume-rescaled");
            const Random random = request.random.stream(1006);
            Request rest = request;
            const auto functions =
                model.to_columns.empty() ? model.basis : tabulated_subspace(model.dimension());
            rest.fixed.points = draw_projection_process(
                [&](Range draws) { return sampler->draw(random, draws).points; }, *functions,
                model.to_columns, random.stream(1007));
            rest.fixed.kinds.resize(model.dimension());
            return search_size(model, request, sampling_cap(model), [&](Index size) {
              return Selection{filled_up(*sampler, rest, request.random, size).first(size)};
            });
          },
          sampler};
}

/// The Christoffel sample that a method thins out.
class Pool {
 public:
  Pool(Settings& job, const Model& model, SharedSampler sampler)
      : model_(&model), sampler_(std::move(sampler)) {
    const auto d = static_cast<double>(model.dimension());
    least_ = job.integer("design.pool", 1, most_design_points,
                         std::llround(8 * d * std::log(2 * d)) + 64);
  }
  [[nodiscard]] double values(const Request& request) const {
    return static_cast<double>(size(request) * model_->most_readings() * model_->dimension());
  }
  [[nodiscard]] Index size(const Request& request) const {
    return std::max(least_ + request.fixed.size(), 2 * request.points.value_or(0));
  }
  [[nodiscard]] Design draw(const Request& request) const {
    require_memory("design.pool", 16 * values(request), memory_per_rank(model_->comm));
    return filled_up(*sampler_, request, fresh_stream(request), size(request));
  }

 private:
  const Model* model_;
  SharedSampler sampler_;
  Index least_;
};

Method make_l2_bss(Settings& job, const Model& model) {
  require_linear(job, model, false);
  const SharedSampler sampler = christoffel_sampler(model, 0);
  const Pool source(job, model, sampler);
  const Index d = model.dimension();
  const auto select = [&model, source, d](const Request& request) {
    refuse_fixed(request, "bss");
    const Design pool = source.draw(request);
    return search_size(model, request, std::max(pool.size(), d + 1), [&](Index size) {
      Design design = on_root(model.comm, [&] {
        return sparsify(model, pool, std::max(size, d + 1), *request.monitor);
      });
      balance_weights(model, design);
      return Selection{design};
    });
  };
  const auto work = [&model, source, d](const Request& request, Index size) {
    const double values = source.values(request);
    const auto steps = static_cast<double>(400 * size * model.most_readings() * d * d);
    return Work{2, (3 * values * static_cast<double>(d)) + steps, 16 * values};
  };
  return {select, sampler, false, d + 1, work};
}

/// The pool in reverse order of removal, so that each prefix is a pruned design.
Design ranked_by_pruning(const Model& model, Design pool, const Request& request) {
  const Index least = request.condition ? least_points(model, request) : *request.points;
  // Starting afresh from time to time drops the removed points from the products.
  for (Index size = pool.size(); size > least;) {
    request.monitor->progress("pruning", static_cast<double>(pool.size() - size),
                              static_cast<double>(pool.size() - least));
    request.monitor->checkpoint("l2-pruning", [] { return SavedState(); });
    const Index next = std::max(least, 2 * size / 3);
    pool = on_root(model.comm, [&] {
      Exchange exchange(model, pool.first(size), request.fixed.size(), size, size);
      const std::vector<Index> removed = exchange.resize(next);
      std::vector<Index> order = exchange.members();
      order.insert(order.end(), removed.rbegin(), removed.rend());
      for (Index i = size; i < pool.size(); ++i) order.push_back(i);
      return pool.subset(order);
    });
    size = next;
  }
  return pool;
}

Method make_l2_pruning(Settings& job, const Model& model) {
  require_linear(job, model, false);
  const SharedSampler sampler = read_sampler(job, model);
  const Pool source(job, model, sampler);
  Method method{[&model, source](const Request& request) {
                  const Design ranked = ranked_by_pruning(model, source.draw(request), request);
                  return search_size(model, request, ranked.size(),
                                     [&](Index size) { return Selection{ranked.first(size)}; });
                },
                sampler};
  method.work = [&model, source](const Request& request, Index /*size*/) {
    const double values = source.values(request);
    const auto rows = static_cast<double>(source.size(request) * model.most_readings());
    return Work{1, values * rows, 16 * values};
  };
  return method;
}

const Registered<MethodMaker> l2_monte_carlo_entry("monte-carlo", make_l2_monte_carlo);
const Registered<MethodMaker> l2_christoffel_entry("christoffel", make_l2_christoffel);
const Registered<MethodMaker> l2_boosted_entry("boosted", make_l2_boosted);
const Registered<MethodMaker> l2_induced_entry("induced", make_l2_induced);
const Registered<MethodMaker> l2_tail_entry("tail", make_l2_tail);
const Registered<MethodMaker> l2_volume_entry("volume-rescaled", make_l2_volume_rescaled);
const Registered<MethodMaker> l2_bss_entry("bss", make_l2_bss);
const Registered<MethodMaker> l2_pruning_entry("pruning", make_l2_pruning);

}  // namespace
}  // namespace sonde::l2
