#pragma once
#include <fmt/format.h>

#include <source_location>
#include <stdexcept>
#include <utility>

namespace sonde {

/// An error that every rank throws together. Wrap code that can fail on some ranks only in
/// Comm::agree.
class CollectiveError : public std::runtime_error {
 public:
  template <class... Args>
  explicit CollectiveError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The user can mend this. The message names the file, the key or row, and the cause.
class InputError : public CollectiveError {
  using CollectiveError::CollectiveError;
};

/// A solve did not converge, so nothing is certified.
class SolverError : public CollectiveError {
  using CollectiveError::CollectiveError;
};

/// The run was asked to stop, and its state is saved.
class Stopped : public CollectiveError {
  using CollectiveError::CollectiveError;
};

/// Each throws std::runtime_error, on this rank alone, if the call failed.
void check_mpi(int status, std::source_location where = std::source_location::current());
void check_petsc(int status, std::source_location where = std::source_location::current());

}  // namespace sonde
