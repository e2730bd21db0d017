#pragma once
#include <fmt/format.h>

#include <sonde/parallel/monitor.hpp>

namespace sonde {

/// Makes a deterministic run resumable, by keeping the outcome of each long step.
class Journal {
 public:
  Journal(Monitor& monitor, std::string stage)
      : monitor_(&monitor), stage_(std::move(stage)), entries_(monitor.resume(stage_)) {}

  /// Collective. What `step` returns, or returned in an earlier run.
  std::vector<Index> run(const std::function<std::vector<Index>()>& step) {
    const std::string name = fmt::format("step{}", steps_++);
    if (!entries_.contains(name)) {
      const std::vector<Index> outcome = step();
      entries_[name].assign(outcome.begin(), outcome.end());
      monitor_->finished(stage_, entries_);
      monitor_->checkpoint(stage_, [this] { return entries_; });
    }
    return {entries_[name].begin(), entries_[name].end()};
  }

  /// Leaves nothing for a later run of the same stage to resume.
  void close() { monitor_->finished(stage_, {}); }

 private:
  Monitor* monitor_;
  std::string stage_;
  SavedState entries_;
  Index steps_ = 0;
};

}  // namespace sonde
