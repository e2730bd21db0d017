// Estimates a design's time from a short trial, and what to ask Slurm for.
#include <algorithm>
#include <cmath>
#include <sonde/parallel/limits.hpp>

#include "cli/design_plan.hpp"
#include "cli/progress.hpp"

namespace sonde {
namespace {

constexpr Index most_trial_picks = 200;
/// The trial's candidates hold about this many values of the basis and the factor.
constexpr Index trial_values = 12'000'000;

/// Seconds on each rank, and seconds that more ranks would share.
struct TimeEstimate {
  double whole = 0;
  double divisible = 0;
};

Request trial_request(const Problem& trial, Request request, Storage storage, Index new_points) {
  request.points = request.constraints.fixed.rows() + new_points;
  request.mu.reset();
  request.monitor = &Monitor::silent();
  request.storage = storage;
  request.memory = residual_bytes(trial, storage, most_points(trial, request));
  return request;
}

/// Runs the method on `count` of this rank's candidates. Not collective.
TimeEstimate time_on_sample(Problem trial, Request request, const Method& method,
                            const MemoryPlan& plan, Index count, Index picks) {
  std::vector<Index> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = partition(trial.dictionary.rows(), i, count).begin;
  trial.dictionary =
      Dictionary(MPI_COMM_SELF, trial.dictionary.subset(rows), trial.dictionary.geometry());
  request.monitor = &Monitor::silent();
  const double start = MPI_Wtime();
  follow_plan(plan, trial, request);
  const double tabulated = MPI_Wtime();
  static_cast<void>(method(trial, trial_request(trial, request, plan.storage, picks)));
  return {MPI_Wtime() - tabulated, tabulated - start};
}

/// Two samples tell the time that grows with the candidates from the time that does not.
TimeEstimate extrapolate_samples(const Problem& problem, const Request& request,
                                 const Method& method, const MemoryPlan& plan, Index wanted) {
  const Index picks = std::min(wanted, most_trial_picks);
  const Index d = problem.dimension();
  const Index rows = problem.dictionary.rows();
  const Index large = std::min(
      rows, std::max<Index>(4000, trial_values / ((d + picks) * problem.space->readings())));
  if (large == 0) return {};
  const Index small = (large + 3) / 4;
  const TimeEstimate few = time_on_sample(problem, request, method, plan, small, picks);
  const TimeEstimate many = time_on_sample(problem, request, method, plan, large, picks);
  // Noise must not turn the slope into nothing.
  const double per_sample =
      std::clamp((many.whole - few.whole) * 4 / 3, many.whole / 10, many.whole);
  const double growth =
      static_cast<double>(wanted * (wanted + d)) / static_cast<double>(picks * (picks + d));
  const double samples = static_cast<double>(rows) / static_cast<double>(large);
  return {(many.whole - per_sample) * growth, ((per_sample * growth) + many.divisible) * samples};
}

/// A space that solves for its columns needs its whole mesh, so the trial makes few picks there.
TimeEstimate extrapolate_picks(const Problem& problem, const Request& request,
                               const MemoryPlan& plan, Index wanted) {
  const Index picks = std::min<Index>(wanted, 4);
  const double start = MPI_Wtime();
  static_cast<void>(
      select_greedy(problem, trial_request(problem, request, plan.storage, picks), eta_rule));
  return {(MPI_Wtime() - start) * static_cast<double>(wanted) / static_cast<double>(picks), 0};
}

TimeEstimate estimate_selection(const Problem& problem, const Request& request,
                                const Method& method, const MemoryPlan& plan) {
  const Index wanted = expected_points(problem, request) - request.constraints.fixed.rows();
  if (wanted == 0) return {};
  const Comm comm = problem.comm();
  TimeEstimate own;
  if (problem.space->solves_columns()) {
    if (plan.refusal.empty()) own = extrapolate_picks(problem, request, plan, wanted);
  } else {
    comm.agree([&] { own = extrapolate_samples(problem, request, method, plan, wanted); });
  }
  return {comm.max(own.whole), comm.max(own.divisible)};
}

}  // namespace

std::string sbatch_lines(double ranks, double bytes, double seconds) {
  // Nodes differ, and a job that runs out of time waits in the queue again.
  const auto minutes = static_cast<Index>(std::ceil(3 * seconds / 60)) + 2;
  return fmt::format(
      "#SBATCH --ntasks={:.0f}\n#SBATCH --mem-per-cpu={:.0f}M\n#SBATCH --time={:02}:{:02}:00\n",
      ranks, std::ceil(1.25 * bytes / 0x1p20), minutes / 60, minutes % 60);
}

std::string describe_dry_run(const Problem& problem, const Request& request, const Method& method,
                             const MemoryPlan& plan, double setup) {
  const auto present = static_cast<double>(problem.comm().size());
  std::string text =
      fmt::format("Candidates: {}. Subspace: dimension {}. Points: at most {}.\n",
                  problem.dictionary.size(), problem.dimension(), most_points(problem, request));
  if (!plan.refusal.empty()) text += fmt::format("It cannot run as it is: {}.\n", plan.refusal);
  if (plan.room() <= 0) return text;

  // A fifth of the room stays free, which is the margin that the request to Slurm adds.
  const double ranks =
      plan.refusal.empty()
          ? present
          : std::max(present, std::ceil(present * plan.divisible() / (0.8 * plan.room())));
  const double share = present / ranks;
  const double bytes = plan.total(share);
  const TimeEstimate selection = estimate_selection(problem, request, method, plan);
  const double seconds = setup + selection.whole + (share * selection.divisible);
  text += fmt::format("Ranks: {:.0f}.\nMemory: {} a rank, of {} available.\nPath: {}{}.\n", ranks,
                      format_bytes(bytes), format_bytes(plan.available), storage_name(plan.storage),
                      plan.basis > 0 ? ", with the basis tabulated" : "");
  text += fmt::format("Time: about {}, estimated from a short trial.\n\n", rough_duration(seconds));
  return text + sbatch_lines(ranks, bytes, seconds);
}

}  // namespace sonde
