#pragma once
#include <sonde/estimate/analogues.hpp>
#include <sonde/estimate/evaluate.hpp>
#include <sonde/space/snapshots.hpp>

namespace sonde {

/// A fit of what a first guess leaves of the readings. The guess is the mean plus some modes.
struct GuidedFit : Fit {
  Matrix loads;  ///< modes x fields; empty if the guess is the mean.
};

/// All that it takes to fit fields from one design's readings, as values on the cells: it needs
/// neither the snapshots nor the space that it came from.
class Reconstruction {
 public:
  /// One variable on the cells.
  struct Part {
    Columns mean;
    Columns variance;  ///< k(y, y)
    Columns columns;   ///< k(y, x) for each reading of each sensor.
    Columns basis;
    Columns modes;  ///< Those of the analogues, if there are any.
  };
  /// The bounds of the space and the subspace that it came from.
  struct Rounding {
    double kernel = 0;
    double basis = 0;
    double defect = 0;
  };

  /// Collective. A sensor reads the first noise.size() variables, with these noise variances.
  Reconstruction(const Dictionary& cells, std::vector<Part> parts, std::span<const Index> sensors,
                 std::vector<double> noise, Rounding rounding);

  [[nodiscard]] const Dictionary& cells() const { return model_.places; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const Points& sensors() const { return sensors_; }
  [[nodiscard]] const Rounding& rounding() const { return rounding_; }
  [[nodiscard]] Index readings() const { return space_->readings(); }
  [[nodiscard]] Index dimension() const { return model_.subspace->dimension(); }

  /// Null if the first guess is the mean.
  [[nodiscard]] const Analogues* analogues() const { return analogues_.get(); }
  void set_analogues(std::shared_ptr<const Analogues> analogues) {
    analogues_ = std::move(analogues);
  }

  [[nodiscard]] Factorisation factors() const;
  /// Readings, (n m) x fields, less the mean at the sensors.
  [[nodiscard]] Matrix centred(Matrix readings) const;
  /// Takes the first guess off the leading rows of centred readings, and returns its loads.
  [[nodiscard]] Matrix remove_guess(Matrix& centred) const;
  /// Fits the readings' departures from the first guess; see fit_fields.
  [[nodiscard]] GuidedFit fit(const Matrix& readings, Estimator estimator, Comm comm = {}) const;
  /// The fit's fields of one variable, with the first guess added.
  [[nodiscard]] TileFunction fields(const GuidedFit& fit, Index variable) const;
  /// P(y) for each of the fit's fields.
  [[nodiscard]] TileFunction error_maps(const Fit& fit, Index variable) const;

 private:
  std::vector<Part> parts_;
  Rounding rounding_;
  Points sensors_;
  std::shared_ptr<const Space> space_;
  /// A row for each reading: the mean, and then the modes.
  Matrix at_sensors_;
  std::shared_ptr<const Analogues> analogues_;
  FieldModel model_;
};

/// Turns P(y) into the expected error of one variable.
struct ErrorScale {
  /// The nugget stands for what the snapshots do not span. It is the same at every cell, but the
  /// errors that it causes go with a cell's own variance over the mean one.
  double nugget = 0;
  double mean_variance = 1;
  double factor = 1;
};
[[nodiscard]] TileFunction expected_errors(const Reconstruction& reconstruction, const Fit& fit,
                                           Index variable, ErrorScale scale);

/// Each field's misfit, scaled so that it does not depend on how many readings the field has.
[[nodiscard]] std::vector<double> scaled_misfits(const Fit& fit);

}  // namespace sonde
