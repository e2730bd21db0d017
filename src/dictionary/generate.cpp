#include <algorithm>
#include <bit>
#include <boost/random/sobol.hpp>
#include <cmath>
#include <numbers>
#include <sonde/dictionary/generate.hpp>

namespace sonde {

namespace {

/// `t` in [0, 1]; rounding never takes the result outside the interval.
double along(Interval interval, double t) {
  const double x = interval.low + (t * (interval.high - interval.low));
  return x < interval.high ? x : interval.high;
}

/// `fill(first_index, out)` writes one tile.
std::shared_ptr<const TileSource> generated_block(Range mine, Index width, const auto& fill) {
  return computed_block(
      width, [mine, fill](Index tile, double* out) { fill(mine.begin + (tile * tile_rows), out); });
}

Dictionary generated_points(Comm comm, Index size, Index axes, const auto& fill) {
  Candidates local(comm.share(size));
  local.attach(Block::coordinates, generated_block(comm.share(size), axes, fill));
  return {comm, std::move(local)};
}

SONDE_VECTORISED void fill_uniform(Random random, Interval interval, Index first, double* out) {
  for (Index i = 0; i < tile_rows; ++i) out[i] = along(interval, random.uniform(first + i));
}

/// Row b holds, for each axis, what bit b of an index's Gray code flips.
std::vector<std::uint64_t> sobol_directions(Index axes) {
  std::vector<std::uint64_t> directions;
  boost::random::sobol engine(axes);
  for (int bit = 0; bit < 62; ++bit) {
    // The engine skips the origin, and the index whose Gray code is 2^b is 2^(b+1) - 1.
    engine.seed((std::uint64_t{2} << bit) - 2);
    for (Index a = 0; a < axes; ++a) directions.push_back(engine());
  }
  return directions;
}

/// Calls `use(row, node)` with the node on `axis` of each row of the tile at `first`.
void for_each_node(const std::vector<AxisRule>& rules, std::size_t axis, Index first, auto use) {
  Index period = 1;
  for (std::size_t a = axis + 1; a < rules.size(); ++a) period *= std::ssize(rules[a].nodes);
  const Index count = std::ssize(rules[axis].nodes);
  Index node = first / period % count;
  Index phase = first % period;
  for (Index row = 0; row < tile_rows; ++row) {
    use(row, node);
    if (++phase < period) continue;
    phase = 0;
    if (++node == count) node = 0;
  }
}

/// One Newton step towards the roots of the Legendre polynomial of that degree, with the weights
/// that belong to them.
SONDE_VECTORISED void refine_gauss_nodes(Index degree, double* __restrict x,
                                         double* __restrict weights) {
  std::array<double, tile_rows> value{};
  std::array<double, tile_rows> previous{};
  value.fill(1);
  for (Index k = 1; k <= degree; ++k) {
    const double back = 1 - (1 / static_cast<double>(k));
    for (Index i = 0; i < tile_rows; ++i) {
      const double next = ((1 + back) * x[i] * value[i]) - (back * previous[i]);
      previous[i] = value[i];
      value[i] = next;
    }
  }
  for (Index i = 0; i < tile_rows; ++i) {
    const double gap = (1 - x[i]) * (1 + x[i]);
    const double slope = static_cast<double>(degree) * (previous[i] - (x[i] * value[i])) / gap;
    weights[i] = 1 / (gap * slope * slope);
    x[i] -= value[i] / slope;
  }
}

}  // namespace

AxisRule equispaced(Interval interval, Index count) {
  AxisRule rule;
  const auto steps = static_cast<double>(count - 1);
  const double centre = (interval.low + interval.high) / 2;
  for (Index i = 0; i < count; ++i) {
    // From the centre, so that a symmetric interval gets exactly symmetric nodes.
    const double offset = count == 1 ? 0 : ((2 * static_cast<double>(i)) - steps) / (2 * steps);
    const double node = centre + (offset * (interval.high - interval.low));
    rule.nodes.push_back(std::clamp(node, interval.low, interval.high));
  }
  return rule;
}

AxisRule gauss_legendre(Interval interval, Index count) {
  AxisRule rule{std::vector<double>(count), std::vector<double>(count)};
  const auto n = static_cast<double>(count);
  const double centre = (interval.low + interval.high) / 2;
  const double radius = (interval.high - interval.low) / 2;
  const Index half = (count + 1) / 2;
  std::array<double, tile_rows> x{};
  std::array<double, tile_rows> weights{};
  for (Index first = 0; first < half; first += tile_rows) {
    const Index rows = std::min(tile_rows, half - first);
    for (Index i = 0; i < rows; ++i) {
      x[i] = std::cos(std::numbers::pi * (static_cast<double>(first + i) + 0.75) / (n + 0.5));
    }
    for (int step = 0; step < 5; ++step) refine_gauss_nodes(count, x.data(), weights.data());
    for (Index i = 0; i < rows; ++i) {
      const Index mirror = count - 1 - first - i;
      rule.nodes[first + i] = centre - (radius * x[i]);
      rule.nodes[mirror] = centre + (radius * x[i]);
      rule.weights[first + i] = rule.weights[mirror] = weights[i];
    }
  }
  return rule;
}

Dictionary uniform_dictionary(Comm comm, const Box& box, Index size, Random random) {
  return generated_points(comm, size, std::ssize(box), [box, random](Index first, double* out) {
    for (Index a = 0; a < std::ssize(box); ++a) {
      fill_uniform(random.stream(a), box[a], first, column(out, a));
    }
  });
}

Dictionary sobol_dictionary(Comm comm, const Box& box, Index size) {
  const Index axes = std::ssize(box);
  const auto fill = [box, axes, directions = sobol_directions(axes)](Index first, double* out) {
    const auto start = static_cast<std::uint64_t>(first);
    for (Index a = 0; a < axes; ++a) {
      const auto direction = [&](std::uint64_t bits) {
        return directions[(std::countr_zero(bits) * axes) + a];
      };
      std::uint64_t state = 0;
      for (auto gray = start ^ (start >> 1); gray != 0; gray &= gray - 1) state ^= direction(gray);
      for (Index i = 0; i < tile_rows; ++i) {
        const auto digits = static_cast<Index>(state >> 11);
        column(out, a)[i] = along(box[a], static_cast<double>(digits) * 0x1p-53);
        state ^= direction(start + i + 1);
      }
    }
  };
  return generated_points(comm, size, axes, fill);
}

Dictionary grid_dictionary(Comm comm, std::vector<AxisRule> axis_rules) {
  const auto rules = std::make_shared<const std::vector<AxisRule>>(std::move(axis_rules));
  const Index axes = std::ssize(*rules);
  Geometry geometry;
  geometry.axis_names = geometry.dimension_names = default_axis_names(axes);
  Index size = 1;
  for (Index a = 0; a < axes; ++a) {
    const std::string& name = geometry.axis_names[a];
    geometry.shape.push_back(std::ssize((*rules)[a].nodes));
    geometry.grid_coordinates.push_back({name, {name}, (*rules)[a].nodes, {}});
    size *= geometry.shape.back();
  }
  const auto fill_nodes = [rules, axes](Index first, double* out) {
    for (Index a = 0; a < axes; ++a) {
      const double* nodes = (*rules)[a].nodes.data();
      for_each_node(*rules, a, first,
                    [&](Index i, Index node) { column(out, a)[i] = nodes[node]; });
    }
  };
  const auto fill_weights = [rules, axes](Index first, double* out) {
    std::fill_n(out, tile_rows, 1.0);
    for (Index a = 0; a < axes; ++a) {
      const std::vector<double>& weights = (*rules)[a].weights;
      if (weights.empty()) continue;
      for_each_node(*rules, a, first, [&](Index i, Index node) { out[i] *= weights[node]; });
    }
  };
  const Range mine = comm.share(size);
  Candidates local(mine);
  local.attach(Block::coordinates, generated_block(mine, axes, fill_nodes));
  if (std::ranges::any_of(*rules, [](const AxisRule& rule) { return !rule.weights.empty(); })) {
    local.attach(Block::weight, generated_block(mine, 1, fill_weights));
  }
  return {comm, std::move(local), std::move(geometry)};
}

}  // namespace sonde
