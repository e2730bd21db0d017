#pragma once
#include <functional>
#include <map>
#include <sonde/parallel/comm.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

/// What long work needs to go on where it stopped. It must not depend on the rank count.
using SavedState = std::map<std::string, std::vector<double>>;

/// The link between long work and whoever runs it. This base class ignores everything.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Not collective. `total` is 0 where it is unknown.
  virtual void progress(std::string_view /*stage*/, double /*done*/, double /*total*/) {}
  /// Not collective. A remark for the summary, such as a constraint that excludes nothing.
  virtual void note(const std::string& /*remark*/) {}

  /// What an earlier run saved under `stage`, or nothing.
  [[nodiscard]] virtual SavedState resume(const std::string& /*stage*/) { return {}; }
  /// Collective on the job's ranks. Call it wherever the work could go on from `state()`. When a
  /// checkpoint is due, every rank calls `state`, and rank 0's result is saved beside the latest
  /// state of the other stages. Throws Stopped after saving if the run was asked to stop.
  virtual void checkpoint(const std::string& /*stage*/,
                          const std::function<SavedState()>& /*state*/) {}
  /// Records a finished stage for later checkpoints.
  virtual void finished(const std::string& /*stage*/, const SavedState& /*state*/) {}

  [[nodiscard]] static Monitor& silent();
};

}  // namespace sonde
