#include "cli/design_plan.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <sonde/parallel/limits.hpp>

namespace sonde {
namespace {

/// The program, its libraries and its buffers.
constexpr double program_bytes = 150e6;

double stored_block_bytes(const Dictionary& dictionary) {
  Index width = 0;
  for (int block = 0; block < block_count; ++block) {
    const auto* stored =
        dynamic_cast<const TileArray*>(dictionary.source(static_cast<Block>(block)).get());
    width += stored != nullptr ? stored->width() : 0;
  }
  // A dictionary with masked cells lists its indices.
  const Index last = dictionary.rows() - 1;
  if (last > 0 && dictionary.index(last) - dictionary.index(0) > last) ++width;
  return dictionary.comm().max(8.0 * static_cast<double>(width * dictionary.rows()));
}

/// The kernel matrix with its factor and inverse, and a few matrices of basis values.
double design_matrix_bytes(const Problem& problem, Index points) {
  const auto n = static_cast<double>(points * problem.space->readings());
  const auto d = static_cast<double>(problem.dimension());
  return 8 * ((3 * n * n) + (4 * n * d) + (4 * d * d));
}

}  // namespace

double peak_bytes_so_far(Comm comm) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return comm.max(1024 * static_cast<double>(usage.ru_maxrss));
}

double MemoryPlan::room() const {
  // A small run.memory is meant for the arrays, so the program takes at most a part of it.
  return available - std::min(program_bytes, available / 4) - design - solver;
}

double MemoryPlan::total(double share) const {
  return std::max(setup - ((1 - share) * dictionary),
                  (share * divisible()) + design + solver + program_bytes);
}

const char* storage_name(Storage storage) {
  return storage == Storage::stored ? "stored" : "low-memory";
}

void require_sweepable(const Settings& job, const Dictionary& dictionary, double memory) {
  const std::string what =
      fmt::format("{}: a sweep of {} candidates", job.origin(), dictionary.size());
  require_memory(what, 16 * static_cast<double>(dictionary.most_rows()), memory);
  if (TileArray::fits(dictionary.comm(), dictionary.size(), 1)) return;
  throw InputError("{} overflows PetscInt; build sonde on a PETSc with 64-bit indices", what);
}

void require_certifiable(const Settings& job, const Problem& problem, Index points, double memory) {
  require_memory(fmt::format("{}: the certificate of {} points in {} dimensions", job.origin(),
                             points, problem.dimension()),
                 design_matrix_bytes(problem, points), memory);
}

MemoryPlan plan_memory(const Problem& problem, const Request& request) {
  const Dictionary& dictionary = problem.dictionary;
  const Index points = expected_points(problem, request);
  const double design = design_matrix_bytes(problem, points);
  // The certificate takes the place of the selection's own small matrices.
  const auto bytes_of = [&](Storage storage) {
    return std::max(0.0, residual_bytes(problem, storage, points) - design);
  };
  MemoryPlan plan{.available = request.memory,
                  .dictionary = stored_block_bytes(dictionary),
                  .residuals = bytes_of(Storage::recomputed),
                  .design = design,
                  .setup = peak_bytes_so_far(problem.comm())};
  if (problem.space->solves_columns()) {
    // Its factorisation stays, and exchange makes it keep about three columns for each point.
    const Index m = problem.space->readings();
    plan.solver = std::max(0.0, plan.setup - program_bytes - plan.dictionary);
    plan.dictionary +=
        8 * static_cast<double>(m * m * ((3 * points) + 16) * dictionary.most_rows());
  }
  const Index width = problem.dimension() * problem.space->readings();
  const double table = 8 * static_cast<double>(width) * static_cast<double>(dictionary.most_rows());
  const bool wants_table = problem.subspace->costly() && !dictionary.has(Block::basis);
  if (plan.divisible() > plan.room()) {
    plan.refusal = fmt::format(
        "{} points among {} candidates need {} a rank, and {} is available (run.memory)", points,
        dictionary.size(), format_bytes(plan.total()), format_bytes(plan.available));
    if (!TileArray::fits(problem.comm(), dictionary.size(), 2)) {
      plan.refusal += "; they also need a PETSc with 64-bit indices";
    }
    // A dry run sizes a larger job by this plan.
    if (wants_table) plan.basis = table;
    return plan;
  }
  // Such a basis costs far more to compute again than the factor does, so it has the first claim.
  if (wants_table && TileArray::fits(problem.comm(), dictionary.size(), width) &&
      plan.divisible() + table <= plan.room()) {
    plan.basis = table;
  }
  Request within = request;
  within.memory = plan.for_selection();
  try {
    plan.storage = choose_storage(problem, within);
    plan.residuals = bytes_of(plan.storage);
  } catch (const InputError& error) {
    plan.refusal = error.what();
  }
  return plan;
}

void follow_plan(const MemoryPlan& plan, Problem& problem, Request& request) {
  request.memory = plan.for_selection();
  if (plan.basis == 0) return;
  const Index readings = problem.space->readings();
  tabulate(*problem.subspace, problem.dictionary, readings, *request.monitor);
  Points& fixed = request.constraints.fixed;
  if (fixed.rows() == 0) return;
  Dictionary own(MPI_COMM_SELF, fixed);
  tabulate(*problem.subspace, own, readings);
  fixed.attach(Block::basis, own.matrix(Block::basis));
}

}  // namespace sonde
