#pragma once
#include <chrono>
#include <sonde/parallel/settings.hpp>

#include "cli/progress.hpp"
#include "io/checkpoint.hpp"

namespace sonde {

/// `run.checkpoint`, in seconds.
[[nodiscard]] double read_checkpoint_interval(Settings& job);

/// The program's Monitor: progress on standard error, notes, and checkpoints.
class RunMonitor final : public Monitor {
 public:
  RunMonitor(Comm comm, bool quiet);

  /// Goes on from `start`, and saves to `path` every `interval` seconds and when asked to stop.
  void keep_checkpoints(std::filesystem::path path, Checkpoint start, double interval);

  void progress(std::string_view stage, double done, double total) override;
  void note(const std::string& remark) override;
  [[nodiscard]] SavedState resume(const std::string& stage) override;
  void checkpoint(const std::string& stage, const std::function<SavedState()>& state) override;
  void finished(const std::string& stage, const SavedState& state) override;

  /// Since this object was made.
  [[nodiscard]] double seconds() const;
  /// Collective. The distinct notes of all ranks, as lines of the summary.
  [[nodiscard]] std::string gather_notes() const;
  /// Not collective. One line on standard error, from rank 0.
  void tell(const std::string& message);
  void clear_progress() { progress_.clear(); }

 private:
  Comm comm_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Progress progress_;
  std::vector<std::string> notes_;
  std::filesystem::path path_;
  Checkpoint saved_;
  double interval_ = 0;
  double next_save_ = 0;
};

}  // namespace sonde
