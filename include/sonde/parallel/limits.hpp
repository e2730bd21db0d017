#pragma once
#include <sonde/parallel/comm.hpp>
#include <string>
#include <string_view>

namespace sonde {

/// Input past these is refused.
namespace limits {
inline constexpr Index axes = 100;
inline constexpr Index dimension = 20'000;
/// Points of a design in a kernel space, whose certificate takes n^2 memory and n^3 time.
inline constexpr Index points = 20'000;
inline constexpr Index candidates = 1'000'000'000'000'000;
inline constexpr Index trials = 10'000'000;
inline constexpr Index formula_length = 10'000;
}  // namespace limits

/// The bytes that the node, cgroup, resource limit or Slurm allocation leaves each rank.
/// Collective; the least over the ranks.
[[nodiscard]] double memory_per_rank(Comm comm);

/// "1.5 GiB"
[[nodiscard]] std::string format_bytes(double bytes);

/// Throws InputError, with both figures, if `what` needs more than `available` bytes a rank.
void require_memory(std::string_view what, double needed, double available);

}  // namespace sonde
