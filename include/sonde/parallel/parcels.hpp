#pragma once
#include <climits>
#include <sonde/parallel/comm.hpp>
#include <sonde/parallel/error.hpp>
#include <vector>

namespace sonde {

/// Values in one run for each rank, in rank order.
template <class T>
struct Parcels {
  std::vector<T> values;
  std::vector<Index> counts;
};

/// Collective. Sends each run to its rank, and returns the runs that came, by sender.
template <class T>
[[nodiscard]] Parcels<T> deliver(Comm comm, Parcels<T> sent) {
  static_assert(std::is_same_v<T, double> || std::is_same_v<T, Index>);
  if (comm.size() == 1) return sent;
  Parcels<T> received{{}, std::vector<Index>(comm.size())};
  check_mpi(MPI_Alltoall(sent.counts.data(), 1, MPI_INT64_T, received.counts.data(), 1, MPI_INT64_T,
                         comm.handle()));
  const auto offsets_of = [&](const std::vector<Index>& counts) {
    std::vector<Index> offsets{0};
    for (const Index count : counts) offsets.push_back(offsets.back() + count);
    if (comm.any(offsets.back() > INT_MAX)) {
      throw InputError("a rank would exchange more than {} values at once", INT_MAX);
    }
    return std::vector<int>(offsets.begin(), offsets.end());
  };
  const std::vector<int> sent_counts(sent.counts.begin(), sent.counts.end());
  const std::vector<int> received_counts(received.counts.begin(), received.counts.end());
  const std::vector<int> sent_offsets = offsets_of(sent.counts);
  const std::vector<int> received_offsets = offsets_of(received.counts);
  received.values.resize(received_offsets.back());
  MPI_Datatype type = std::is_same_v<T, double> ? MPI_DOUBLE : MPI_INT64_T;
  check_mpi(MPI_Alltoallv(sent.values.data(), sent_counts.data(), sent_offsets.data(), type,
                          received.values.data(), received_counts.data(), received_offsets.data(),
                          type, comm.handle()));
  return received;
}

/// Collective. Every rank's values, in rank order, on rank 0.
template <class T>
[[nodiscard]] std::vector<T> gather_to_root(Comm comm, std::vector<T> local) {
  std::vector<Index> counts(comm.size());
  counts.front() = static_cast<Index>(local.size());
  return deliver(comm, Parcels<T>{std::move(local), std::move(counts)}).values;
}

/// Collective. Deals rank 0's values out in order; this rank takes `count` of them.
template <class T>
[[nodiscard]] std::vector<T> scatter_from_root(Comm comm, std::vector<T> all, Index count) {
  std::vector<Index> counts = gather_to_root(comm, std::vector<Index>{count});
  counts.resize(comm.size());
  return deliver(comm, Parcels<T>{std::move(all), std::move(counts)}).values;
}

}  // namespace sonde
