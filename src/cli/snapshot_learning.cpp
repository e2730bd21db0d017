#include "cli/snapshot_learning.hpp"

#include <cmath>
#include <sonde/parallel/limits.hpp>

#include "cli/fit.hpp"
#include "io/subspace_file.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// Whether validation is to choose the key's value.
bool left_to_validation(Settings& job, const std::string& key, const Value& fallback = "auto") {
  const auto* text = job.value(key, fallback).as<std::string>();
  return text != nullptr && same_word(*text, "auto");
}

void read_kernel_choices(Settings& job, GivenChoices& given) {
  if (!left_to_validation(job, "space.nugget"))
    given.nugget = job.number("space.nugget", 1e-9, 1e6);
  // Whoever fixes the nugget means the plain covariance.
  const bool plain = given.nugget && !job.has("space.taper_length");
  if (!left_to_validation(job, "space.taper", plain ? Value(0) : Value("auto"))) {
    given.taper_share = job.number("space.taper", 0, 0.99);
  }
  if (!left_to_validation(job, "space.taper_length")) {
    given.taper_length = job.positive("space.taper_length");
  }
  // Whoever fixes the taper means all of the covariance.
  if (!left_to_validation(job, "space.taper_spares",
                          given.taper_share ? Value(0) : Value("auto"))) {
    given.taper_spared = job.integer("space.taper_spares", 0, 256);
  }
  // A recent mean suits snapshots that follow the others, and none that lie among them.
  if (!left_to_validation(job, "snapshots.half_life",
                          given.nugget || given.interleaved ? Value(0) : Value("auto"))) {
    const double life = job.number("snapshots.half_life", 0, 1e9);
    given.half_life = life > 0 ? life : no_half_life;
  }
  // Whoever fixes a part of the linear estimator means that estimator.
  const bool linear = given.nugget || given.estimator || given.dimension ||
                      std::isfinite(given.half_life.value_or(no_half_life));
  const std::string guess =
      job.choice("snapshots.first_guess", {"auto", "mean", "analogues"}, linear ? "mean" : "auto");
  if (guess != "auto") given.analogues = guess == "analogues";
  if (guess != "mean" && std::isfinite(given.half_life.value_or(no_half_life))) {
    job.fail("snapshots.half_life", R"(needs snapshots.first_guess = "mean")");
  }
}

/// Under `auto`, mu as a target needs the method that lowers mu.
Method read_snapshot_method(Settings& job, bool least_variance, bool& all_modes) {
  const std::string name = job.choice("design.method", Registered<MethodMaker>::names(), "auto");
  all_modes = least_variance && !job.has("design.mu") && !job.flag("design.robust", false) &&
              (name == "auto" || name == "variance");
  if (all_modes && name == "auto") return select_least_variance;
  return (*Registered<MethodMaker>::find(name))(job);
}

/// Makes the problems of a job whose space or subspace is not the snapshots' own.
class GivenSpace {
 public:
  GivenSpace(Settings& job, Snapshots data, const std::string& kind, bool from_file)
      : job_(&job), data_(std::move(data)), cells_(data_.cells) {
    if (kind == "snapshots") {
      nugget_ = job.number("space.nugget", 1e-9, 1e6, 1e-3);
    } else {
      space_ = (*Registered<SpaceMaker>::find(kind))(job, cells_);
      centres_ = read_subspace_centres(job, *space_);
    }
    if (from_file) vectors_ = read_subspace_vectors(job, cells_);
  }

  [[nodiscard]] Index vectors() const { return vectors_->width(); }

  [[nodiscard]] Problem make(const Times& training, Index dimension,
                             std::optional<double>& mismatch) const {
    Problem problem{cells_, space_};
    Dictionary& cells = problem.dictionary;
    const Columns departures = anomalies(data_, 0, training);
    const std::string& origin = cells.geometry().origin;
    const double variance = mean_variances(data_, training).front();
    if (variance == 0) throw InputError("{}: the snapshots to learn from are all the same", origin);
    if (!space_) {
      cells.attach(Block::kernel, departures);
      problem.space = covariance_space(cells, 1, {nugget_ * variance});
    }
    Columns vectors;
    if (vectors_) {
      vectors = column_range(vectors_, {0, dimension});
    } else {
      const Pod pod = pod_in_space(*problem.space, cells, departures, dimension);
      vectors = mixed_columns(departures, pod.leading(std::min(dimension, pod.rank())));
    }
    problem.subspace = mesh_subspace(problem.space, cells, vectors, centres_,
                                     vectors_ ? job_->text("subspace.file") : origin);
    if (centres_ > 0) mismatch = basis_mismatch(cells, vectors);
    return problem;
  }

 private:
  Settings* job_;
  Snapshots data_;
  Dictionary cells_;
  std::shared_ptr<const Space> space_;
  double nugget_ = 0;
  Index centres_ = 0;
  Columns vectors_;
};

const JobKeys snapshot_learning_keys{
    "space.nugget",        "space.taper",           "space.taper_length", "space.taper_spares",
    "snapshots.half_life", "snapshots.first_guess", "design.estimator"};

}  // namespace

Learning read_learning(Invocation& call, const SnapshotRecord& record, bool selects) {
  Settings& job = call.job;
  std::vector<std::string> kinds = Registered<SpaceMaker>::names();
  kinds.emplace_back("snapshots");
  const std::string kind = job.choice("space.kind", kinds, "snapshots");
  const bool from_file = job.choice("subspace.kind", {"pod", "file"},
                                    job.has("subspace.file") ? "file" : "pod") == "file";
  Learning learning{.works_on_samples = kind == "snapshots" && !from_file};
  GivenChoices& given = learning.given;
  given.interleaved = !record.holdout.empty() && record.holdout.front() < record.learning.back();
  if (!left_to_validation(job, "design.estimator")) {
    given.estimator = read_estimator(
        {.estimator = job.choice("design.estimator", {"pbdw", "projection", "interpolation"})});
  }
  if (!from_file && !left_to_validation(job, "subspace.dimension")) {
    given.dimension = job.integer("subspace.dimension", 1, limits::dimension);
  }
  bool all_modes = false;
  const Method method =
      selects ? read_snapshot_method(job, learning.works_on_samples, all_modes) : Method();
  if (learning.works_on_samples) {
    read_kernel_choices(job, given);
    learning.make = [given, method, all_modes](const Snapshots& data, const Times& times) {
      return covariance_learner(data, times, given, method, all_modes);
    };
    return learning;
  }

  if (record.data.variable_count() > 1) {
    job.fail(from_file ? "subspace.kind" : "space.kind",
             R"(several variables need the space "snapshots" and the subspace "pod")");
  }
  if (!record.located && (kind == "matern" || kind == "gaussian")) {
    job.fail("space.kind", "{} needs the cells' coordinates; give them with --coordinates", kind);
  }
  const auto space = std::make_shared<GivenSpace>(job, record.data, kind, from_file);
  if (from_file)
    given.dimension = job.integer("subspace.dimension", 1, space->vectors(), space->vectors());
  learning.make = [given, method, space, mismatch = learning.mismatch](const Snapshots& data,
                                                                       const Times& times) {
    return subspace_learner(data, times, given, method,
                            [=](const Times& training, Index dimension) {
                              return space->make(training, dimension, *mismatch);
                            });
  };
  return learning;
}

}  // namespace sonde
