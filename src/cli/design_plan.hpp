#pragma once
#include "cli/design.hpp"

/// What a design will take, known before the long work starts. All is collective.
namespace sonde {

/// Bytes on the rank with the most candidates.
struct MemoryPlan {
  double available = 0;
  double dictionary = 0;  ///< What is in memory already.
  double basis = 0;       ///< 0 unless a costly basis is to be tabulated.
  double residuals = 0;
  double design = 0;  ///< The matrices of the points, which every rank holds whole.
  double solver = 0;  ///< Of a space that solves for its columns; more ranks do not share it.
  double setup = 0;   ///< The whole process's peak so far.
  Storage storage = Storage::recomputed;
  /// Why the job cannot run on these ranks; empty if it can.
  std::string refusal;

  [[nodiscard]] double divisible() const { return dictionary + basis + residuals; }
  /// What the divisible part may take.
  [[nodiscard]] double room() const;
  [[nodiscard]] double for_selection() const { return room() + design - dictionary - basis; }
  /// With the program itself, if a rank had this `share` of its candidates.
  [[nodiscard]] double total(double share = 1) const;
};

/// Refuses a dictionary that no method could sweep, before any pass over it.
void require_sweepable(const Settings& job, const Dictionary& dictionary, double memory);
/// Refuses a design whose own matrices do not fit.
void require_certifiable(const Settings& job, const Problem& problem, Index points, double memory);

[[nodiscard]] MemoryPlan plan_memory(const Problem& problem, const Request& request);

/// Tabulates the basis if the plan says so, and leaves the request the memory that remains.
void follow_plan(const MemoryPlan& plan, Problem& problem, Request& request);

[[nodiscard]] const char* storage_name(Storage storage);

/// The text of --dry-run. `setup` is the seconds that reading the job took.
[[nodiscard]] std::string describe_dry_run(const Problem& problem, const Request& request,
                                           const Method& method, const MemoryPlan& plan,
                                           double setup);

/// The most that any rank's process has held.
[[nodiscard]] double peak_bytes_so_far(Comm comm);

/// What to ask Slurm for, with margins on a rank's `bytes` and on `seconds`. Not collective.
[[nodiscard]] std::string sbatch_lines(double ranks, double bytes, double seconds);

}  // namespace sonde
