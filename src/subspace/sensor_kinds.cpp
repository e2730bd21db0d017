// Kinds of sensor that all read at cells. They share the cells' space, which needs no solves.
#include <algorithm>
#include <sonde/subspace/field.hpp>

#include "subspace/sensor_parts.hpp"

namespace sonde {
namespace {

/// One tile of a block, as the only tile of another.
class SingleTile final : public TileSource {
 public:
  SingleTile(const TileSource& block, Index number) : block_(block), number_(number) {}
  [[nodiscard]] Index width() const override { return block_.width(); }
  [[nodiscard]] const double* tile(Index /*number*/) const override { return block_.tile(number_); }

 private:
  const TileSource& block_;
  Index number_;
};

/// `rows`' blocks under other indices.
Candidates reindexed(const Candidates& rows, std::vector<Index> indices) {
  Candidates result(std::move(indices));
  for (int b = 0; b < block_count; ++b) {
    result.attach(static_cast<Block>(b), rows.source(static_cast<Block>(b)));
  }
  return result;
}

/// Leads from sensors back to their cells. A kernel may depend on a cell's index.
class KindLayout {
 public:
  explicit KindLayout(std::vector<Index> readings) : readings_(std::move(readings)) {}

  [[nodiscard]] bool gives(Index index, Index reading) const {
    return reading < readings_[index < 0 ? 0 : index % std::ssize(readings_)];
  }
  [[nodiscard]] Points cells_of(const Points& sensors) const {
    return reindexed(sensors, cell_indices(sensors, {0, sensors.rows()}));
  }
  /// The result has one tile, and must not outlive `tile`'s candidates.
  [[nodiscard]] Candidates cells_of(const Tile& tile) const {
    const Candidates& sensors = tile.candidates();
    Candidates cells(cell_indices(sensors, {tile.first_row(), tile.first_row() + tile.rows()}));
    for (int b = 0; b < block_count; ++b) {
      if (const auto& source = sensors.source(static_cast<Block>(b))) {
        cells.attach(static_cast<Block>(b), std::make_shared<SingleTile>(*source, tile.number()));
      }
    }
    return cells;
  }
  /// Zeroes the rows whose sensor does not give `reading`.
  void silence(const Tile& tile, Index reading, Index width, double* out) const {
    for (Index i = 0; i < tile.rows() && reading > 0; ++i) {
      if (gives(tile.index(i), reading)) continue;
      for (Index j = 0; j < width; ++j) column(out, j)[i] = 0;
    }
  }

 private:
  [[nodiscard]] std::vector<Index> cell_indices(const Candidates& sensors, Range rows) const {
    std::vector<Index> cells(rows.size());
    for (Index i = 0; i < rows.size(); ++i) {
      const Index index = sensors.index(rows.begin + i);
      cells[i] = index < 0 ? index : index / std::ssize(readings_);
    }
    return cells;
  }

  std::vector<Index> readings_;
};

/// The kernel between cells and the readings of some sensors.
class CellToSensorColumns final : public KernelColumns {
 public:
  CellToSensorColumns(const Space& cells, const KindLayout& layout, const Points& sensors)
      : columns_(cells.columns(layout.cells_of(sensors))) {
    for (Index i = 0; i < sensors.rows(); ++i) {
      for (Index a = 0; a < cells.readings(); ++a)
        given_.push_back(layout.gives(sensors.index(i), a));
    }
  }

  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    columns_->fill(tile, reading, columns, out);
    for (Index j = 0; j < columns.size(); ++j) {
      if (!given_[columns.begin + j]) std::fill_n(column(out, j), tile_rows, 0.0);
    }
  }

 private:
  std::unique_ptr<KernelColumns> columns_;
  std::vector<bool> given_;
};

class SensorToSensorColumns final : public KernelColumns {
 public:
  SensorToSensorColumns(const Space& cells, const KindLayout& layout, const Points& sensors)
      : layout_(layout), columns_(cells, layout, sensors) {}

  void fill(const Tile& tile, Index reading, Range columns, double* out) const override {
    columns_.fill(layout_.cells_of(tile).tile(0), reading, columns, out);
    layout_.silence(tile, reading, columns.size(), out);
  }

 private:
  const KindLayout& layout_;
  CellToSensorColumns columns_;
};

class KindsSpace final : public Space, public IndirectReadings {
 public:
  KindsSpace(Problem mesh, KindLayout layout)
      : mesh_(std::move(mesh)), layout_(std::move(layout)) {}

  [[nodiscard]] Index readings() const override { return mesh_.space->readings(); }
  [[nodiscard]] bool solves_columns() const override { return mesh_.space->solves_columns(); }
  [[nodiscard]] double rounding() const override { return mesh_.space->rounding(); }

  void diagonal(const Tile& tile, double* out) const override {
    mesh_.space->diagonal(layout_.cells_of(tile).tile(0), out);
    for (Index k = 0; k < readings() * readings(); ++k) {
      layout_.silence(tile, std::max(k / readings(), k % readings()), 1, column(out, k));
    }
  }
  [[nodiscard]] std::unique_ptr<KernelColumns> columns(const Points& centres) const override {
    return std::make_unique<SensorToSensorColumns>(*mesh_.space, layout_, centres);
  }
  [[nodiscard]] FieldModel field_model(const Problem& /*problem*/,
                                       const Points& design) const override {
    return {mesh_.dictionary, mesh_.space, mesh_.subspace,
            std::make_shared<CellToSensorColumns>(*mesh_.space, layout_, design)};
  }

 private:
  Problem mesh_;
  KindLayout layout_;
};

class KindsSubspace final : public Subspace {
 public:
  KindsSubspace(std::shared_ptr<const Subspace> cells, KindLayout layout)
      : cells_(std::move(cells)), layout_(std::move(layout)) {}

  [[nodiscard]] Index dimension() const override { return cells_->dimension(); }
  [[nodiscard]] bool costly() const override { return cells_->costly(); }
  [[nodiscard]] double rounding() const override { return cells_->rounding(); }
  [[nodiscard]] double defect() const override { return cells_->defect(); }
  [[nodiscard]] std::vector<double> variances() const override { return cells_->variances(); }

  void evaluate(const Tile& tile, Index reading, double* out) const override {
    cells_->evaluate(layout_.cells_of(tile).tile(0), reading, out);
    layout_.silence(tile, reading, dimension(), out);
  }

 private:
  std::shared_ptr<const Subspace> cells_;
  KindLayout layout_;
};

}  // namespace

Problem with_kinds(const Problem& mesh, std::vector<Index> readings) {
  const Index kinds = std::ssize(readings);
  const Dictionary& cells = mesh.dictionary;
  std::vector<Index> rows(cells.rows() * kinds);
  std::vector<Index> indices(rows.size());
  for (Index i = 0; i < std::ssize(rows); ++i) {
    rows[i] = i / kinds;
    indices[i] = (cells.index(i / kinds) * kinds) + (i % kinds);
  }
  const KindLayout layout(std::move(readings));
  return {Dictionary(mesh.comm(), reindexed(cells.subset(rows), std::move(indices)),
                     with_kind_axis(cells.geometry(), kinds)),
          std::make_shared<KindsSpace>(mesh, layout),
          std::make_shared<KindsSubspace>(mesh.subspace, layout)};
}

}  // namespace sonde
