#pragma once
#include <optional>
#include <sonde/subspace/l2/index_set.hpp>
#include <sonde/subspace/l2/product_basis.hpp>

namespace sonde::l2 {

/// One kind of measurement: the readings that it takes at a point.
struct Measurement {
  std::string name;
  std::vector<Index> readings;
};

/// A measure, a subspace, and what can be measured.
struct Model {
  Comm comm;
  /// The axes of a product measure, or else of the box around the domain.
  std::vector<Axis> axes;
  /// The measure, if it is no product.
  std::optional<Dictionary> domain;
  /// Where points may stand; with none, anywhere in the support.
  std::optional<Dictionary> candidates;

  IndexFamily family;
  std::vector<MultiIndex> indices;  ///< Empty for a tabulated basis.
  /// Orthonormal in L2 of the measure.
  std::shared_ptr<const Subspace> basis;
  /// For a tabulated basis, the triangular map from `basis` coefficients to the table's columns.
  Matrix to_columns;

  std::vector<Measurement> measurements{{"value", {0}}};
  std::vector<std::string> reading_names{"value"};
  /// The factor with which each reading enters the norm.
  std::vector<double> reading_scales{1};
  /// The scaled readings of a basis that is orthonormal in the norm of all measurements together.
  std::shared_ptr<const Subspace> measured;
  /// The triangular map from `measured` coefficients to `basis` ones; empty for the identity.
  Matrix to_basis;
  /// Whether the candidates are frequencies of the domain, which is an image.
  bool spectral = false;

  /// For a union of subspaces, the functions that span each.
  std::vector<std::vector<Index>> parts;
  /// For sparse models, the most coefficients that are not zero; otherwise 0.
  Index sparsity = 0;

  [[nodiscard]] Index dimension() const { return basis->dimension(); }
  [[nodiscard]] bool linear() const { return parts.empty() && sparsity == 0; }
  [[nodiscard]] bool point_values() const { return measured == basis; }
  /// The most readings that one point gives.
  [[nodiscard]] Index most_readings() const;
  /// The dimension that the sample size depends on: of the largest part, or the sparsity.
  [[nodiscard]] Index local_dimension() const;
  /// The factor from a reading in the user's units, at the given coordinates, to one of `measured`.
  [[nodiscard]] double data_scale(const Points& points, Index row, Index reading) const;
  /// The functions that `parts` and `sparsity` count, with norm 1, as `measured` coefficients;
  /// empty if they are `measured` itself.
  [[nodiscard]] Matrix own_functions() const;
  /// For each list of functions, an orthonormal basis of their span, as `measured` coefficients.
  [[nodiscard]] std::vector<Matrix> spans(const std::vector<std::vector<Index>>& lists) const;
};

/// Point values under a product measure.
[[nodiscard]] Model product_model(Comm comm, std::vector<Axis> axes,
                                  std::vector<MultiIndex> indices);
/// Collective. Point values under a dictionary's weights.
[[nodiscard]] Model domain_model(const Dictionary& domain, std::vector<MultiIndex> indices,
                                 bool periodic = false);
/// Collective. The same for the functions that the dictionary holds as Block::basis.
[[nodiscard]] Model tabulated_model(const Dictionary& domain);

/// Collective. Replaces point values by kinds of measurement that read values and derivatives.
/// The squared norm becomes the sum of the mean squares of the readings that any of them takes.
void measure_derivatives(Model& model, std::vector<Measurement> measurements);

/// Collective. Replaces point values by samples of the discrete Fourier transform of the domain,
/// whose cells are the pixels of an image: single frequencies, or whole rows of the transform.
void measure_spectrum(Model& model, bool lines);

/// The generalised Christoffel function: for each kind of measurement, the largest squared size
/// that it has on a function of the model with norm 1.
class ChristoffelFunction {
 public:
  explicit ChristoffelFunction(const Model& model);
  /// One column a kind.
  void operator()(const Tile& tile, double* out) const;

 private:
  [[nodiscard]] double largest_response(const Matrix& readings) const;

  const Model* model_;
  std::vector<Matrix> spans_;
  Matrix sparse_functions_;
  TileBuffer scratch_;
  TileBuffer values_;
};

}  // namespace sonde::l2
