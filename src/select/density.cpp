#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <sonde/parallel/error.hpp>
#include <sonde/select/density.hpp>

namespace sonde {
namespace {

using WeightColumn = std::array<double, tile_rows>;

/// The largest mass of a law becomes an integer of this many bits.
constexpr int unit_bits = 51;

double row_mass(double value, double weight) {
  const double mass = value * weight;
  const double finite = mass <= std::numeric_limits<double>::max() ? mass : 0;
  return finite > 1e-290 ? finite : 0;
}

/// Adding 2^52 leaves the rounded number in the mantissa, which needs no conversion instruction.
std::uint64_t row_units(double value, double weight, double scale) {
  return std::bit_cast<std::uint64_t>((row_mass(value, weight) * scale) + 0x1p52) -
         std::bit_cast<std::uint64_t>(0x1p52);
}

SONDE_VECTORISED double largest_mass(const double* values, const double* weights) {
  // Positive reals are ordered like their bits, and a maximum of integers vectorises.
  std::int64_t largest = 0;
  for (Index i = 0; i < tile_rows; ++i) {
    largest = std::max(largest, std::bit_cast<std::int64_t>(row_mass(values[i], weights[i])));
  }
  return std::bit_cast<double>(largest);
}

SONDE_VECTORISED std::uint64_t tile_units(const double* values, const double* weights,
                                          double scale) {
  std::uint64_t sum = 0;
  for (Index i = 0; i < tile_rows; ++i) sum += row_units(values[i], weights[i], scale);
  return sum;
}

}  // namespace

void sampling_weights(const Tile& tile, double* out) {
  const Index rows = tile.rows();
  if (const double* weights = tile[Block::weight]) {
    std::copy_n(weights, rows, out);
  } else {
    std::fill_n(out, rows, 1.0);
  }
  if (const double* allowed = tile[Block::allowed]) {
    for (Index i = 0; i < rows; ++i) out[i] = allowed[i] != 0 ? out[i] : 0;
  }
  std::fill(out + rows, out + tile_rows, 0.0);
}

std::vector<Index> own_rows(const Dictionary& dictionary, std::span<const Index> indices) {
  std::vector<Index> rows;
  for (const Index index : indices) {
    if (const Index row = dictionary.row_of(index); row >= 0) rows.push_back(row);
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

Dictionary part_of(const Dictionary& dictionary, std::span<const Index> rows) {
  const Geometry& whole = dictionary.geometry();
  return {dictionary.comm(),
          dictionary.subset(rows),
          {.axis_names = whole.axis_names, .geographic = whole.geographic, .origin = whole.origin}};
}

Density::Density(Dictionary dictionary, std::shared_ptr<const TileSource> values)
    : dictionary_(std::move(dictionary)), values_(std::move(values)), laws_(values_->width()) {
  choose_scales();
  accumulate();
}

void Density::choose_scales() {
  std::vector<double> largest(laws_.size());
  WeightColumn weights;
  for (Index t = 0; t < dictionary_.tiles(); ++t) {
    const double* values = values_->tile(t);
    sampling_weights(dictionary_.tile(t), weights.data());
    for (Index j = 0; j < std::ssize(laws_); ++j) {
      largest[j] = std::max(largest[j], largest_mass(column(values, j), weights.data()));
    }
  }
  dictionary_.comm().reduce(largest, MPI_MAX);
  for (Index j = 0; j < std::ssize(laws_); ++j) {
    laws_[j].scale = largest[j] > 0 ? std::ldexp(1.0, unit_bits - 1 - std::ilogb(largest[j])) : 1;
  }
}

void Density::accumulate() {
  std::vector<Units> sums(laws_.size());
  for (Law& law : laws_) law.running.resize(dictionary_.tiles());
  WeightColumn weights;
  for (Index t = 0; t < dictionary_.tiles(); ++t) {
    const double* values = values_->tile(t);
    sampling_weights(dictionary_.tile(t), weights.data());
    for (Index j = 0; j < std::ssize(laws_); ++j) {
      sums[j] += tile_units(column(values, j), weights.data(), laws_[j].scale);
      laws_[j].running[t] = sums[j];
    }
  }
  const Comm comm = dictionary_.comm();
  const std::vector<Units> all = comm.concatenate(sums);
  for (Index j = 0; j < std::ssize(laws_); ++j) {
    for (int rank = 0; rank < comm.size(); ++rank) {
      if (rank == comm.rank()) laws_[j].before = laws_[j].total;
      laws_[j].total += all[(rank * laws_.size()) + j];
    }
  }
}

double Density::mass(Index law) const {
  return static_cast<double>(laws_[law].total) / laws_[law].scale;
}

std::vector<Density::Hit> Density::locate(Random random, Range draws, Index law) const {
  const auto& [scale, running, before, total] = laws_[law];
  if (running.empty() || running.back() == 0) return {};
  std::vector<std::pair<Units, Index>> targets;
  for (Index draw = draws.begin; draw < draws.end; ++draw) {
    const auto target =
        std::min(static_cast<Units>(random.uniform(draw) * static_cast<double>(total)), total - 1);
    if (target >= before && target - before < running.back()) {
      targets.emplace_back(target - before, draw);
    }
  }
  std::ranges::sort(targets);

  std::vector<Hit> hits;
  hits.reserve(targets.size());
  WeightColumn weights;
  for (auto next = targets.begin(); next != targets.end();) {
    const Index t = std::ranges::upper_bound(running, next->first) - running.begin();
    const double* values = column(values_->tile(t), law);
    sampling_weights(dictionary_.tile(t), weights.data());
    Units sum = t > 0 ? running[t - 1] : 0;
    for (Index i = 0; i < tile_rows && next != targets.end(); ++i) {
      sum += row_units(values[i], weights[i], scale);
      for (; next != targets.end() && next->first < sum; ++next) {
        hits.push_back({next->second, (t * tile_rows) + i});
      }
    }
  }
  return hits;
}

Points Density::draw(Random random, Range draws, Index law) const {
  if (laws_[law].total == 0) throw InputError("no candidate has a positive chance to be drawn");
  std::vector<Index> rows;
  std::vector<Index> numbers;
  for (const Hit& hit : locate(random, draws, law)) {
    rows.push_back(hit.row);
    numbers.push_back(hit.draw - draws.begin);
  }
  Points drawn = dictionary_.gather(rows);
  if (draws.size() == 1) return drawn;
  numbers = dictionary_.comm().concatenate(numbers);
  std::vector<Index> order(numbers.size());
  for (Index i = 0; i < std::ssize(numbers); ++i) order[numbers[i]] = i;
  return drawn.subset(order);
}

}  // namespace sonde
