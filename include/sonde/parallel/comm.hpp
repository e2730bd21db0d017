#pragma once
#include <mpi.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace sonde {

using Index = std::int64_t;

struct Range {
  Index begin = 0;
  Index end = 0;
  [[nodiscard]] Index size() const { return end - begin; }
};

/// Part `part` of [0, total), cut into `parts` consecutive ranges of nearly equal size.
[[nodiscard]] Range partition(Index total, Index part, Index parts);

/// What this process has sent through Comm so far.
struct Traffic {
  Index collectives = 0;
  Index bytes = 0;
};
[[nodiscard]] Traffic traffic();

/// A communicator that someone else owns. All but rank, size and share are collective.
class Comm {
 public:
  Comm(MPI_Comm handle = MPI_COMM_SELF);  // NOLINT(google-explicit-constructor)

  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// This rank's part of [0, total).
  [[nodiscard]] Range share(Index total) const { return partition(total, rank_, size_); }

  void reduce(std::span<double> values, MPI_Op operation) const;
  void reduce(std::span<Index> values, MPI_Op operation) const;
  template <class T>
  [[nodiscard]] T sum(T value) const {
    return reduced(value, MPI_SUM);
  }
  template <class T>
  [[nodiscard]] T max(T value) const {
    return reduced(value, MPI_MAX);
  }
  template <class T>
  [[nodiscard]] T min(T value) const {
    return reduced(value, MPI_MIN);
  }
  [[nodiscard]] bool any(bool value) const { return max(Index{value}) != 0; }
  /// The sum of `value` over the ranks before this one.
  [[nodiscard]] Index sum_before(Index value) const;

  /// Copies a vector or string from `root`, resizing it elsewhere.
  template <class Container>
  void broadcast(Container& values, int root = 0) const {
    auto count = static_cast<Index>(values.size());
    broadcast_bytes(std::as_writable_bytes(std::span(&count, 1)), root);
    values.resize(count);
    broadcast_bytes(std::as_writable_bytes(std::span(values)), root);
  }
  void broadcast_bytes(std::span<std::byte> bytes, int root) const;

  /// Every rank's values, in rank order, on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> concatenate(const std::vector<T>& local) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(sum(static_cast<Index>(local.size())));
    concatenate_items(local.data(), static_cast<int>(local.size()), sizeof(T), all.data());
    return all;
  }

  /// Runs `local_work`, which must not communicate. If it throws InputError or SolverError on
  /// any rank, every rank throws the error of the lowest such rank.
  void agree(const std::function<void()>& local_work) const;

 private:
  template <class T>
  [[nodiscard]] T reduced(T value, MPI_Op operation) const {
    reduce(std::span<T>(&value, 1), operation);
    return value;
  }
  void concatenate_items(const void* local, int count, int item_bytes, void* all) const;

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace sonde
