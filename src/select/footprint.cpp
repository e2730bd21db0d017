// How many points a method may take, and what they cost in memory.
#include "select/footprint.hpp"

#include <algorithm>
#include <sonde/parallel/limits.hpp>

#include "select/newton_values.hpp"

namespace sonde {
namespace {

/// The numbers that Residuals keeps for each candidate.
Index residual_width(Index readings, Storage storage, Index points) {
  constexpr Index panel = NewtonValues::panel_steps;
  const Index steps = ((points * readings) + panel - 1) / panel * panel;
  return (4 * readings * readings) + (storage == Storage::stored ? readings * (steps + 1) : 0);
}

Index shortlist_width(const Problem& problem, Storage storage, Index points) {
  Index width = residual_width(problem.space->readings(), storage, points);
  for (int block = 0; block < block_count; ++block) {
    width += problem.dictionary.width(static_cast<Block>(block));
  }
  return width;
}

}  // namespace

Index most_points(const Problem& problem, const Request& request) {
  const Index cap =
      request.constraints.fixed.rows() + std::max<Index>(1000, 50 * problem.dimension());
  return request.points.value_or(std::min(cap, limits::points / problem.space->readings()));
}

Index fewest_points(const Problem& problem, const Request& request) {
  const Index m = problem.space->readings();
  return ((problem.dimension() + m - 1) / m) + (request.robust ? 1 : 0);
}

Index expected_points(const Problem& problem, const Request& request) {
  const Index most = most_points(problem, request);
  if (request.points && !request.mu) return most;
  return std::min(most, request.constraints.fixed.rows() + (2 * problem.dimension()));
}

Index shortlist_rows(const Problem& problem, Storage storage, Index points) {
  constexpr double share = 0.02;
  constexpr Index spare_values = Index{6} << 20;
  const Index rows = problem.dictionary.most_rows();
  const Index values = spare_values + (storage == Storage::stored ? 2 * rows : 0);
  return std::min(static_cast<Index>(share * static_cast<double>(rows)),
                  values / shortlist_width(problem, storage, points));
}

double residual_bytes(const Problem& problem, Storage storage, Index points) {
  const Index m = problem.space->readings();
  const auto product = [](Index a, Index b) {
    return static_cast<double>(a) * static_cast<double>(b);
  };
  const Index d = problem.dimension();
  const double candidates =
      product(problem.dictionary.most_rows() + tile_rows, residual_width(m, storage, points));
  const double shortlist =
      product(shortlist_rows(problem, storage, points), shortlist_width(problem, storage, points));
  const double picks = (3 * product(points * m, (points * m) + d)) + (6 * product(d, d));
  return sizeof(double) * (candidates + shortlist + picks);
}

Storage choose_storage(const Problem& problem, const Request& request) {
  const Index points = expected_points(problem, request);
  const Index m = problem.space->readings();
  const Index size = problem.dictionary.size();
  if (!TileArray::fits(problem.comm(), size, 2 * m * m)) {
    throw InputError(
        "{} candidates need a vector of {} entries, which overflows this PETSc's indices; "
        "build sonde on a PETSc with 64-bit indices",
        size, 2 * m * m * size);
  }
  constexpr double cached_values = 4e6;
  const bool slower = problem.space->cheap() &&
                      static_cast<double>(size) * static_cast<double>(points) > cached_values;
  if (request.storage.value_or(slower ? Storage::recomputed : Storage::stored) == Storage::stored &&
      residual_bytes(problem, Storage::stored, points) <= request.memory &&
      TileArray::fits(problem.comm(), size, m * NewtonValues::panel_steps)) {
    return Storage::stored;
  }
  require_memory(fmt::format("choosing {} of {} candidates", points, size),
                 residual_bytes(problem, Storage::recomputed, points), request.memory);
  return Storage::recomputed;
}

}  // namespace sonde
