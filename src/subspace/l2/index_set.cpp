#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <sonde/subspace/l2/index_set.hpp>
#include <tuple>

namespace sonde::l2 {
namespace {

using Shape = IndexFamily::Shape;

/// The cost of a multi-index once `function` joins it on `axis`. It rises with the order.
double cost_with(const IndexFamily& family, double cost, std::size_t axis, int function) {
  const int level = family.periodic ? (function + 1) / 2 : function;
  const double a = family.anisotropy[axis];
  if (family.shape == Shape::tensor) return std::max(cost, a * level);
  return cost + (a * (family.shape == Shape::total_degree ? level : std::log1p(level)));
}

/// Costs that differ by rounding alone compare equal.
Index cost_key(double cost) { return std::llround(cost * 1e8); }

int index_sum(const MultiIndex& index) { return std::accumulate(index.begin(), index.end(), 0); }

struct RankedIndex {
  Index cost;
  int sum;
  MultiIndex index;
  bool operator<(const RankedIndex& other) const {
    return std::tie(cost, sum, other.index) < std::tie(other.cost, other.sum, index);
  }
};

RankedIndex ranked(const IndexFamily& family, MultiIndex index) {
  double cost = 0;
  for (std::size_t k = 0; k < index.size(); ++k) {
    if (index[k] > 0) cost = cost_with(family, cost, k, index[k]);
  }
  return {cost_key(cost), index_sum(index), std::move(index)};
}

/// The size to expect of a coefficient, from those below it; negative if one of them is absent.
double expected_amplitude(const std::map<MultiIndex, double>& known, MultiIndex index) {
  double log_sum = 0;
  int parents = 0;
  for (int& entry : index) {
    if (entry == 0) continue;
    --entry;
    const auto parent = known.find(index);
    if (parent == known.end()) return -1;
    double amplitude = parent->second;
    // Even and odd functions have every other coefficient zero.
    --entry;
    if (const auto before = known.find(index); before != known.end()) {
      amplitude = std::max(amplitude, before->second / 50);
    }
    entry += 2;
    log_sum += std::log(amplitude + 1e-300);
    ++parents;
  }
  return std::exp(log_sum / parents);
}

}  // namespace

SetSize set_size(const IndexFamily& family, double order) {
  const double budget = family.shape == Shape::hyperbolic_cross ? std::log1p(order) : order;
  // How many multi-indices of the axes so far have each cost.
  std::map<Index, std::pair<double, double>> costs{{0, {0.0, 1.0}}};
  SetSize size{1};
  Index steps = 0;
  for (std::size_t k = 0; k < family.anisotropy.size() && size.exact; ++k) {
    decltype(costs) next;
    double count = 0;
    for (const auto& [key, entry] : costs) {
      for (int function = 0; size.exact; ++function) {
        double cost = cost_with(family, entry.first, k, function);
        if (cost_key(cost) > cost_key(budget)) break;
        if (family.shape == Shape::tensor) cost = 0;
        next.try_emplace(cost_key(cost), cost, 0).first->second.second += entry.second;
        count += entry.second;
        size.exact = ++steps < 3'000'000;
      }
    }
    size.count = std::max(size.count, count);
    costs = std::move(next);
  }
  return size;
}

std::vector<MultiIndex> first_indices(const IndexFamily& family, Index count) {
  std::vector<MultiIndex> indices;
  std::set<RankedIndex> waiting{ranked(family, MultiIndex(family.anisotropy.size()))};
  while (std::ssize(indices) < count) {
    indices.push_back(std::move(waiting.extract(waiting.begin()).value().index));
    // Raising only the last axis in use, or a later one, reaches each multi-index once.
    for (Index k = std::ssize(indices.back()) - 1; k >= 0; --k) {
      MultiIndex child = indices.back();
      ++child[k];
      waiting.insert(ranked(family, std::move(child)));
      if (std::ssize(waiting) > count) waiting.erase(std::prev(waiting.end()));
      if (indices.back()[k] > 0) break;
    }
  }
  return indices;
}

MultiIndex highest(const std::vector<MultiIndex>& indices) {
  MultiIndex top = indices.front();
  for (const MultiIndex& index : indices) {
    for (std::size_t k = 0; k < top.size(); ++k) top[k] = std::max(top[k], index[k]);
  }
  return top;
}

std::vector<MultiIndex> grow(std::vector<MultiIndex> indices, std::span<const double> amplitudes,
                             Index count) {
  std::map<MultiIndex, double> known;
  double spread = 0;
  for (std::size_t j = 0; j < indices.size(); ++j) {
    known[indices[j]] = amplitudes[j];
    if (index_sum(indices[j]) > 0) spread = std::hypot(spread, amplitudes[j]);
  }
  // The mean says nothing about smoothness.
  known[MultiIndex(indices.front().size())] = spread;

  std::map<MultiIndex, double> margin;
  const auto offer_children = [&](MultiIndex index) {
    for (int& entry : index) {
      ++entry;
      const double amplitude = known.contains(index) ? -1 : expected_amplitude(known, index);
      if (amplitude >= 0) margin[index] = amplitude;
      --entry;
    }
  };
  for (const auto& row : known) offer_children(row.first);
  for (Index step = 0; step < count; ++step) {
    // Every fifth goes to the lowest degree, which finds terms that zero coefficients hide.
    const bool explore = step % 5 == 4;
    const auto best = std::ranges::max_element(margin, {}, [&](const auto& row) {
      return std::pair(explore ? -index_sum(row.first) : 0, row.second);
    });
    indices.push_back(best->first);
    known[best->first] = best->second / 3;
    margin.erase(best);
    offer_children(indices.back());
  }
  return indices;
}

}  // namespace sonde::l2
