#include "cli/status.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sonde/parallel/error.hpp>
#include <thread>

namespace sonde {
namespace {

int status_of(const CollectiveError& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return status::bad_input;
  if (dynamic_cast<const Stopped*>(&error) != nullptr) return status::stopped;
  return status::internal_failure;
}

/// Whether the other ranks come here too, in reasonable time.
bool all_ranks_arrive(MPI_Comm comm) {
  using namespace std::chrono_literals;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(comm, &request));
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  int arrived = 0;
  while (true) {
    check_mpi(MPI_Test(&request, &arrived, MPI_STATUS_IGNORE));
    if (arrived != 0 || std::chrono::steady_clock::now() > deadline) return arrived != 0;
    std::this_thread::sleep_for(200us);
  }
}

std::string describe_uncaught() {
  if (!std::current_exception()) return "terminated";
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory; set run.memory lower, or use more nodes";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "unknown exception";
  }
}

}  // namespace

int exit_status(Comm comm, const std::function<int()>& work) {
  // Its own communicator, because a rank that fails alone leaves the others in some collective.
  MPI_Comm failures = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(comm.handle(), &failures));
  int code = status::done;
  try {
    code = work();
  } catch (const CollectiveError& error) {
    code = status_of(error);
    const bool together = all_ranks_arrive(failures);
    if (comm.is_root() || !together) fmt::print(stderr, "sonde: {}\n", error.what());
    if (!together) MPI_Abort(comm.handle(), code);
  }
  check_mpi(MPI_Comm_free(&failures));
  return code;
}

void abort_run() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  int rank = 0;
  int ranks = 1;
  if (started != 0 && ended == 0) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  }
  fmt::print(stderr, "sonde: failure on rank {}: {}\n", rank, describe_uncaught());
  if (ranks > 1) MPI_Abort(MPI_COMM_WORLD, status::internal_failure);
  std::_Exit(status::internal_failure);
}

}  // namespace sonde
