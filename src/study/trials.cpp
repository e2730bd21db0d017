#include <algorithm>
#include <limits>
#include <sonde/parallel/petsc.hpp>
#include <sonde/study/trials.hpp>

namespace sonde {
namespace {

const std::string trials_stage = "trials";

/// A task is one trial of every method on one subspace. Tasks are numbered subspace by subspace,
/// and dealt to the groups in turn, which gives each group the same mix of work.
class TrialGroup {
 public:
  TrialGroup(Comm world, const TrialPlan& plan, const TrialMaker& make_trial)
      : plan_(&plan),
        make_trial_(&make_trial),
        count_(std::max(1, world.size() / plan.ranks_per_trial)),
        number_(world.rank() * count_ / world.size()) {
    check_mpi(
        MPI_Comm_split(world.handle(), static_cast<int>(number_), world.rank(), handle_.out()));
  }

  [[nodiscard]] Index count() const { return count_; }

  /// Runs this group's share of `tasks`. Its first rank gets each task's number and values.
  std::vector<double> run(Range tasks) {
    const Comm comm(handle_);
    std::vector<double> records;
    for (Index task = tasks.begin; task < tasks.end; ++task) {
      if (task % count_ != number_) continue;
      prepare(task / plan_->trials.size());
      records.push_back(static_cast<double>(task));
      for (Index method = 0; method < plan_->methods; ++method) {
        Matrix out(plan_->length, plan_->arrays, std::numeric_limits<double>::quiet_NaN());
        trial_(method, plan_->trials.begin + (task % plan_->trials.size()), out);
        records.insert(records.end(), out.values().begin(), out.values().end());
      }
    }
    if (!comm.is_root()) records.clear();
    return records;
  }

 private:
  void prepare(Index dimension) {
    if (dimension == prepared_) return;
    trial_ = nullptr;  // Frees one subspace's memory before the next takes its own.
    trial_ = (*make_trial_)(Comm(handle_), dimension);
    prepared_ = dimension;
  }

  const TrialPlan* plan_;
  const TrialMaker* make_trial_;
  Index count_;
  Index number_;
  Owned<MPI_Comm, MPI_Comm_free> handle_;
  Trial trial_;
  Index prepared_ = -1;
};

Index task_values(const TrialPlan& plan) { return plan.methods * plan.arrays * plan.length; }

/// Appends the records of the next tasks to `values`, in the order of their numbers.
void file_records(const TrialPlan& plan, std::span<const double> records,
                  std::vector<double>& values) {
  const Index width = task_values(plan);
  values.resize(values.size() + (records.size() / (width + 1) * width));
  for (; !records.empty(); records = records.subspan(width + 1)) {
    std::ranges::copy(records.subspan(1, width),
                      values.begin() + (static_cast<Index>(records[0]) * width));
  }
}

std::vector<std::vector<double>> split_arrays(const TrialPlan& plan,
                                              const std::vector<double>& values) {
  const Index tasks = std::ssize(values) / task_values(plan);
  std::vector<std::vector<double>> arrays(plan.arrays);
  for (Index array = 0; array < plan.arrays; ++array) {
    arrays[array].reserve(values.size() / plan.arrays);
    for (Index method = 0; method < plan.methods; ++method) {
      for (Index task = 0; task < tasks; ++task) {
        const Index row = (((task * plan.methods) + method) * plan.arrays) + array;
        const auto first = values.begin() + (row * plan.length);
        arrays[array].insert(arrays[array].end(), first, first + plan.length);
      }
    }
  }
  return arrays;
}

}  // namespace

double TrialPlan::values() const {
  return static_cast<double>(task_values(*this)) * static_cast<double>(dimensions) *
         static_cast<double>(trials.size());
}

std::vector<std::vector<double>> run_trials(Comm comm, const TrialPlan& plan,
                                            const TrialMaker& make_trial, Monitor& monitor) {
  const LogEvent event("Trials");
  // Groups meet between rounds: seldom enough to cost little, and often enough to stop in time.
  constexpr double round_seconds = 0.5;
  const Index round_tasks = std::max<Index>(1, (Index{1} << 22) / task_values(plan));
  const Index trials = plan.trials.size();
  const Index tasks = plan.dimensions * trials;

  std::vector<double> values = std::move(monitor.resume(trials_stage)["values"]);
  Index done = comm.max(std::ssize(values) / task_values(plan));
  if (!comm.is_root()) values = std::vector<double>();
  TrialGroup group(comm, plan, make_trial);
  Index each = 1;
  while (done < tasks) {
    const Index subspace_end = ((done / trials) + 1) * trials;
    const Index wanted = std::min({each * group.count(), round_tasks, subspace_end - done});
    const Range round{done, std::min(tasks, done + std::max(wanted, group.count()))};
    const double start = MPI_Wtime();
    std::vector<double> records;
    comm.agree([&] { records = group.run(round); });
    records = comm.concatenate(records);
    if (comm.is_root()) file_records(plan, records, values);
    done = round.end;

    const double growth = std::min(8.0, round_seconds / comm.max(MPI_Wtime() - start));
    each = std::clamp<Index>(static_cast<Index>(static_cast<double>(each) * growth), 1, trials);
    if (done >= subspace_end) each = 1;  // The next subspace may be far slower.
    monitor.progress(trials_stage, static_cast<double>(done), static_cast<double>(tasks));
    monitor.checkpoint(trials_stage, [&] { return SavedState{{"values", values}}; });
  }
  return split_arrays(plan, values);
}

}  // namespace sonde
