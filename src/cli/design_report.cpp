// A design's results and summary.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <sonde/certificate/certificate.hpp>

#include "cli/design.hpp"

namespace sonde {
namespace {

/// Enough for a picture of the domain.
constexpr Index pictured_candidates = 10'000;
/// What `certify` measures the supported dimension by, unless the job has a target.
constexpr double customary_mu = 2;

/// The inherited ids, and p1, p2, ... by position for the other points.
std::vector<std::string> ids_with_fresh_ones(std::vector<std::string> ids, Index count) {
  std::set<std::string> taken;
  for (std::string id : ids) {
    // Tables of values are matched in any letter case.
    std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::tolower(c); });
    taken.insert(std::move(id));
  }
  ids.resize(count);
  Index number = 0;
  for (Index i = 0; i < count; ++i) {
    if (!ids[i].empty()) continue;
    number = std::max(number, i) + 1;
    while (taken.contains(fmt::format("p{}", number))) ++number;
    ids[i] = fmt::format("p{}", number);
  }
  return ids;
}

class DesignReport {
 public:
  DesignReport(const Problem& problem, const DesignTask& task, const Selection& selection)
      : problem_(problem),
        task_(task),
        selection_(selection),
        factors_(factorise(*problem.space, *problem.subspace, selection.points)),
        certificate_(certify(factors_)) {}

  Outcome compile() && {
    report_points();
    report_snapping();
    report_cost();
    report_certificate();
    report_failures();
    if (task_.given) report_supported_dimension();
    report_target();
    return std::move(outcome_);
  }

 private:
  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    outcome_.summary += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  [[nodiscard]] Index size() const { return selection_.points.rows(); }
  [[nodiscard]] Index kept() const { return task_.request.constraints.fixed.rows(); }
  [[nodiscard]] const std::string& id(Index point) const {
    return std::get<std::vector<std::string>>(
        outcome_.results.datasets.at("/design/id").values)[point];
  }

  void report_points() {
    Results& results = outcome_.results;
    const Dictionary& dictionary = problem_.dictionary;
    record_points(results, dictionary.geometry(), selection_.points, task_.lineage);
    record_domain_sample(results, dictionary);
    results.groups["/dictionary"]["size"] = dictionary.size();
    if (task_.given) {
      say("Points: {} given. Subspace: dimension {}.", size(), problem_.dimension());
    } else {
      say("Points: {}{}, from {} candidates. Subspace: dimension {}.", size(),
          kept() > 0 ? fmt::format(" ({} kept, {} new)", kept(), size() - kept()) : "",
          dictionary.size(), problem_.dimension());
    }
    if (!problem_.labels) return;
    for (auto& [name, values] : problem_.labels(selection_.points)) {
      if (name == "kind") {
        for (const std::string& kind : std::set(values.begin(), values.end())) {
          say("  {}: {}", kind, std::ranges::count(values, kind));
        }
      }
      results.put("/design/" + name, "point", std::move(values));
    }
  }

  void report_snapping() {
    std::vector<double> distances = task_.lineage.snapped;
    const auto moved = std::ranges::count_if(distances, [](double x) { return x > 0; });
    if (moved == 0) return;
    const auto farthest = std::ranges::max_element(distances);
    say("Snapped to the nearest cell: {} of {} given points, by at most {:.4g}{} ({}).", moved,
        distances.size(), *farthest, problem_.dictionary.geometry().geographic ? " km" : "",
        id(farthest - distances.begin()));
    distances.resize(size());
    outcome_.results.put("/design/snap_distance", "point", std::move(distances));
  }

  void report_cost() {
    const Constraints& constraints = task_.request.constraints;
    const bool priced = selection_.points.has(Block::cost);
    if (task_.given || (!priced && std::isinf(constraints.budget))) return;
    std::vector<double> costs(size());
    for (Index i = kept(); i < size(); ++i) {
      costs[i] = priced ? selection_.points.value(Block::cost, i) : 1;
    }
    outcome_.results.put("/design/cost", "point", std::move(costs));
    const double spent = constraints.spent(selection_.points);
    outcome_.results.groups["/design"]["spent"] = spent;
    say("Cost of the new points: {:g}{}.", spent,
        std::isinf(constraints.budget) ? "; without constraints.budget it does not steer the choice"
                                       : fmt::format(", of a budget of {:g}", constraints.budget));
  }

  void report_certificate() {
    const double mu = certificate_.mu;
    // The history has its own eigensolver, which rounds differently.
    History history = prefix_history(factors_, problem_.comm());
    for (double& value : history.mu) value = std::max(value, mu);
    for (double& value : history.eta) value = std::min(value, certificate_.eta);
    history.mu.back() = mu;
    history.eta.back() = certificate_.eta;
    outcome_.results.put("/design/mu", "point", std::move(history.mu));
    outcome_.results.put("/design/eta", "point", std::move(history.eta));
    outcome_.results.groups["/certificate"] = {{"mu", mu},
                                               {"eta", certificate_.eta},
                                               {"lambda_min", certificate_.lambda_min},
                                               {"tau", certificate_.tau},
                                               {"dimension", certificate_.dimension}};
    if (std::isfinite(mu)) {
      say("mu = {0}: the error of a fit is at most {0} times {1}.", bound_text(mu),
          &problem_.space->signal() == problem_.space.get()
              ? "the field's distance from the subspace"
              : "the root sum of squares of the field's distance from the subspace and the noise's "
                "norm");
    } else if (factors_.cholesky.rows() < problem_.dimension()) {
      say("mu is infinite: {} readings cannot determine {} dimensions.", factors_.cholesky.rows(),
          problem_.dimension());
    } else {
      say("mu is infinite: to rounding, the points do not determine the subspace.");
    }
    say("eta = {:.5g}, of at most {}.", certificate_.eta, problem_.dimension());
  }

  void report_failures() {
    std::vector<double> left = mu_without_each(factors_, problem_.comm());
    for (double& value : left) value = std::max(value, certificate_.mu);
    const auto worst = std::ranges::max_element(left);
    worst_mu_ = *worst;
    if (std::isfinite(worst_mu_)) {
      say("If one point fails, mu is at most {} (without {}).", bound_text(worst_mu_),
          id(worst - left.begin()));
    } else if (std::isfinite(certificate_.mu)) {
      say("If one point fails, mu can be infinite: {} of the {} points cannot be spared.",
          std::ranges::count(left, worst_mu_), size());
    }
    outcome_.results.groups["/certificate"]["worst_mu_without"] = worst_mu_;
    outcome_.results.put("/design/mu_without", "point", std::move(left));
  }

  void report_supported_dimension() {
    const double target = task_.request.mu.value_or(customary_mu);
    const Index supported = supported_dimension(factors_, target);
    outcome_.results.groups["/certificate"]["supported_dimension"] = supported;
    say("At mu <= {:g} the points support the first {} of the {} dimensions.", target, supported,
        problem_.dimension());
  }

  void report_target() {
    const Request& request = task_.request;
    const std::string& shortfall = selection_.shortfall;
    bool met = shortfall.empty();
    if (request.mu) {
      met = (request.robust ? worst_mu_ : certificate_.mu) <= *request.mu;
      say("The target, mu <= {:g}{}, is {}.", *request.mu,
          request.robust ? " after any one point fails" : "",
          met ? "met" : "missed" + why_missed());
    } else if (!met) {
      say("The design falls short{}: {}.",
          request.points ? fmt::format(" of {} points", *request.points) : "", shortfall);
    }
    outcome_.target_met = met;
    outcome_.results.groups["/certificate"]["target_met"] = met;
  }

  [[nodiscard]] std::string why_missed() const {
    if (task_.given) return "";
    if (!selection_.shortfall.empty()) return ": " + selection_.shortfall;
    if (size() == task_.request.points)
      return fmt::format(": design.points allows only {}", size());
    return ": rounding keeps the certificate above it";
  }

  const Problem& problem_;
  const DesignTask& task_;
  const Selection& selection_;
  Factorisation factors_;
  Certificate certificate_;
  double worst_mu_ = 0;
  Outcome outcome_;
};

}  // namespace

void record_domain_sample(Results& results, const Dictionary& dictionary) {
  if (dictionary.axes() < 2 || dictionary.axes() > 3) return;
  Dictionary places = dictionary;
  for (int block = 1; block < block_count; ++block) {
    places.attach(static_cast<Block>(block), nullptr);
  }
  results.put("/dictionary/points", "candidate", "axis",
              places.sample(pictured_candidates, Random(0)).matrix(Block::coordinates));
}

std::string bound_text(double bound) {
  if (std::isinf(bound)) return "infinite";
  const double unit = std::pow(10, std::floor(std::log10(bound)) - 4);
  return fmt::format("{:.5g}", std::ceil(bound / unit) * unit);
}

void record_points(Results& results, const Geometry& geometry, const Points& points,
                   const Lineage& lineage) {
  std::vector<Index> indices(points.rows());
  for (Index i = 0; i < points.rows(); ++i) indices[i] = std::max<Index>(points.index(i), -1);
  std::vector<Index> campaigns = lineage.campaigns;
  campaigns.resize(lineage.ids.size());
  const Index campaign = campaigns.empty() ? 1 : std::ranges::max(campaigns) + 1;
  campaigns.resize(points.rows(), campaign);

  results.put("/design/index", "point", std::move(indices));
  results.put("/design/points", "point", "axis", points.matrix(Block::coordinates));
  results.put("/design/axis", "axis", geometry.axis_names);
  results.put("/design/id", "point", ids_with_fresh_ones(lineage.ids, points.rows()));
  results.put("/design/campaign", "point", std::move(campaigns));
  results.groups["/design"]["geographic"] = geometry.geographic;
  results.groups["/design"]["new_campaign"] = campaign;
}

Outcome report_design(const Problem& problem, const DesignTask& task, const Selection& selection) {
  task.request.monitor->progress("certificate", 0, 0);
  return DesignReport(problem, task, selection).compile();
}

}  // namespace sonde
