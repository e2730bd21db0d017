#pragma once
#include <sonde/study/trials.hpp>

#include "cli/command.hpp"

/// The steps of `sonde study` that every family of jobs shares. All is collective.
namespace sonde {

/// The subspaces of a study: one for each of `study.dimensions` or `study.degrees`, or with
/// neither, the job's own.
class StudiedSubspaces {
 public:
  explicit StudiedSubspaces(Settings& job);
  [[nodiscard]] Index size() const { return key_.empty() ? 1 : std::ssize(values_); }
  /// A copy of `job` that names subspace `number`.
  [[nodiscard]] Settings job_of(Settings job, Index number) const;
  /// Calls `set_up` with the job of each subspace, the largest first, so that bad input shows
  /// before any trial runs, and returns the dimensions that it gives. `job` keeps the defaults.
  std::vector<Index> survey(Settings& job, const std::function<Index(Settings&)>& set_up) const;

 private:
  std::string key_;
  std::vector<Index> values_;
};

/// `study.methods`: some of `known`, each once.
[[nodiscard]] std::vector<std::string> read_study_methods(Settings& job,
                                                          const std::vector<std::string>& known);

struct Study {
  std::string kind;
  std::vector<std::string> methods;
  std::vector<Index> dimensions;
  /// Each becomes /study/NAME. The summary gives the first one's median at the last size, and the
  /// median size at which it first is at most `target`.
  std::vector<std::string> arrays;
  std::optional<double> target;
  Index max_points = 1;
  /// The dictionary's size, and the bytes that one trial needs: large trials span several ranks.
  Index candidates = 0;
  double trial_bytes = 0;
  /// More attributes of /study.
  Attributes attributes;
  TrialMaker make_trial;
};

/// Reads `study.trials`, `run.ranks_per_trial` and --part, runs the trials, and gives /study and
/// the summary, in the form that `sonde merge` joins.
[[nodiscard]] Outcome run_study(Invocation& call, const Study& study);

/// The summary of the /study that rank 0 holds.
[[nodiscard]] std::string summarise_study(Comm comm, const Results& results);

struct StudyPart {
  Index number = 0;
  Index count = 1;
};
/// From "K/M"; no text is the whole study.
[[nodiscard]] StudyPart parse_study_part(std::string_view text, Index trials);

}  // namespace sonde
