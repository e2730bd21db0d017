#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/subspace/l2/model.hpp>

namespace sonde::l2 {
namespace {

struct ComplexMatrix {
  Matrix real;
  Matrix imaginary;
};

/// The columns `frequencies` of the discrete Fourier transform of that size.
ComplexMatrix fourier_columns(Index size, Range frequencies) {
  ComplexMatrix waves{Matrix(size, frequencies.size()), Matrix(size, frequencies.size())};
  for (Index k = 0; k < frequencies.size(); ++k) {
    for (Index i = 0; i < size; ++i) {
      const auto turns = static_cast<double>(i * (frequencies.begin + k) % size);
      const double angle = -2 * std::numbers::pi * turns / static_cast<double>(size);
      waves.real(i, k) = std::cos(angle);
      waves.imaginary(i, k) = std::sin(angle);
    }
  }
  return waves;
}

/// `across` * `image` * `down`, where an image has one row of pixels a column.
ComplexMatrix transform_image(const ComplexMatrix& across, const Matrix& image,
                              const ComplexMatrix& down) {
  const ComplexMatrix half{product(image, down.real), product(image, down.imaginary)};
  ComplexMatrix whole{product(across.real, half.real), product(across.real, half.imaginary)};
  add_product(whole.real, -1, across.imaginary, half.imaginary);
  add_product(whole.imaginary, 1, across.imaginary, half.real);
  return whole;
}

/// The candidates' Block::basis, which has `dimension` columns a reading.
class TabulatedSpectrum final : public Subspace {
 public:
  TabulatedSpectrum(Index dimension, double rounding)
      : dimension_(dimension), rounding_(rounding) {}
  [[nodiscard]] Index dimension() const override { return dimension_; }
  void evaluate(const Tile& tile, Index reading, double* out) const override {
    std::copy_n(column(tile[Block::basis], reading * dimension_), dimension_ * tile_rows, out);
  }
  [[nodiscard]] double rounding() const override { return rounding_; }

 private:
  Index dimension_;
  double rounding_;
};

/// As numpy.fft.fftfreq numbers them.
double signed_frequency(Index k, Index size) {
  return static_cast<double>(2 * k < size ? k : k - size);
}

/// This rank's `rows` of the transform as candidates: each row, or each of their entries.
Dictionary frequency_dictionary(Comm comm, Index height, Index width, Range rows, bool lines) {
  const Index each = lines ? 1 : width;
  Candidates local(Range{rows.begin * each, rows.end * each});
  Matrix frequencies(local.rows(), lines ? 1 : 2);
  for (Index i = 0; i < local.rows(); ++i) {
    frequencies(i, 0) = signed_frequency(local.index(i) / each, height);
    if (!lines) frequencies(i, 1) = signed_frequency(local.index(i) % each, width);
  }
  local.attach(Block::coordinates, frequencies);
  Geometry geometry{.axis_names = {"ky", "kx"}, .shape = {height, width}, .origin = "frequencies"};
  geometry.axis_names.resize(frequencies.cols());
  geometry.shape.resize(frequencies.cols());
  return {comm, std::move(local), std::move(geometry)};
}

void name_spectral_readings(Model& model, Index entries, bool lines) {
  model.measurements = {{lines ? "line" : "frequency", {}}};
  model.reading_names.clear();
  for (Index a = 0; a < 2 * entries; ++a) {
    model.measurements.front().readings.push_back(a);
    model.reading_names.push_back((a % 2 == 0 ? "re" : "im") +
                                  (lines ? std::to_string(a / 2) : ""));
  }
}

}  // namespace

void measure_spectrum(Model& model, bool lines) {
  const Comm comm = model.comm;
  const Dictionary pixels = model.domain.value();
  const Index d = model.dimension();
  const Index height = pixels.geometry().shape[0];
  const Index width = pixels.geometry().shape[1];
  const Index entries = lines ? width : 1;
  const Range rows = comm.share(height);
  Dictionary frequencies = frequency_dictionary(comm, height, width, rows, lines);
  const Index columns = (tiles_for(frequencies.most_rows()) + 1) * 2 * entries * d;
  require_memory("the Fourier transforms of the basis",
                 8.0 * static_cast<double>((columns * tile_rows) + (pixels.most_rows() * d)),
                 memory_per_rank(comm));

  // By Parseval's identity, this makes the candidates' mean squared size the pixels' mean square.
  const double factor = 1 / std::sqrt(pixels.size() * entries);
  const auto images =
      stored_block(comm, pixels.rows(), *computed_block(d, [&](Index t, double* out) {
                     model.basis->evaluate(pixels.tile(t), 0, out);
                   }));
  const ComplexMatrix across = fourier_columns(width, {0, width});
  const ComplexMatrix down = fourier_columns(height, rows);
  auto table = std::make_shared<TileArray>(comm, frequencies.rows(), 2 * entries * d);
  for (Index j = 0; j < d; ++j) {
    Matrix image(width, height);
    for (Index i = 0; i < pixels.rows(); ++i) {
      image.values()[pixels.index(i)] = factor * images->at(i, j);
    }
    comm.reduce(image.values(), MPI_SUM);
    if (rows.size() == 0) continue;
    const ComplexMatrix spectrum = transform_image(across, image, down);
    for (Index i = 0; i < rows.size() * width; ++i) {
      const Index first = (2 * (i % entries) * d) + j;
      table->at(i / entries, first) = spectrum.real.values()[i];
      table->at(i / entries, first + d) = spectrum.imaginary.values()[i];
    }
  }
  frequencies.attach(Block::basis, table);

  name_spectral_readings(model, entries, lines);
  model.reading_scales.assign(2 * entries, factor);
  model.measured = std::make_shared<TabulatedSpectrum>(
      d, model.basis->rounding() + (static_cast<double>(height + width) * DBL_EPSILON));
  model.candidates = std::move(frequencies);
  model.spectral = true;
}

}  // namespace sonde::l2
