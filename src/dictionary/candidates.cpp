#include <algorithm>
#include <numeric>
#include <sonde/dictionary/candidates.hpp>

namespace sonde {

namespace {

/// A block in this rank's own memory.
class LocalBlock final : public TileSource {
 public:
  LocalBlock(Index rows, Index width) : width_(width), values_(tiles_for(rows) * width) {}
  [[nodiscard]] Index width() const override { return width_; }
  [[nodiscard]] const double* tile(Index number) const override { return values_[number * width_]; }
  /// The row's first value; the others follow `tile_rows` apart.
  double* row(Index row) { return values_[row / tile_rows * width_] + (row % tile_rows); }

  void copy_rows(const TileSource& from, Index rows, Index first) {
    if (first == 0) {
      for (Index t = 0; t < tiles_for(rows); ++t) {
        std::copy_n(from.tile(t), width_ * tile_rows, values_[t * width_]);
      }
      return;
    }
    for (Index i = 0; i < rows; ++i)
      copy_row(from.tile(i / tile_rows) + (i % tile_rows), first + i);
  }
  void copy_row(const double* from, Index to) {
    double* target = row(to);
    for (Index j = 0; j < width_; ++j) *column(target, j) = *column(from, j);
  }

 private:
  Index width_;
  TileBuffer values_;
};

constexpr std::array<Block, block_count> every_block = [] {
  std::array<Block, block_count> blocks{};
  for (int i = 0; i < block_count; ++i) blocks[i] = static_cast<Block>(i);
  return blocks;
}();

Points join_all(std::span<const Points> parts) {
  std::vector<Index> indices;
  for (const Points& part : parts) {
    for (Index i = 0; i < part.rows(); ++i) indices.push_back(part.index(i));
  }
  Points joined(std::move(indices));
  for (const Block block : every_block) {
    const auto holder = std::ranges::find_if(parts, [&](const Points& p) { return p.has(block); });
    if (holder == parts.end()) continue;
    auto values = std::make_shared<LocalBlock>(joined.rows(), holder->width(block));
    Index first = 0;
    for (const Points& part : parts) {
      if (part.has(block)) {
        values->copy_rows(*part.source(block), part.rows(), first);
      } else {
        const std::vector<double> zeros(values->width() * tile_rows);
        for (Index i = 0; i < part.rows(); ++i) values->copy_row(zeros.data(), first + i);
      }
      first += part.rows();
    }
    joined.attach(block, std::move(values));
  }
  return joined;
}

/// Reads one packed set off the front of `packed`.
Points unpack_one(std::span<const double>& packed) {
  const auto take = [&](Index count) {
    const auto front = packed.first(count);
    packed = packed.subspan(count);
    return front;
  };
  const auto rows = static_cast<Index>(take(1)[0]);
  const auto indices = take(rows);
  Points points(std::vector<Index>(indices.begin(), indices.end()));
  for (const Block block : every_block) {
    const auto width = static_cast<Index>(take(1)[0]);
    if (width == 0) continue;
    Matrix values(rows, width);
    std::ranges::copy(take(rows * width), values.data());
    points.attach(block, values);
  }
  return points;
}

}  // namespace

Candidates::Candidates(std::vector<Index> indices)
    : rows_(static_cast<Index>(indices.size())),
      indices_(std::make_shared<const std::vector<Index>>(std::move(indices))) {}

Matrix Candidates::matrix(Block block) const {
  Matrix values(rows_, width(block));
  if (values.empty()) return values;
  for (Index t = 0; t < tiles(); ++t) {
    const double* from = tile(t)[block];
    for (Index j = 0; j < values.cols(); ++j) {
      std::copy_n(column(from, j), tile(t).rows(), &values(t * tile_rows, j));
    }
  }
  return values;
}

void Candidates::attach(Block block, const Matrix& values) {
  auto stored = std::make_shared<LocalBlock>(rows_, values.cols());
  for (Index t = 0; t < tiles(); ++t) {
    for (Index j = 0; j < values.cols(); ++j) {
      std::copy_n(&values.col(j)[t * tile_rows], tile(t).rows(),
                  column(stored->row(t * tile_rows), j));
    }
  }
  attach(block, std::move(stored));
}

Candidates Candidates::subset(std::span<const Index> rows) const {
  std::vector<Index> indices(rows.size());
  std::ranges::transform(rows, indices.begin(), [this](Index row) { return index(row); });
  Candidates chosen(std::move(indices));
  for (const Block block : every_block) {
    if (!has(block)) continue;
    auto values = std::make_shared<LocalBlock>(chosen.rows(), width(block));
    const double* from = nullptr;
    for (Index i = 0; i < chosen.rows(); ++i) {
      const Index number = rows[i] / tile_rows;
      if (i == 0 || number != rows[i - 1] / tile_rows) from = source(block)->tile(number);
      values->copy_row(from + (rows[i] % tile_rows), i);
    }
    chosen.attach(block, std::move(values));
  }
  return chosen;
}

Points points_at(const Matrix& coordinates) {
  std::vector<Index> indices(coordinates.rows());
  for (Index i = 0; i < coordinates.rows(); ++i) indices[i] = -1 - i;
  Points points(std::move(indices));
  points.attach(Block::coordinates, coordinates);
  return points;
}

Points join(const Points& first, const Points& second) {
  return join_all(std::array{first, second});
}

std::vector<double> pack(const Points& points) {
  // Indices stay below 2^53, so doubles hold them exactly.
  std::vector<double> packed{static_cast<double>(points.rows())};
  for (Index i = 0; i < points.rows(); ++i) packed.push_back(static_cast<double>(points.index(i)));
  for (const Block block : every_block) {
    const Matrix values = points.matrix(block);
    packed.push_back(static_cast<double>(values.cols()));
    packed.insert(packed.end(), values.values().begin(), values.values().end());
  }
  return packed;
}

Points unpack(std::span<const double> packed) {
  std::vector<Points> parts;
  while (!packed.empty()) parts.push_back(unpack_one(packed));
  return parts.size() == 1 ? parts.front() : join_all(parts);
}

}  // namespace sonde
