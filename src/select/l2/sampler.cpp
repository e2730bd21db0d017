#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/density.hpp>
#include <sonde/select/l2/sampler.hpp>
#include <sonde/subspace/l2/domain_basis.hpp>

namespace sonde::l2 {

/// phi_j^2 on the candidates.
class CandidateLaws : public Density {
 public:
  using Density::Density;
};

namespace {

/// `fill`'s `width` columns at each point, as points x width. The ranks share the work.
Matrix tabulate_at(Comm comm, const Points& points, Index width,
                   const std::function<void(const Tile&, double*)>& fill) {
  Matrix values(points.rows(), width);
  const TileBuffer buffer(width);
  const Range mine = comm.share(points.tiles());
  for (Index t = mine.begin; t < mine.end; ++t) {
    fill(points.tile(t), buffer.data());
    for (Index j = 0; j < width; ++j) {
      std::copy_n(buffer[j], points.tile(t).rows(), &values(t * tile_rows, j));
    }
  }
  comm.reduce(values.values(), MPI_SUM);
  return values;
}

/// Point i comes from law `laws[i]`.
Points draw_from_laws(const Density& density, std::span<const Index> laws, Random random,
                      Index first) {
  std::vector<std::pair<Index, Index>> hits;
  for (Index i = 0, end = 0; i < std::ssize(laws); i = end) {
    while (end < std::ssize(laws) && laws[end] == laws[i]) ++end;
    if (density.mass(laws[i]) == 0) {
      throw InputError("the subspace vanishes at every candidate that is allowed");
    }
    for (const auto& hit : density.locate(random, {first + i, first + end}, laws[i])) {
      hits.emplace_back(hit.row, hit.draw - first);
    }
  }
  std::ranges::sort(hits);
  std::vector<Index> rows;
  std::vector<Index> numbers;
  for (const auto& [row, number] : hits) {
    rows.push_back(row);
    numbers.push_back(number);
  }
  numbers = density.dictionary().comm().concatenate(numbers);
  std::vector<Index> order(numbers.size());
  for (Index i = 0; i < std::ssize(numbers); ++i) order[numbers[i]] = i;
  return density.dictionary().gather(rows).subset(order);
}

/// The golden ratio's multiples keep every prefix of the draws close to the masses' proportions.
std::vector<Index> kinds_of_draws(std::span<const double> masses, Random random, Range draws) {
  std::vector<double> running(masses.size());
  std::partial_sum(masses.begin(), masses.end(), running.begin());
  const double start = random.stream(1001).uniform(0);
  std::vector<Index> kinds;
  for (Index i = draws.begin; i < draws.end; ++i) {
    const double level = std::fmod(start + (static_cast<double>(i) * std::numbers::phi), 1.0);
    kinds.push_back(std::upper_bound(running.begin(), running.end() - 1, level * running.back()) -
                    running.begin());
  }
  return kinds;
}

/// Points off any dictionary, with indices that tell the draws apart.
Points numbered_points(const Matrix& coordinates, Index first) {
  std::vector<Index> indices(coordinates.rows());
  for (Index i = 0; i < coordinates.rows(); ++i) indices[i] = -1 - first - i;
  Points points(std::move(indices));
  points.attach(Block::coordinates, coordinates);
  return points;
}

/// The largest value of the Christoffel function, which is at a corner of the support.
double corner_value(const Model& model) {
  Matrix corner(1, std::ssize(model.axes));
  for (Index k = 0; k < corner.cols(); ++k) {
    const AxisMeasure& law = model.axes[k].measure;
    const Interval t = law.support();
    if (!std::isfinite(t.high - t.low)) return std::numeric_limits<double>::infinity();
    const bool high = law.high_exponent + t.high >= law.low_exponent - t.low;
    corner(0, k) = high ? law.bounds.high : law.bounds.low;
  }
  double sum = 0;
  for (Index kind = 0; kind < std::ssize(model.measurements); ++kind) {
    sum = std::max(sum, christoffel_values(model, {points_at(corner), {kind}, {1}}).front());
  }
  return sum * static_cast<double>(model.measurements.size());
}

/// Point values under a product measure: a mixture of products, drawn axis by axis.
class MixtureSampler final : public Sampler {
 public:
  MixtureSampler(const Model& model, double theta)
      : model_(&model), induced_(model), theta_(theta) {}

  [[nodiscard]] Design draw(Random random, Range draws) const override {
    const Random mixing = random.stream(1002);
    const Random choice = random.stream(1003);
    std::vector<Index> functions;
    for (Index i = draws.begin; i < draws.end; ++i) {
      functions.push_back(mixing.uniform(i) < theta_ ? -1 : choice.below(model_->dimension(), i));
    }
    Design design{induced_.draw(functions, random, draws.begin), std::vector<Index>(draws.size())};
    weigh(design);
    return design;
  }
  void weigh(Design& design) const override {
    design.weights.assign(design.size(), 1);
    if (theta_ == 1) return;
    const Index d = model_->dimension();
    design.weights =
        induced_.density(design.points, std::vector(d, (1 - theta_) / static_cast<double>(d)));
    for (double& weight : design.weights) weight = 1 / (theta_ + weight);
  }
  [[nodiscard]] double kappa() const override {
    return 1 / ((theta_ / corner_value(*model_)) +
                ((1 - theta_) / static_cast<double>(model_->dimension())));
  }

 private:
  const Model* model_;
  InducedSampler induced_;
  double theta_;
};

/// Any other model under a product measure, by rejection from the mixture. A pilot sample sets
/// each kind's envelope; the density is cut off there, and the weights are the cut density's.
class RejectionSampler final : public Sampler {
 public:
  RejectionSampler(const Model& model, double theta)
      : model_(&model), proposals_(model, theta == 1 ? 1 : theta / 2), theta_(theta) {
    const Index count = std::ssize(model.measurements);
    Design pilot = proposals_.draw(Random(0), {0, 8192});
    const auto size = static_cast<double>(pilot.size());
    std::vector<std::vector<double>> values;
    for (Index kind = 0; kind < count; ++kind) {
      pilot.kinds.assign(pilot.size(), kind);
      values.push_back(christoffel_values(model, pilot));
      total_ += dot(values.back(), pilot.weights) / size;
    }
    for (std::vector<double>& ratios : values) {
      masses_.push_back((theta / static_cast<double>(count)) +
                        ((1 - theta) * dot(ratios, pilot.weights) / size / total_));
      for (Index i = 0; i < pilot.size(); ++i) ratios[i] = mixed(ratios[i]) * pilot.weights[i];
      envelopes_.push_back(std::ranges::max(ratios));
    }
  }

  [[nodiscard]] Design draw(Random random, Range draws) const override {
    Design design{{}, kinds_of_draws(masses_, random, draws), std::vector<double>(draws.size())};
    Matrix coordinates(draws.size(), std::ssize(model_->axes));
    for (Index round = 0, left = draws.size(); left > 0; ++round) {
      const Random own = random.stream(2000 + round);
      std::vector<Index> waiting;
      for (Index i = 0; i < draws.size(); ++i) {
        if (design.weights[i] == 0) waiting.push_back(i);
      }
      Design offered = proposals_.draw(own, draws);
      offered.kinds = design.kinds;
      offered = offered.subset(waiting);
      const std::vector<double> density = cut_density(offered);
      for (Index i = 0; i < offered.size(); ++i) {
        const double level = own.stream(1004).uniform(draws.begin + waiting[i]);
        if (level * envelopes_[offered.kinds[i]] >= density[i] * offered.weights[i]) continue;
        design.weights[waiting[i]] = 1 / density[i];
        for (Index k = 0; k < coordinates.cols(); ++k) {
          coordinates(waiting[i], k) = offered.points.value(Block::coordinates, i, k);
        }
        --left;
      }
    }
    design.points = numbered_points(coordinates, draws.begin);
    return design;
  }
  void weigh(Design& design) const override {
    proposals_.weigh(design);
    design.weights = cut_density(design);
    for (double& weight : design.weights) weight = weight > 0 ? 1 / weight : 1;
  }
  [[nodiscard]] double kappa() const override {
    return 1 / ((theta_ / corner_value(*model_)) + ((1 - theta_) / total_));
  }

 private:
  [[nodiscard]] double mixed(double christoffel) const {
    return (theta_ / static_cast<double>(model_->measurements.size())) +
           ((1 - theta_) * christoffel / total_);
  }
  /// At points that have the proposals' weights.
  [[nodiscard]] std::vector<double> cut_density(const Design& offered) const {
    std::vector<double> density = christoffel_values(*model_, offered);
    for (Index i = 0; i < offered.size(); ++i) {
      density[i] = std::min(mixed(density[i]), envelopes_[offered.kinds[i]] / offered.weights[i]);
    }
    return density;
  }

  const Model* model_;
  MixtureSampler proposals_;
  double theta_;
  double total_ = 0;  ///< The sum over the kinds of the Christoffel function's mean.
  std::vector<double> masses_;
  std::vector<double> envelopes_;
};

/// Any model with candidates.
class CandidateSampler final : public Sampler {
 public:
  CandidateSampler(const Model& model, const Dictionary& candidates, double theta)
      : model_(&model), theta_(theta) {
    const Index count = std::ssize(model.measurements);
    const ChristoffelFunction christoffel(model);
    auto values = std::make_shared<TileArray>(model.comm, candidates.rows(), count);
    double largest = 0;
    for (Index t = 0; t < candidates.tiles(); ++t) {
      christoffel(candidates.tile(t), values->tile(t));
      for (Index kind = 0; kind < count; ++kind) {
        const double* own = column(values->tile(t), kind);
        largest = std::max(largest, *std::max_element(own, own + candidates.tile(t).rows()));
      }
    }
    const double weight = total_weight(candidates);
    density_ = std::make_unique<Density>(candidates, values);
    for (Index kind = 0; kind < count; ++kind) total_ += density_->mass(kind) / weight;
    if (total_ == 0) throw InputError("the subspace vanishes at every candidate that is allowed");
    if (theta > 0) {
      for (Index t = 0; t < candidates.tiles(); ++t) {
        for (double& value : std::span(values->tile(t), count * tile_rows)) value = mixed(value);
      }
      density_ = std::make_unique<Density>(candidates, values);
    }
    for (Index kind = 0; kind < count; ++kind) masses_.push_back(density_->mass(kind));
    if (theta > 0) allowed_ = std::accumulate(masses_.begin(), masses_.end(), 0.0) / weight;
    largest = model.comm.max(largest);
    kappa_ = allowed_ * largest / mixed(largest);
  }

  [[nodiscard]] Design draw(Random random, Range draws) const override {
    Design design{{}, kinds_of_draws(masses_, random, draws)};
    design.points = draw_from_laws(*density_, design.kinds, random, draws.begin);
    weigh(design);
    return design;
  }
  void weigh(Design& design) const override {
    design.weights = christoffel_values(*model_, design);
    for (double& weight : design.weights) weight = mixed(weight) > 0 ? allowed_ / mixed(weight) : 1;
  }
  [[nodiscard]] double kappa() const override { return kappa_; }

 private:
  [[nodiscard]] double mixed(double christoffel) const {
    return (theta_ / static_cast<double>(model_->measurements.size())) +
           ((1 - theta_) * christoffel / total_);
  }

  const Model* model_;
  double theta_;
  double total_ = 0;
  double allowed_ = 1;  ///< The mixed density's mass on the allowed candidates.
  double kappa_ = 0;
  std::vector<double> masses_;
  std::unique_ptr<Density> density_;
};

}  // namespace

std::vector<double> christoffel_values(const Model& model, const Design& design) {
  const ChristoffelFunction christoffel(model);
  const Matrix all = tabulate_at(model.comm, design.points, std::ssize(model.measurements),
                                 std::cref(christoffel));
  std::vector<double> values(design.size());
  for (Index i = 0; i < design.size(); ++i) values[i] = all(i, design.kinds[i]);
  return values;
}

std::unique_ptr<Sampler> christoffel_sampler(const Model& model, double theta) {
  if (model.candidates) return std::make_unique<CandidateSampler>(model, *model.candidates, theta);
  if (model.linear() && model.point_values()) return std::make_unique<MixtureSampler>(model, theta);
  return std::make_unique<RejectionSampler>(model, theta);
}

InducedSampler::InducedSampler(const Model& model) : model_(&model) {
  if (model.candidates) {
    const Index d = model.dimension();
    const auto squares = [candidates = *model.candidates, basis = model.basis, d](Index t,
                                                                                  double* out) {
      basis->evaluate(candidates.tile(t), 0, out);
      for (double& value : std::span(out, d * tile_rows)) value *= value;
    };
    on_candidates_ = std::make_shared<CandidateLaws>(*model.candidates, computed_block(d, squares));
    return;
  }
  const MultiIndex top = highest(model.indices);
  for (std::size_t k = 0; k < top.size(); ++k) laws_.emplace_back(model.axes[k], top[k]);
}

Points InducedSampler::draw(std::span<const Index> functions, Random random, Index first) const {
  if (on_candidates_) return draw_from_laws(*on_candidates_, functions, random, first);
  const Index count = std::ssize(functions);
  Matrix coordinates(count, std::ssize(laws_));
  std::vector<int> degrees(count);
  std::vector<double> levels(count);
  for (Index k = 0; k < coordinates.cols(); ++k) {
    const Random own = random.stream(k);
    for (Index i = 0; i < count; ++i) {
      degrees[i] = functions[i] < 0 ? 0 : model_->indices[functions[i]][k];
      levels[i] = own.uniform(first + i);
    }
    std::ranges::copy(laws_[k].quantiles(degrees, levels), coordinates.col(k).begin());
  }
  return numbered_points(coordinates, first);
}

std::vector<double> InducedSampler::density(const Points& points,
                                            std::span<const double> shares) const {
  const TileBuffer phi(model_->dimension());
  const Matrix sums = tabulate_at(model_->comm, points, 1, [&](const Tile& tile, double* out) {
    model_->basis->evaluate(tile, 0, phi.data());
    row_products(phi.data(), phi.data(), phi.width(), out, shares);
  });
  return {sums.values().begin(), sums.values().end()};
}

}  // namespace sonde::l2
