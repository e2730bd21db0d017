#pragma once
#include <functional>
#include <sonde/parallel/comm.hpp>

namespace sonde {

namespace status {
inline constexpr int done = 0;
inline constexpr int internal_failure = 1;
inline constexpr int bad_input = 2;
inline constexpr int target_missed = 3;
inline constexpr int stopped = 75;
}  // namespace status

/// Collective. What `work` returns, or the status of the CollectiveError that it throws, whose
/// message is printed once. Other exceptions pass.
[[nodiscard]] int exit_status(Comm comm, const std::function<int()>& work);

/// For std::set_terminate: reports an exception that this rank threw alone, and ends all ranks.
/// Nothing is unwound, since the destructors of distributed objects may wait for other ranks.
[[noreturn]] void abort_run();

}  // namespace sonde
