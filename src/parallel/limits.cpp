#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sonde/parallel/error.hpp>
#include <sonde/parallel/limits.hpp>

namespace sonde {

namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

double number_in_file(const std::filesystem::path& path, double otherwise) {
  double value = 0;
  return std::ifstream(path) >> value ? value : otherwise;
}

double positive_variable(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  const double value = text != nullptr ? std::strtod(text, nullptr) : 0;
  return value > 0 ? value : otherwise;
}

/// The tightest limit on the way from this process's control group up to the root.
double cgroup_bytes() {
  double least = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const char* file = unified ? "memory.max" : "memory.limit_in_bytes";
    std::filesystem::path group = line.substr(line.find(":/") + 2);
    for (;; group = group.parent_path()) {
      least = std::min(least, number_in_file(root / group / file, unlimited));
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

double slurm_node_bytes(int ranks_on_node) {
  const double cpus = positive_variable("SLURM_CPUS_ON_NODE", ranks_on_node);
  const double megabytes = std::min(positive_variable("SLURM_MEM_PER_NODE", unlimited),
                                    positive_variable("SLURM_MEM_PER_CPU", unlimited) * cpus);
  return megabytes * 0x1p20;
}

double resource_limit_bytes(double page) {
  const auto limit_on = [](auto resource) {
    rlimit limit{};
    const bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? static_cast<double>(limit.rlim_cur) : unlimited;
  };
  // Libraries reserve much address space that they never touch. Measured once, so that the
  // job's own arrays do not count twice.
  static const double reserved = number_in_file("/proc/self/statm", 0) * page;
  return std::min(limit_on(RLIMIT_AS) - reserved, limit_on(RLIMIT_DATA));
}

int ranks_on_node(Comm comm) {
  if (comm.size() == 1) return 1;
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm.handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  const int ranks = Comm(node).size();
  check_mpi(MPI_Comm_free(&node));
  return ranks;
}

}  // namespace

double memory_per_rank(Comm comm) {
  const int ranks = ranks_on_node(comm);
  const auto page = static_cast<double>(sysconf(_SC_PAGESIZE));
  // The system and other programs need some of a node.
  const double physical = 0.9 * static_cast<double>(sysconf(_SC_PHYS_PAGES)) * page;
  const double node = std::min({physical, cgroup_bytes(), slurm_node_bytes(ranks)});
  return comm.min(std::max(0.0, std::min(node / ranks, resource_limit_bytes(page))));
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

void require_memory(std::string_view what, double needed, double available) {
  if (needed <= available) return;
  throw InputError("{} needs {} a rank, and {} is available (run.memory)", what,
                   format_bytes(needed), format_bytes(available));
}

}  // namespace sonde
