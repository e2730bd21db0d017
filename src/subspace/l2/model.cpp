#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <sonde/linalg/qr.hpp>
#include <sonde/subspace/l2/domain_basis.hpp>
#include <sonde/subspace/l2/model.hpp>

namespace sonde::l2 {

Index Model::most_readings() const {
  Index most = 0;
  for (const Measurement& kind : measurements) most = std::max(most, std::ssize(kind.readings));
  return most;
}

Index Model::local_dimension() const {
  Index largest = linear() ? dimension() : sparsity;
  for (const auto& part : parts) largest = std::max(largest, std::ssize(part));
  return largest;
}

double Model::data_scale(const Points& points, Index row, Index reading) const {
  if (spectral || reading == 0) return reading_scales[reading];
  const double x = points.value(Block::coordinates, row, reading - 1);
  return reading_scales[reading] * axes[reading - 1].measure.slope(x);
}

Matrix Model::own_functions() const {
  const Matrix& upper = to_columns.empty() ? to_basis : to_columns;
  if (upper.empty()) return {};
  Matrix functions = invert_lower(upper.transposed()).transposed();
  for (Index j = 0; j < functions.cols(); ++j) {
    scale(functions.col(j), 1 / std::sqrt(dot(functions.col(j), functions.col(j))));
  }
  return functions;
}

std::vector<Matrix> Model::spans(const std::vector<std::vector<Index>>& lists) const {
  std::vector<Matrix> result;
  if (lists.empty()) return result;
  const Matrix lower = (to_columns.empty() ? to_basis : to_columns).transposed();
  for (const auto& list : lists) {
    Matrix functions(dimension(), std::ssize(list));
    for (Index j = 0; j < functions.cols(); ++j) functions(list[j], j) = 1;
    if (!lower.empty()) solve_lower(lower, functions, Op::transposed);
    result.push_back(thin_qr(std::move(functions)).q);
  }
  return result;
}

Model product_model(Comm comm, std::vector<Axis> axes, std::vector<MultiIndex> indices) {
  Model model{.comm = comm, .axes = std::move(axes), .indices = std::move(indices)};
  model.family.anisotropy.assign(model.axes.size(), 1);
  model.measured = model.basis = product_basis(model.axes, model.indices);
  return model;
}

namespace {

Model model_on(const Dictionary& domain, bool periodic) {
  Model model{.comm = domain.comm(), .domain = domain, .candidates = domain};
  for (Interval side : domain.bounding_box()) {
    if (side.high == side.low) side.high += 1 + std::abs(side.high);
    model.axes.push_back({AxisMeasure::uniform(side), periodic});
    model.axes.back().measure.name = domain.geometry().axis_names[model.axes.size() - 1];
  }
  return model;
}

}  // namespace

Model domain_model(const Dictionary& domain, std::vector<MultiIndex> indices, bool periodic) {
  Model model = model_on(domain, periodic);
  const std::vector<Index>& shape = domain.geometry().shape;
  for (std::size_t k = 0; periodic && k < shape.size() && shape.size() == model.axes.size(); ++k) {
    // The period of a grid is one cell longer than its extent; else its two ends would coincide.
    const auto cells = static_cast<double>(shape[domain.geometry().geographic ? 1 - k : k]);
    if (cells > 1) model.axes[k].measure.stretch *= cells / (cells - 1);
  }
  model.indices = std::move(indices);
  model.measured = model.basis = domain_basis(domain, model.axes, model.indices);
  return model;
}

Model tabulated_model(const Dictionary& domain) {
  Model model = model_on(domain, false);
  auto [basis, upper] = orthonormalise(domain, tabulated_subspace(domain.width(Block::basis)));
  model.measured = model.basis = std::move(basis);
  model.to_columns = std::move(upper);
  return model;
}

void measure_derivatives(Model& model, std::vector<Measurement> measurements) {
  const Index d = model.dimension();
  model.measurements = std::move(measurements);
  model.reading_names = {"value"};
  for (const Axis& axis : model.axes) model.reading_names.push_back("d_" + axis.measure.name);
  std::vector<double> takers(model.reading_names.size());
  for (const Measurement& kind : model.measurements) {
    for (const Index reading : kind.readings) ++takers[reading];
  }
  Matrix gramian(d, d);
  model.reading_scales.assign(takers.size(), 0);
  for (Index reading = 0; reading < std::ssize(takers); ++reading) {
    if (takers[reading] == 0) continue;
    model.reading_scales[reading] = 1 / std::sqrt(takers[reading]);
    const Matrix term = model.domain ? domain_gramian(*model.domain, *model.basis, reading)
                                     : product_gramian(model.axes, model.indices, reading);
    add_scaled(gramian.values(), 1, term.values());
  }
  // With values among the readings the least eigenvalue is 1, so this bounds the condition number.
  const double size = std::sqrt(dot(gramian.values(), gramian.values()));
  model.to_basis = whitening(std::move(gramian));
  if (model.to_basis.empty()) throw InputError("the measurements cannot tell the subspace from 0");
  const double defect = model.basis->defect() + (16 * DBL_EPSILON * size);
  model.measured = combined_basis(model.basis, model.to_basis, defect, model.reading_scales);
}

ChristoffelFunction::ChristoffelFunction(const Model& model)
    : model_(&model),
      spans_(model.spans(model.parts)),
      sparse_functions_(model.sparsity > 0 ? model.own_functions() : Matrix()),
      scratch_(sparse_functions_.rows()),
      values_(model.dimension() * model.most_readings()) {}

double ChristoffelFunction::largest_response(const Matrix& readings) const {
  const auto squared_norm = [](const Matrix& block) {
    if (block.rows() == 1) return dot(block.values(), block.values());
    const Op smaller = block.rows() < block.cols() ? Op::transposed : Op::plain;
    return eigenvalues(gram_matrix(block, smaller)).back();
  };
  if (const Index terms = model_->sparsity; terms > 0) {
    std::vector<double> squares(readings.cols());
    for (Index j = 0; j < readings.cols(); ++j) {
      for (const double value : readings.col(j)) squares[j] += value * value;
    }
    std::ranges::nth_element(squares, squares.end() - terms);
    return std::accumulate(squares.end() - terms, squares.end(), 0.0);
  }
  double largest = spans_.empty() ? squared_norm(readings) : 0;
  for (const Matrix& span : spans_)
    largest = std::max(largest, squared_norm(product(readings, span)));
  return largest;
}

void ChristoffelFunction::operator()(const Tile& tile, double* out) const {
  const Index d = model_->dimension();
  for (const Measurement& kind : model_->measurements) {
    const Index m = std::ssize(kind.readings);
    for (Index a = 0; a < m; ++a) {
      const bool direct = sparse_functions_.empty();
      model_->measured->evaluate(tile, kind.readings[a], direct ? values_[a * d] : scratch_.data());
      if (!direct) multiply({scratch_.data(), d}, sparse_functions_, values_[a * d]);
    }
    if (m == 1 && model_->linear()) {
      row_products(values_.data(), values_.data(), d, out);
    } else {
      Matrix readings(m, d);
      std::fill_n(out, tile_rows, 0);
      for (Index i = 0; i < tile.rows(); ++i) {
        for (Index j = 0; j < m * d; ++j) readings(j / d, j % d) = values_[j][i];
        out[i] = largest_response(readings);
      }
    }
    out += tile_rows;
  }
}

}  // namespace sonde::l2
