#include "cli/run_monitor.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "cli/stop.hpp"

namespace sonde {
namespace {

const JobKeys checkpoint_keys({"run.checkpoint"});

Progress::Style progress_style(Comm comm, bool quiet) {
  if (quiet || !comm.is_root()) return Progress::Style::none;
  return isatty(STDERR_FILENO) != 0 ? Progress::Style::bar : Progress::Style::lines;
}

}  // namespace

double read_checkpoint_interval(Settings& job) {
  const std::map<std::string, double> units{{"s", 1}, {"min", 60}, {"h", 3600}};
  const Value& value = job.value("run.checkpoint", Value("10min"));
  std::istringstream text(value.as<std::string>() != nullptr ? *value.as<std::string>() : "");
  double amount = 0;
  std::string unit;
  std::string rest;
  if (!(text >> amount >> unit) || text >> rest || amount < 0 || !units.contains(unit)) {
    job.fail("run.checkpoint",
             R"(expected a time with its unit, such as "30s", "10min" or "2h", )"
             "found {}",
             value.describe());
  }
  return amount * units.at(unit);
}

RunMonitor::RunMonitor(Comm comm, bool quiet)
    : comm_(comm), progress_(stderr, progress_style(comm, quiet)) {}

void RunMonitor::keep_checkpoints(std::filesystem::path path, Checkpoint start, double interval) {
  path_ = std::move(path);
  saved_ = std::move(start);
  interval_ = interval;
  next_save_ = seconds() + interval;
}

void RunMonitor::progress(std::string_view stage, double done, double total) {
  if (comm_.is_root()) progress_.update(seconds(), stage, done, total);
}

void RunMonitor::note(const std::string& remark) { notes_.push_back(remark); }

SavedState RunMonitor::resume(const std::string& stage) {
  const auto found = saved_.stages.find(stage);
  return found != saved_.stages.end() ? found->second : SavedState{};
}

void RunMonitor::checkpoint(const std::string& stage, const std::function<SavedState()>& state) {
  if (path_.empty()) return;
  std::array wishes{Index{stop_requested()}, Index{seconds() >= next_save_}};
  comm_.reduce(wishes, MPI_MAX);
  const auto [stop, due] = wishes;
  if (stop == 0 && due == 0) return;

  saved_.stages[stage] = state();
  try {
    write_checkpoint(comm_, path_, saved_);
  } catch (const InputError& error) {
    if (stop != 0) throw;
    // The disk may have room again by the time the results are due.
    tell(fmt::format("going on without a new checkpoint: {}", error.what()));
  }
  if (stop != 0) throw Stopped("stopped; the same command resumes from {}", path_.string());
  next_save_ = seconds() + interval_;
}

void RunMonitor::finished(const std::string& stage, const SavedState& state) {
  saved_.stages[stage] = state;
}

double RunMonitor::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

std::string RunMonitor::gather_notes() const {
  std::vector<char> own;
  for (const auto& remark : notes_) {
    own.insert(own.end(), remark.c_str(), remark.c_str() + remark.size() + 1);
  }
  const auto all = comm_.concatenate(own);
  std::istringstream remarks(std::string(all.begin(), all.end()));
  std::set<std::string> seen;
  std::string lines;
  for (std::string remark; std::getline(remarks, remark, '\0');) {
    if (seen.insert(remark).second) lines += "Note: " + remark + "\n";
  }
  return lines;
}

void RunMonitor::tell(const std::string& message) {
  progress_.clear();
  if (comm_.is_root()) fmt::print(stderr, "sonde: {}\n", message);
}

}  // namespace sonde
