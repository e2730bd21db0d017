#include <algorithm>
#include <numeric>
#include <sonde/parallel/comm.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {

namespace {

Traffic sent_so_far;

void count_collective(std::size_t bytes) {
  ++sent_so_far.collectives;
  sent_so_far.bytes += static_cast<Index>(bytes);
}

// MPI counts are ints.
constexpr std::size_t longest_message = std::size_t{1} << 27;

template <class T>
void reduce_in_place(std::span<T> values, MPI_Datatype type, MPI_Op operation, MPI_Comm comm) {
  for (std::size_t done = 0; done < values.size(); done += longest_message) {
    const auto part = values.subspan(done, std::min(longest_message, values.size() - done));
    count_collective(part.size_bytes());
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, part.data(), static_cast<int>(part.size()), type,
                            operation, comm));
  }
}

}  // namespace

Range partition(Index total, Index part, Index parts) {
  const auto start = [&](Index i) { return (i * (total / parts)) + std::min(i, total % parts); };
  return {start(part), start(part + 1)};
}

Traffic traffic() { return sent_so_far; }

Comm::Comm(MPI_Comm handle) : handle_(handle) {
  if (handle == MPI_COMM_SELF) return;
  check_mpi(MPI_Comm_rank(handle, &rank_));
  check_mpi(MPI_Comm_size(handle, &size_));
}

void Comm::reduce(std::span<double> values, MPI_Op operation) const {
  if (size_ > 1) reduce_in_place(values, MPI_DOUBLE, operation, handle_);
}

void Comm::reduce(std::span<Index> values, MPI_Op operation) const {
  if (size_ > 1) reduce_in_place(values, MPI_INT64_T, operation, handle_);
}

Index Comm::sum_before(Index value) const {
  if (size_ == 1) return 0;
  Index before = 0;
  count_collective(sizeof value);
  check_mpi(MPI_Exscan(&value, &before, 1, MPI_INT64_T, MPI_SUM, handle_));
  return is_root() ? 0 : before;
}

void Comm::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  if (size_ == 1) return;
  for (std::size_t done = 0; done < bytes.size(); done += longest_message) {
    const std::size_t length = std::min(longest_message, bytes.size() - done);
    count_collective(length);
    check_mpi(MPI_Bcast(&bytes[done], static_cast<int>(length), MPI_BYTE, root, handle_));
  }
}

void Comm::concatenate_items(const void* local, int count, int item_bytes, void* all) const {
  std::vector<int> counts(size_);
  std::vector<int> offsets(size_);
  check_mpi(MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, handle_));
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  MPI_Datatype item = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_contiguous(item_bytes, MPI_BYTE, &item));
  check_mpi(MPI_Type_commit(&item));
  check_mpi(MPI_Allgatherv(local, count, item, all, counts.data(), offsets.data(), item, handle_));
  check_mpi(MPI_Type_free(&item));
  if (size_ == 1) return;
  count_collective(sizeof count);
  count_collective(static_cast<std::size_t>(count) * item_bytes);
}

void Comm::agree(const std::function<void()>& local_work) const {
  if (size_ == 1) {
    local_work();
    return;
  }
  // The failing rank and the kind of error travel as one number: 2 rank + kind.
  const Index none = Index{2} * size_;
  Index failure = none;
  std::string message;
  try {
    local_work();
  } catch (const InputError& error) {
    failure = Index{2} * rank_;
    message = error.what();
  } catch (const SolverError& error) {
    failure = (Index{2} * rank_) + 1;
    message = error.what();
  }
  failure = min(failure);
  if (failure == none) return;
  broadcast(message, static_cast<int>(failure / 2));
  if (failure % 2 == 1) throw SolverError("{}", message);
  throw InputError("{}", message);
}

}  // namespace sonde
