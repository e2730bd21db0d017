#include "cli/fit.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <sonde/estimate/l2/least_squares.hpp>
#include <sonde/linalg/dense.hpp>

#include "cli/l2/sites.hpp"
#include "io/attribute.hpp"
#include "io/l2/model.hpp"

namespace sonde::l2 {
namespace {

const JobKeys l2_fit_keys{"fit.leave_one_out", "fit.delta", "fit.bound"};

constexpr Index fields_in_summary = 8;

/// The readings that some kind of measurement takes, ascending.
std::vector<Index> readings_in_use(const Model& model) {
  std::set<Index> used;
  for (const Measurement& kind : model.measurements)
    used.insert(kind.readings.begin(), kind.readings.end());
  return {used.begin(), used.end()};
}

DesignKeys l2_design_keys_of(const Model& model, const Results& recorded) {
  DesignKeys keys = design_keys(recorded, geometry_of(model));
  if (model.point_values() && model.candidates) keys.shape = model.candidates->geometry().shape;
  if (model.point_values()) return keys;
  for (const Index reading : readings_in_use(model))
    keys.readings.push_back(model.reading_names[reading]);
  return keys;
}

/// A table has a place for every reading at every point; the system has those that a point takes.
Matrix rows_of_system(const Model& model, const Design& design, const Matrix& table) {
  const std::vector<Index> used = readings_in_use(model);
  std::vector<Index> rows;
  for (Index i = 0; i < design.size(); ++i) {
    for (const Index reading : model.measurements[design.kinds[i]].readings) {
      rows.push_back((i * std::ssize(used)) +
                     (std::ranges::lower_bound(used, reading) - used.begin()));
    }
  }
  Matrix readings(std::ssize(rows), table.cols());
  for (Index f = 0; f < table.cols(); ++f) {
    for (Index r = 0; r < readings.rows(); ++r) readings(r, f) = table(rows[r], f);
  }
  return readings;
}

FitOptions read_fit_options(Invocation& call, const Model& model, const Results& recorded) {
  FitOptions options{call.job.flag("fit.leave_one_out", true)};
  const bool same_model = std::ranges::all_of(
      call.arguments.overrides,
      [](const std::string& text) { return text.starts_with("fit.") || text.starts_with("run."); });
  const auto stored = recorded.datasets.find("/certificate/gramian");
  if (!same_model || stored == recorded.datasets.end() ||
      stored->second.shape.front() != model.dimension()) {
    return options;
  }
  options.gramian = Matrix(model.dimension(), model.dimension());
  std::ranges::copy(std::get<std::vector<double>>(stored->second.values), options.gramian.data());
  options.stability = {find_attribute<double>(recorded, "/certificate", "alpha").value_or(0),
                       find_attribute<double>(recorded, "/certificate", "beta").value_or(0)};
  return options;
}

void require_full_rank(const Model& model, const Fit& fit, const Values& values,
                       const Matrix& readings) {
  for (Index f = 0; f < values.fields(); ++f) {
    if (fit.stability[f].alpha > 0) continue;
    const auto usable =
        std::ranges::count_if(readings.col(f), [](double x) { return !std::isnan(x); });
    throw InputError(
        "field '{}': the design is rank-deficient: its {} usable values of {} do not determine the "
        "{} dimensions of the subspace; add points, or lower the degree with --set",
        values.labels[f], usable, readings.rows(), model.local_dimension());
  }
}

/// The plain fit, or one of the two estimators whose expected error is bounded.
class Safeguard {
 public:
  explicit Safeguard(Invocation& call) {
    Settings option;
    option.set_origin("fit");
    if (!call.arguments.estimator.empty()) option.set("--estimator", call.arguments.estimator);
    name_ = option.choice("--estimator", {"least-squares", "conditioned", "truncated"},
                          "least-squares");
    if (name_ == "conditioned") limit_ = call.job.number("fit.delta", 0, 1, 0.8);
    if (name_ == "truncated") limit_ = call.job.positive("fit.bound");
  }

  void apply(Fit& fit, Outcome& outcome) const {
    outcome.results.groups["/fit"]["estimator"] = name_;
    if (name_ == "least-squares") return;
    std::vector<std::int8_t> changed;
    for (Index f = 0; f < fit.coefficients.cols(); ++f) {
      const std::span<double> own = fit.coefficients.col(f);
      const double size =
          name_ == "truncated" ? std::sqrt(dot(own, own)) : fit.stability[f].deviation();
      changed.push_back(size > limit_ ? 1 : 0);
      if (size > limit_) scale(own, name_ == "truncated" ? limit_ / size : 0);
    }
    const auto count = std::ranges::count(changed, 1);
    outcome.summary +=
        name_ == "truncated"
            ? fmt::format("The truncated estimator scaled {} of {} fields down to the norm {:g}.\n",
                          count, changed.size(), limit_)
            : fmt::format(
                  "The conditioned estimator set {} of {} fields to zero: it does so where |A'A - "
                  "I| exceeds {:g}.\n",
                  count, changed.size(), limit_);
    outcome.target_met = name_ == "truncated" || count == 0;
    outcome.results.put("/fit/changed", "sample", std::move(changed));
  }

 private:
  std::string name_;
  double limit_ = 0;
};

std::string describe_fields(const Model& model, const Fit& fit, const Statistics& statistics,
                            const Values& values) {
  std::string text;
  for (Index f = 0; f < std::min(values.fields(), fields_in_summary); ++f) {
    text += fmt::format("Field {}: mean {:.6g}, variance {:.6g}, misfit {:.3g}", values.labels[f],
                        statistics.mean[f], statistics.variance[f], fit.misfit[f]);
    if (std::isfinite(fit.leave_one_out[f])) {
      text += fmt::format(", leave-one-out error {:.3g}", fit.leave_one_out[f]);
    }
    if (!model.parts.empty()) text += fmt::format(", in part {}", fit.part[f]);
    if (model.sparsity > 0) text += fmt::format(", {} terms", fit.support[f].size());
    text += '\n';
    const bool indices = model.axes.size() > 1 && values.fields() <= 3;
    for (Index k = 0; indices && k < statistics.sobol_first.cols(); ++k) {
      if (model.axes.size() > 12 && statistics.sobol_total(f, k) < 0.01) continue;
      text += fmt::format("  Sobol indices of {}: first {:.4f}, total {:.4f}\n",
                          model.axes[k].measure.name, statistics.sobol_first(f, k),
                          statistics.sobol_total(f, k));
    }
  }
  if (values.fields() > fields_in_summary)
    text += fmt::format("The file holds {} more fields.\n", values.fields() - fields_in_summary);
  if (std::ranges::count(fit.leave_one_out, HUGE_VAL) > 0) {
    text += "A leave-one-out error needs more points: the fit cannot spare every one of these.\n";
  }
  return text;
}

void record_l2_fit(const Model& model, const Fit& fit, const Statistics& statistics,
                   Results& results) {
  results.put("/fit/coefficients", "sample", "mode", own_coefficients(model, fit).transposed());
  results.put("/fit/misfit", "sample", fit.misfit);
  results.put("/fit/leave_one_out", "sample", fit.leave_one_out);
  results.put("/fit/mean", "sample", statistics.mean);
  results.put("/fit/variance", "sample", statistics.variance);
  std::vector<double> conditions;
  conditions.reserve(fit.stability.size());
  for (const Stability& own : fit.stability) conditions.push_back(own.condition());
  results.put("/fit/condition", "sample", std::move(conditions));
  if (!model.parts.empty()) results.put("/fit/part", "sample", fit.part);
  if (model.indices.empty()) return;
  results.datasets["/fit/multi_index"] = index_dataset(model.indices);
  results.put("/fit/axis", "axis",
              (model.domain ? model.domain->geometry() : geometry_of(model)).axis_names);
  if (model.domain) return;
  results.put("/fit/sobol_first", "sample", "axis", statistics.sobol_first);
  results.put("/fit/sobol_total", "sample", "axis", statistics.sobol_total);
}

/// Where the fitted fields are evaluated, if anywhere.
std::optional<Dictionary> read_l2_places(Invocation& call, const Model& model) {
  const std::filesystem::path& at = call.arguments.at;
  if (at.empty()) return model.domain ? model.domain : model.candidates;
  if (model.indices.empty())
    throw InputError("--at: this subspace is known on its cells only; leave --at out");
  Dictionary places =
      read_call_places(call, model.domain ? model.domain->geometry() : geometry_of(model));
  call.comm.agree([&] { require_in_support(model, places, at.string()); });
  return places;
}

FieldSet fields_on(const Dictionary& places, const Model& model, const Matrix& coefficients) {
  const Index d = model.dimension();
  return {places, "sample", coefficients.cols(),
          [basis = model.basis, coefficients, d, values = std::make_shared<TileBuffer>(d)](
              const Tile& tile, Range fields, double* out) {
            basis->evaluate(tile, 0, values->data());
            multiply({values->data(), d}, {coefficients.col(fields.begin).data(), d, fields.size()},
                     out);
          }};
}

Outcome run_l2_fit(Invocation& call) {
  const std::filesystem::path& path = call.arguments.inputs.front();
  const Safeguard safeguard(call);
  const Results recorded = read_results(call.comm, path);
  const Model model = read_model(call.comm, call.job);
  const Design design = recorded_design(model, recorded, path.string()).design;
  const Values values = read_call_values(call, l2_design_keys_of(model, recorded));
  const std::optional<Dictionary> places = read_l2_places(call, model);
  const FitOptions options = read_fit_options(call, model, recorded);
  call.job.reject_unread("fit");

  const Matrix readings = rows_of_system(model, design, values.readings);
  Fit fit = fit_fields(model, design, readings, options);
  require_full_rank(model, fit, values, readings);
  const Stability worst = std::ranges::max(fit.stability, {}, &Stability::condition);
  Outcome outcome{.summary =
                      fmt::format("Fitted {} {} at {} points in {} dimensions; condition = {}.\n",
                                  values.fields(), values.fields() == 1 ? "field" : "fields",
                                  design.size(), model.dimension(), bound_text(worst.condition()))};
  if (const auto gaps =
          std::ranges::count_if(readings.values(), [](double x) { return std::isnan(x); })) {
    outcome.summary +=
        fmt::format("Missing values: {}. The condition number is that of the rest.\n", gaps);
  }
  safeguard.apply(fit, outcome);
  const Statistics statistics = statistics_of(model, fit.coefficients);
  outcome.summary += describe_fields(model, fit, statistics, values);

  Results& results = outcome.results;
  record_values(results, recorded, values);
  // With these, a design that grows from this fit can extend its points.
  for (const char* name : {"/design/campaign", "/design/weight", "/design/measurement",
                           "/subspace/multi_index", "/subspace/draws"}) {
    if (recorded.datasets.contains(name)) results.datasets[name] = recorded.datasets.at(name);
  }
  record_l2_fit(model, fit, statistics, results);
  if (places) {
    results.fields["/fit/field"] = fields_on(*places, model, fit.coefficients);
    record_places(results, *places, call.arguments.at.empty() && !call.job.has("dictionary.file"));
  }
  results.groups["/certificate"] = {{"alpha", worst.alpha},
                                    {"beta", worst.beta},
                                    {"condition", worst.condition()},
                                    {"dimension", model.dimension()}};
  results.groups["/timing"]["leave_one_out"] = call.comm.max(fit.leave_one_out_seconds);
  return outcome;
}

const Registered<Command> l2_fit_entry("fit/l2", run_l2_fit);

}  // namespace
}  // namespace sonde::l2
