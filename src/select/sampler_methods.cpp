#include <algorithm>
#include <set>
#include <sonde/select/sampler.hpp>

namespace sonde {
namespace {

const JobKeys sampler_keys({"design.gibbs_sweeps", "design.beta"});

const std::map<std::string, Sampling> sampling_names{{"christoffel", Sampling::christoffel},
                                                     {"volume", Sampling::volume},
                                                     {"volume-rescaled", Sampling::volume_rescaled},
                                                     {"sivs", Sampling::sivs}};

void refuse_robust_sampling(Settings& job, const std::string& method) {
  if (job.has("design.robust") && job.flag("design.robust", false)) {
    job.fail("design.robust", "{} draws at random, and cannot honour this; auto can", method);
  }
}

void note_repeated_draws(const Request& request, const Points& points) {
  std::set<Index> distinct;
  for (Index i = 0; i < points.rows(); ++i) distinct.insert(points.index(i));
  if (std::ssize(distinct) == points.rows()) return;
  request.monitor->note(
      fmt::format("independent draws can repeat, and only {} of the {} points are distinct; "
                  "sivs never draws a point twice",
                  distinct.size(), points.rows()));
}

Method sampler_method(Settings& job, const std::string& name) {
  return
      [options = read_sampler(job, name).value()](const Problem& problem, const Request& request) {
        Selection selection = Sampler(problem, request, options).draw(request.random);
        note_repeated_draws(request, selection.points);
        return selection;
      };
}

Method sivs_greedy_method(Settings& job) {
  refuse_robust_sampling(job, "sivs-greedy");
  return [beta = job.number("design.beta", 1, 1000, 2)](const Problem& problem,
                                                        const Request& request) {
    return select_sivs_greedy(problem, request, beta);
  };
}

const Registered<MethodMaker> christoffel_method_entry("christoffel", [](Settings& job) {
  return sampler_method(job, "christoffel");
});
const Registered<MethodMaker> volume_method_entry("volume", [](Settings& job) {
  return sampler_method(job, "volume");
});
const Registered<MethodMaker> rescaled_method_entry("volume-rescaled", [](Settings& job) {
  return sampler_method(job, "volume-rescaled");
});
const Registered<MethodMaker> sivs_method_entry("sivs", [](Settings& job) {
  return sampler_method(job, "sivs");
});
const Registered<MethodMaker> sivs_greedy_method_entry("sivs-greedy", sivs_greedy_method);

}  // namespace

std::optional<SamplerOptions> read_sampler(Settings& job, const std::string& method) {
  const auto named = sampling_names.find(method);
  if (named == sampling_names.end()) return {};
  SamplerOptions options{.sampling = named->second};
  refuse_robust_sampling(job, method);
  if (options.sampling == Sampling::volume || options.sampling == Sampling::sivs) {
    options.gibbs_sweeps = job.integer("design.gibbs_sweeps", 0, 100'000, 0);
  }
  for (const char* key : {"constraints.spacing", "constraints.budget"}) {
    if (options.sampling == Sampling::volume_rescaled && job.has(key)) {
      job.fail(key, "volume-rescaled cannot honour this; christoffel, volume and sivs can");
    }
  }
  return options;
}

}  // namespace sonde
