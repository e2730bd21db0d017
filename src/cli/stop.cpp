#include "cli/stop.hpp"

#include <atomic>
#include <csignal>

namespace sonde {
namespace {

std::atomic<bool> stop_signal_seen = false;

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop_signal_seen = true; };
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  for (const int signal : {SIGUSR1, SIGTERM}) {
    sigaction(signal, &action, nullptr);
    sigaddset(&action.sa_mask, signal);
  }
  // A process inherits the signals that its launcher had blocked.
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
}

bool stop_requested() { return stop_signal_seen; }

}  // namespace sonde
