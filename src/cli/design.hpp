#pragma once
#include <sonde/select/select.hpp>

#include "cli/command.hpp"

/// The steps of `sonde design` and `sonde certify`, for each family of jobs to reuse.
/// All is collective.
namespace sonde {

/// What a design inherits with its fixed points.
struct Lineage {
  std::vector<std::string> ids;
  std::vector<Index> campaigns;
  /// How far each moved when it snapped to a cell.
  std::vector<double> snapped;
};

struct DesignTask {
  Request request;
  Lineage lineage;
  /// The points are given, and only to be certified.
  bool given = false;
};

/// Attaches Block::allowed for `constraints.allowed` and `forbidden`, if the job has either, and
/// returns how many candidates are left. It notes a constraint that excludes none.
Index attach_allowed(Invocation& call, Dictionary& dictionary);

/// Multiplies Block::cost by `constraints.cost`, if the job has it.
void attach_cost(Settings& job, Dictionary& dictionary);

/// Reads `design.points`, `mu`, `effort`, `robust`, `extend`, [constraints], `seed` and
/// `run.memory`, and attaches Block::allowed and Block::cost to the problem's dictionary.
[[nodiscard]] DesignTask read_design_task(Invocation& call, Problem& problem);

/// The points of `certify --design FILE`, as the fixed points of a task.
[[nodiscard]] DesignTask read_given_design(Invocation& call, Problem& problem);

/// /design/index, points, id and campaign, and the axes' names. New points get fresh ids.
void record_points(Results& results, const Geometry& geometry, const Points& points,
                   const Lineage& lineage);

/// /dictionary/points: enough candidates for a picture of a domain on 2 or 3 axes.
void record_domain_sample(Results& results, const Dictionary& dictionary);

/// A positive upper bound in five digits, rounded up.
[[nodiscard]] std::string bound_text(double bound);

/// Certifies the selection afresh, and gives /design, /certificate and the summary.
[[nodiscard]] Outcome report_design(const Problem& problem, const DesignTask& task,
                                    const Selection& selection);

/// The points of a results file, with the problem's blocks.
[[nodiscard]] Points recorded_points(const Results& results, const Problem& problem);

}  // namespace sonde
