#include "cli/l2/dry_run.hpp"

#include <algorithm>
#include <cmath>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>

#include "cli/design_plan.hpp"
#include "cli/progress.hpp"

namespace sonde::l2 {
namespace {

/// A search for a target costs about as much as this many designs.
constexpr double sizes_tried = 6;

/// Of a second run, since the first pays for its memory.
double seconds_of(Comm comm, const std::function<void()>& trial) {
  trial();
  const double start = MPI_Wtime();
  trial();
  return comm.max(MPI_Wtime() - start);
}

/// For a target: a little above the least for a method that searches, and else d log d.
Index likely_size(const Model& model, const Method& method, const Request& request) {
  if (request.points) return *request.points;
  const Index least = least_points(model, request);
  const auto d = static_cast<double>(model.local_dimension());
  const bool searches = method.work(request, least).operations > 0;
  return std::max<Index>(
      least, std::llround(searches ? 1.3 * static_cast<double>(least) : 2 * d * std::log(2 * d)));
}

}  // namespace

std::string describe_needs(const Model& model, const Method& method, const Request& request,
                           double setup) {
  const Comm comm = model.comm;
  const Index size = likely_size(model, method, request);
  const Work work = method.work(request, size);
  const auto d = static_cast<double>(model.dimension());
  const auto rows = static_cast<double>(size * model.most_readings());
  // Of the matrix whose eigenvalues certify the design.
  const double side = model.sparsity > 0 ? std::min(d, rows) : d;
  const Index width =
      std::ssize(model.axes) + (model.candidates ? model.candidates->width(Block::basis) : 0);
  const double bytes = peak_bytes_so_far(comm) + work.bytes + (40 * side * d) +
                       (32 * static_cast<double>(size * (width + 8)));

  const Index count = std::min(size, 4 * tile_rows * comm.size());
  const double per_point =
      seconds_of(comm,
                 [&] {
                   const Design trial = method.sampler->draw(request.random, {0, count});
                   system_of(model, trial).for_each_block([](Range, Matrix&) {});
                 }) /
      static_cast<double>(count);
  const Matrix square(400, 400, 1);
  const double per_operation =
      seconds_of(comm, [&] { static_cast<void>(product(square, square)); }) / 1.28e8;
  const double certificate = (rows * d * side / 2 / comm.size()) + (2 * side * side * side);
  const double sample = (per_point * static_cast<double>(size)) + (per_operation * certificate);
  const double seconds = setup + ((request.condition ? sizes_tried : 1) *
                                  ((work.samples * sample) + (per_operation * work.operations)));
  return fmt::format(
             "Points: {}{}.\nRanks: {}.\nMemory: {} a rank.\n"
             "Time: about {}, estimated from a short trial.\n\n",
             request.points ? "at most " : "roughly ", size, comm.size(), format_bytes(bytes),
             rough_duration(seconds)) +
         sbatch_lines(comm.size(), bytes, seconds);
}

}  // namespace sonde::l2
