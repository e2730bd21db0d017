#pragma once
#include <sonde/estimate/score.hpp>
#include <sonde/select/select.hpp>
#include <sonde/space/covariance.hpp>

/// From training snapshots to sensors and their reconstruction; docs/snapshots.md has the method.
/// All is collective on the snapshots' ranks, and gives the same on any rank count.
namespace sonde {

/// The choices that validation makes.
struct Recipe {
  /// As a share of the mean variance.
  double nugget = 0;
  Taper taper;
  /// Of the kernel under which sensors are picked.
  double picking_nugget = 0;
  Taper picking_taper;
  double half_life = no_half_life;
  Index dimension = 1;
  Estimator estimator = Estimator::pbdw;
  /// How many modes the analogues guess; with none, the first guess is the mean.
  Index guessed_modes = 0;
  Likeness likeness;
};

/// The choices that the user has made.
struct GivenChoices {
  std::optional<double> nugget;
  std::optional<double> taper_share;
  std::optional<double> taper_length;
  std::optional<Index> taper_spared;
  std::optional<double> half_life;
  std::optional<Index> dimension;
  std::optional<Estimator> estimator;
  std::optional<bool> analogues;
  /// Whether the fields to come lie among the snapshots in time, and not after them.
  bool interleaved = false;
};

struct Tuning {
  Recipe recipe;
  /// The relative error in validation.
  double error = 0;
  /// From thorough trials, on splits that resemble the use to come. Of several it is the second
  /// worst's, since the worst often holds a few strange snapshots.
  double typical_error = 0;
  /// For each variable, the mean squared error of a cell in validation.
  std::vector<double> squared_errors;
  /// A field whose scaled misfit under `screen` passes this is unlike the snapshots.
  double misfit_limit = 0;
  Estimator screen = Estimator::pbdw;
};

enum class Trials : std::uint8_t {
  quick,     ///< Good enough to compare recipes.
  thorough,  ///< With exchange, so that their errors stand for those of the design to come.
};

struct Model {
  /// Its Block::basis has all variables, and its space the readings' noise.
  Problem problem;
  /// Without noise, and with every variable as a reading.
  std::shared_ptr<const Space> fields;
  std::vector<Columns> means;
  std::vector<ErrorScale> error_scales;
  /// For each variable, the modes that analogues guess; empty if the first guess is the mean.
  std::vector<Columns> modes;
  /// All but their readings, which are those of `analogue_times`.
  Analogues analogues;
  Times analogue_times;
};

/// Learns from the snapshots `times` of `data` alone.
class Learner {
 public:
  Learner(Snapshots data, Times times) : data_(std::move(data)), times_(std::move(times)) {}
  virtual ~Learner() = default;

  [[nodiscard]] const Snapshots& data() const { return data_; }
  [[nodiscard]] const Times& times() const { return times_; }
  /// Their POD, with at least `wanted` modes if they have so many.
  /// Throws InputError if they are all the same.
  [[nodiscard]] const Pod& pod(Index wanted);

  /// Chooses by validation for a design of `request.points`.
  [[nodiscard]] virtual Tuning tune(const Request& request, Trials trials) = 0;
  /// Only the indices of the request's fixed points and of the result count.
  [[nodiscard]] virtual Selection select(const Recipe& recipe, const Request& request) = 0;
  /// On the cells of `on`, which is data() or what that was sampled from.
  [[nodiscard]] virtual Model model(const Recipe& recipe, const Snapshots& on) = 0;

 private:
  Snapshots data_;
  Times times_;
  Pod pod_;
  Index pod_wanted_ = 0;
};

/// In the space of the snapshots' covariance. `method` sees all modes with their variances if
/// `all_modes`, and otherwise the certified subspace. Its data may be a sample of the cells.
[[nodiscard]] std::unique_ptr<Learner> covariance_learner(Snapshots data, Times times,
                                                          GivenChoices given, Method method,
                                                          bool all_modes);

/// A problem on all the cells, from training snapshots, with at most that many dimensions.
using ProblemFromSnapshots = std::function<Problem(const Times& training, Index dimension)>;
/// In any other space, for one variable. Validation chooses the dimension and the estimator.
[[nodiscard]] std::unique_ptr<Learner> subspace_learner(Snapshots data, Times times,
                                                        GivenChoices given, Method method,
                                                        ProblemFromSnapshots make);

/// Its blocks are computed when they are used, unless `stored`.
[[nodiscard]] Reconstruction reconstruct(const Model& model, const Snapshots& data,
                                         std::span<const Index> sensors, bool stored = false);

[[nodiscard]] std::vector<Index> cell_indices(const Points& points);

}  // namespace sonde
