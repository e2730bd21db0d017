// From [design] and [constraints] to a request.
#include <algorithm>
#include <cmath>
#include <set>
#include <sonde/parallel/limits.hpp>

#include "cli/design_sites.hpp"
#include "io/problem.hpp"

namespace sonde {
namespace {

const JobKeys task_keys{"design.points", "design.mu",           "design.effort",
                        "design.robust", "constraints.spacing", "constraints.budget"};
const JobKeys task_files({"design.extend", "constraints.fixed"}, JobKeys::Kind::input_file);

/// The target of a job that names neither points, mu nor a budget.
constexpr double default_target_mu = 2;

std::vector<PlacedSite> read_fixed_sites(Settings& job, const Problem& problem) {
  const std::string key = "constraints.fixed";
  if (!job.has(key)) return {};
  if (job.value(key).as<std::string>() != nullptr) return place_sites(job, problem, job.text(key));
  std::vector<PlacedSite> sites;
  for (const double number : job.numbers(key)) {
    if (number < 0 || number >= 0x1p53 || number != std::floor(number)) {
      job.fail(key, "expected a file, or indices that count from 0; found {}", number);
    }
    sites.push_back({.index = static_cast<Index>(number)});
  }
  try {
    static_cast<void>(points_of_sites(problem, sites));
  } catch (const InputError& error) {
    job.fail(key, "{}", error.what());
  }
  return sites;
}

bool at_same_place(const PlacedSite& a, const PlacedSite& b) {
  return a.index >= 0 && b.index >= 0 ? a.index == b.index : a.coordinates == b.coordinates;
}

/// The earlier design, then those fixed points that it lacks.
std::vector<PlacedSite> read_starting_sites(Settings& job, const Problem& problem) {
  if (!job.has("design.extend")) return read_fixed_sites(job, problem);
  std::vector<PlacedSite> sites = place_sites(job, problem, job.text("design.extend"));
  const Index earlier = std::ssize(sites);
  for (const PlacedSite& fixed : read_fixed_sites(job, problem)) {
    const auto matches = [&](const PlacedSite& site) { return at_same_place(site, fixed); };
    if (std::none_of(sites.begin(), sites.begin() + earlier, matches)) sites.push_back(fixed);
  }
  return sites;
}

/// Makes the sites the task's fixed points. `origin` is for messages.
void adopt_sites(Invocation& call, const Problem& problem, const std::vector<PlacedSite>& sites,
                 const std::string& origin, DesignTask& task) {
  if (sites.empty()) return;
  if (std::ssize(sites) * problem.space->readings() > limits::points) {
    throw InputError("{}: {} points are too many; a design has at most {} readings", origin,
                     sites.size(), limits::points);
  }
  std::set<std::string> ids;
  std::set<Index> cells;
  std::set<Index> shared;
  for (const PlacedSite& site : sites) {
    if (!site.id.empty() && !ids.insert(site.id).second) {
      throw InputError("{}: two points are named \"{}\"", origin, site.id);
    }
    if (site.index >= 0 && !cells.insert(site.index).second) shared.insert(site.index);
    task.lineage.ids.push_back(site.id);
    task.lineage.campaigns.push_back(site.campaign);
    task.lineage.snapped.push_back(site.snapped);
  }
  if (!shared.empty()) {
    call.monitor.note(fmt::format(
        "several given points stand on the cell with index {}{}; a cell counts once.",
        *shared.begin(),
        shared.size() > 1 ? fmt::format(", and on {} more cells", shared.size() - 1) : ""));
  }
  task.request.constraints.fixed = points_of_sites(problem, sites);
}

void read_design_goal(Settings& job, const Problem& problem, Request& request) {
  const Index fixed = request.constraints.fixed.rows();
  const Index most = limits::points / problem.space->readings();
  if (job.has("design.points")) {
    request.points = job.integer("design.points", 1, most);
    if (*request.points < fixed) {
      job.fail("design.points", "counts the {} fixed or earlier points too, found {}", fixed,
               *request.points);
    }
  }
  if (!request.points && !job.has("constraints.budget")) {
    job.set_default("design.mu", default_target_mu);
  }
  if (job.has("design.mu")) request.mu = job.number("design.mu", 1, 1e300);
}

}  // namespace

DesignTask read_design_task(Invocation& call, Problem& problem) {
  Settings& job = call.job;
  DesignTask task{.request = {.effort = job.number("design.effort", 0, 1000, 1),
                              .robust = job.flag("design.robust", false),
                              .random = read_seed(job),
                              .memory = read_memory(call.comm, job),
                              .monitor = &call.monitor}};
  if (const auto path = job.choice("run.path", {"auto", "stored", "low-memory"}, "auto");
      path != "auto") {
    task.request.storage = path == "stored" ? Storage::stored : Storage::recomputed;
  }
  Constraints& constraints = task.request.constraints;
  if (job.has("constraints.spacing")) {
    constraints.spacing = job.number("constraints.spacing", 0, 1e300);
  }
  if (job.has("constraints.budget")) {
    constraints.budget = job.number("constraints.budget", 0, 1e300);
  }
  // One job may serve design and certify, so this needs no fixed points.
  if (job.has("constraints.snap")) static_cast<void>(job.value("constraints.snap"));
  attach_allowed(call, problem.dictionary);
  attach_cost(job, problem.dictionary);
  const char* key = job.has("constraints.fixed") ? "constraints.fixed" : "design.extend";
  adopt_sites(call, problem, read_starting_sites(job, problem),
              fmt::format("{}: {}", job.origin(), key), task);
  read_design_goal(job, problem, task.request);
  return task;
}

DesignTask read_given_design(Invocation& call, Problem& problem) {
  Settings& job = call.job;
  DesignTask task{.request = {.robust = job.flag("design.robust", false),
                              .random = read_seed(job),
                              .memory = read_memory(call.comm, job),
                              .monitor = &call.monitor},
                  .given = true};
  if (job.has("design.mu")) task.request.mu = job.number("design.mu", 1, 1e300);
  const std::filesystem::path& path = call.arguments.design;
  adopt_sites(call, problem, place_sites(job, problem, path), path.string(), task);
  return task;
}

}  // namespace sonde
