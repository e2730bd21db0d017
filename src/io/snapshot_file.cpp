#include "io/snapshot_file.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/estimate/gaps.hpp>
#include <sonde/parallel/limits.hpp>
#include <sonde/parallel/petsc.hpp>
#include <sonde/space/mesh_product.hpp>

#include "io/dictionary_file.hpp"
#include "io/problem.hpp"
#include "io/slabs.hpp"
#include "io/snapshot_axes.hpp"
#include "io/snapshot_sources.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

constexpr Index least_snapshots = 5;
/// Snapshots times variables.
constexpr Index most_snapshots = 100'000;
/// Fourth powers of values must neither overflow nor vanish.
constexpr double greatest_snapshot_value = 1e60;

class SnapshotReader {
 public:
  SnapshotReader(Comm comm, Settings& job, Monitor& monitor)
      : comm_(comm), job_(&job), monitor_(&monitor), memory_(read_memory(comm, job)) {
    comm.agree([&] { sources_ = open_snapshots(job, comm.is_root()); });
    record_.data.variables = sources_.variables;
    record_.data.observed = sources_.observed;
    record_.located = sources_.cells.located;
  }

  SnapshotRecord read() {
    choose_snapshots();
    read_noise();
    place_cells(usable_cells());
    read_weights();
    if (!load(single_precision_)) load(false);
    drop_empty_snapshots();
    mark_complete_cells();
    choose_scales();
    if (record_.gappy_cells > 0) fill_gaps(record_.data, *values_, record_.learning);
    return std::move(record_);
  }

 private:
  [[nodiscard]] const std::string& origin() const { return sources_.cells.geometry.origin; }

  void choose_snapshots() {
    const Index all = stacked_fields(sources_.stacks.front());
    const Index most = most_snapshots / std::ssize(sources_.stacks);
    if (job_->has("snapshots.range")) {
      record_.numbers = read_slice(*job_, "snapshots.range", all);
    } else if (all <= most) {
      record_.numbers.resize(all);
      std::iota(record_.numbers.begin(), record_.numbers.end(), 0);
    }
    const Index count = record_.data.count = std::ssize(record_.numbers);
    if (count == 0 || count > most) {
      throw InputError(
          "{}: has {} snapshots; at most {} can be used. Choose some with snapshots.range, or "
          "another axis with snapshots.axis",
          origin(), job_->has("snapshots.range") ? count : all, most);
    }
    if (job_->value("snapshots.holdout", 0).number()) {
      const double share = job_->number("snapshots.holdout", 0, 1);
      const Index held =
          std::max<Index>(share > 0, std::lround(share * static_cast<double>(count)));
      for (Index t = count - held; t < count; ++t) record_.holdout.push_back(t);
    } else {
      record_.holdout = read_slice(*job_, "snapshots.holdout", count);
    }
    for (Index t = 0; t < count; ++t) {
      if (!std::ranges::binary_search(record_.holdout, t)) record_.learning.push_back(t);
    }
    require_enough_snapshots();
  }

  void require_enough_snapshots() const {
    if (std::ssize(record_.learning) >= least_snapshots) return;
    throw InputError("{}: too few snapshots: {} to learn from{}, and at least {} are needed",
                     origin(), record_.learning.size(),
                     record_.holdout.empty() ? "" : " beside those of snapshots.holdout",
                     least_snapshots);
  }

  void read_noise() {
    if (!job_->has("space.noise")) return;
    const std::vector<double> levels = job_->numbers("space.noise");
    if ((levels.size() != 1 && std::ssize(levels) != sources_.observed) ||
        std::ranges::min(levels) < 0 || std::ranges::max(levels) > greatest_snapshot_value) {
      job_->fail("space.noise",
                 "expected a standard deviation, or one for each of the {} variables "
                 "that a sensor reads",
                 sources_.observed);
    }
    for (Index v = 0; v < sources_.observed; ++v) {
      record_.data.variables[v].noise = std::pow(levels[v % levels.size()], 2);
    }
  }

  /// The cells of this rank's share at which every variable has enough values to learn from.
  std::vector<Index> usable_cells() {
    const Range share = comm_.share(cell_count(sources_.cells.geometry.shape));
    require_memory("the snapshots' cells", 16.0 * static_cast<double>(comm_.max(share.size())),
                   memory_);
    const auto needed = static_cast<int>(std::max<Index>(3, std::ssize(record_.learning) / 10));
    std::vector<Index> fields;
    for (const Index t : record_.learning) fields.push_back(record_.numbers[t]);
    std::vector<Index> usable(share.size());
    std::iota(usable.begin(), usable.end(), share.begin);
    bool single = true;
    comm_.agree([&] {
      for (const Stack& stack : sources_.stacks) {
        std::vector<int> lacking(share.size(), needed);
        Index open = needed * share.size();
        visit_fields(stack, fields, share, [&](Index, Index first, std::span<double> values) {
          open -= count_values(values, &lacking[first - share.begin], single);
          return open > 0;
        });
        std::erase_if(usable, [&](Index cell) { return lacking[cell - share.begin] > 0; });
      }
    });
    single_precision_ = !comm_.any(!single);
    if (comm_.sum(std::ssize(usable)) == 0) {
      throw InputError("{}: no usable cell: none has a value in {} of the snapshots", origin(),
                       needed);
    }
    return usable;
  }

  /// Lowers each cell's count of lacking values, and returns by how much in all.
  SONDE_VECTORISED static Index count_values(std::span<const double> values, int* lacking,
                                             bool& single) {
    Index found = 0;
    Index rounded = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const int counts =
          static_cast<int>(lacking[i] > 0) & static_cast<int>(!std::isnan(values[i]));
      lacking[i] -= counts;
      found += counts;
      rounded += static_cast<Index>(std::abs(static_cast<float>(values[i]) - values[i]) > 0);
    }
    single = single && rounded == 0;
    return found;
  }

  [[nodiscard]] Dictionary cells_at(std::vector<Index> indices) const {
    Candidates local(rebalanced(comm_, std::move(indices), cell_share));
    local.attach(Block::coordinates, coordinate_block(comm_, sources_.cells, local, HUGE_VAL));
    return {comm_, std::move(local), sources_.cells.geometry};
  }

  void place_cells(std::vector<Index> usable) {
    Dictionary& cells = record_.data.cells = cells_at(std::move(usable));
    if (!job_->has("dictionary.where")) return;
    Candidates judged = cells;
    judged.attach(
        Block::extra,
        checked_block(comm_, cells, formula_block(*job_, "dictionary.where", cells), HUGE_VAL));
    std::vector<Index> inside;
    for (Index row = 0; row < cells.rows(); ++row) {
      if (std::abs(judged.value(Block::extra, row)) > 0) inside.push_back(cells.index(row));
    }
    if (comm_.sum(std::ssize(inside)) == 0) job_->fail("dictionary.where", "leaves no usable cell");
    cells = cells_at(std::move(inside));
  }

  [[nodiscard]] Columns weights_named_by(const std::string& key) const {
    const Dictionary& cells = record_.data.cells;
    const std::string name = job_->text(key);
    if (sources_.cells.area.width > 0 && same_word(name, "area")) {
      return cell_block(sources_.cells.area, cells);
    }
    const auto column = sources_.coordinates ? sources_.coordinates->find(name) : std::nullopt;
    if (!column) return formula_block(*job_, key, cells);
    const Geometry table{.shape = {cell_count(cells.geometry().shape)}, .dimension_names = {""}};
    return cell_block(cell_values(sources_.coordinates->open(*column), table), cells);
  }

  void read_weights() {
    Dictionary& cells = record_.data.cells;
    const std::string key =
        job_->has("dictionary.weights") ? "dictionary.weights" : "snapshots.weights";
    roots_ = std::make_shared<TileArray>(comm_, cells.rows(), 1);
    record_.data.root_weights = roots_;
    if (job_->has(key)) {
      cells.attach(Block::weight, checked_block(comm_, cells, weights_named_by(key), HUGE_VAL));
    }
    double greatest = 0;
    comm_.agree([&] {
      for (Index row = 0; row < cells.rows(); ++row) {
        const double weight = cells.has(Block::weight) ? cells.value(Block::weight, row) : 1;
        if (!std::isfinite(weight) || weight < 0) {
          job_->fail(key, "is {} at the cell with index {}; expected a finite weight of at least 0",
                     weight, cells.index(row));
        }
        greatest = std::max(greatest, roots_->at(row, 0) = std::sqrt(weight));
      }
    });
    greatest = comm_.max(greatest);
    if (greatest == 0) job_->fail(key, "is 0 at every usable cell");
    for (Index row = 0; row < cells.rows(); ++row) roots_->at(row, 0) /= greatest;
  }

  /// False if single precision does not hold the values after all.
  bool load(bool single_precision) {
    Snapshots& data = record_.data;
    const Index width = data.count * data.variable_count();
    // Beside them stand the copies of a sample of cells.
    const auto rows = static_cast<double>(data.cells.most_rows());
    const double sampled = std::min(static_cast<double>(data.cells.size()), 3072.0);
    record_.bytes =
        static_cast<double>(width) * (((single_precision ? 4 : 8) * rows) + (32 * sampled));
    require_memory("the snapshots", record_.bytes, memory_);
    data.values = nullptr;
    data.values = values_ =
        std::make_shared<PackedTiles>(data.cells.rows(), width, single_precision);
    gaps_.clear();
    LoadedFields loaded;
    double greatest = 0;
    comm_.agree([&] {
      for (Index v = 0; v < data.variable_count() && loaded.exact; ++v) {
        monitor_->progress("reading", static_cast<double>(v),
                           static_cast<double>(data.variable_count()));
        loaded =
            load_fields(sources_.stacks[v], record_.numbers, data.cells, *values_, v * data.count);
        gaps_.insert(gaps_.end(), loaded.gaps.begin(), loaded.gaps.end());
        greatest = std::max(greatest, loaded.greatest);
      }
    });
    if (comm_.any(!loaded.exact)) return false;
    comm_.reduce(gaps_, MPI_SUM);
    greatest = comm_.max(greatest);
    if (greatest > greatest_snapshot_value ||
        (greatest > 0 && greatest < 1 / greatest_snapshot_value)) {
      throw InputError("{}: its largest value has the size {:g}; scale it to between {:g} and {:g}",
                       origin(), greatest, 1 / greatest_snapshot_value, greatest_snapshot_value);
    }
    return true;
  }

  void drop_empty_snapshots() {
    const Snapshots& data = record_.data;
    const std::vector<double> zeros(data.cells.rows());
    Index dropped = 0;
    for (Index t = 0; t < data.count; ++t) {
      bool empty = false;
      for (Index j = t; j < values_->width(); j += data.count)
        empty = empty || gaps_[j] == data.cells.size();
      if (!empty) continue;
      for (Index j = t; j < values_->width(); j += data.count) {
        values_->store_rows(0, j, zeros);
        gaps_[j] = 0;
      }
      dropped +=
          static_cast<Index>(std::erase(record_.learning, t) + std::erase(record_.holdout, t));
    }
    if (dropped > 0)
      monitor_->note(fmt::format("{} of the snapshots had no values, and were left out.", dropped));
    require_enough_snapshots();
  }

  void mark_complete_cells() {
    if (std::ranges::max(gaps_) == 0) return;
    const Dictionary& cells = record_.data.cells;
    const auto complete = stored_block(comm_, cells.rows(), *squared_row_norms(values_));
    Index gappy = 0;
    bool weighs = false;
    for (Index row = 0; row < cells.rows(); ++row) {
      const bool has_gap = std::isnan(complete->at(row, 0));
      gappy += static_cast<Index>(has_gap);
      roots_->at(row, 0) *= complete->at(row, 0) = has_gap ? 0 : 1;
      weighs = weighs || roots_->at(row, 0) > 0;
    }
    record_.complete = complete;
    record_.gappy_cells = comm_.sum(gappy);
    if (comm_.any(weighs)) return;
    const Index worst = std::ranges::max_element(gaps_) - gaps_.begin();
    throw InputError(
        "{}: no usable cell: a sensor needs one with a value in every snapshot. Snapshot {} lacks "
        "the most, {} of {}; snapshots.range leaves snapshots out",
        origin(), record_.numbers[worst % record_.data.count], gaps_[worst], cells.size());
  }

  /// Variables with the same units share a scale, so that their errors stay comparable.
  void choose_scales() {
    std::vector<SnapshotVariable>& variables = record_.data.variables;
    if (job_->has("snapshots.scale")) {
      read_scales();
      return;
    }
    if (variables.size() == 1) return;
    Snapshots finite = record_.data;
    finite.values = zero_for_nan(values_);
    const std::vector<double> variances = mean_variances(finite, record_.learning);
    const auto units_of = [](const SnapshotVariable& variable) {
      const auto units = variable.attributes.find("units");
      return units == variable.attributes.end() || units->second.empty()
                 ? "no units of " + variable.name
                 : units->second;
    };
    for (SnapshotVariable& variable : variables) {
      double sum = 0;
      double count = 0;
      for (std::size_t v = 0; v < variables.size(); ++v) {
        if (!same_word(units_of(variable), units_of(variables[v]))) continue;
        sum += variances[v];
        ++count;
      }
      variable.scale = sum > 0 ? std::sqrt(sum / count) : 1;
    }
  }

  void read_scales() {
    const Value given = job_->value("snapshots.scale");
    std::vector<SnapshotVariable>& variables = record_.data.variables;
    const auto* table = given.as<Value::Table>();
    for (SnapshotVariable& variable : variables) {
      variable.scale = 0;
      for (const auto& [name, value] : table != nullptr ? *table : Value::Table()) {
        if (same_word(name, variable.name)) variable.scale = value.number().value_or(0);
      }
      if (!(variable.scale > 1 / greatest_snapshot_value &&
            variable.scale < greatest_snapshot_value) ||
          table->size() != variables.size()) {
        job_->fail("snapshots.scale",
                   "expected a table with a positive number for each variable, "
                   "such as {{{} = 1, ...}}; found {}",
                   variable.name, given.describe());
      }
    }
  }

  Comm comm_;
  Settings* job_;
  Monitor* monitor_;
  double memory_;
  SnapshotSources sources_;
  SnapshotRecord record_;
  bool single_precision_ = false;
  std::shared_ptr<PackedTiles> values_;
  std::shared_ptr<TileArray> roots_;
  /// For each column of the values, how many cells lack it.
  std::vector<Index> gaps_;
};

const JobKeys snapshot_reader_keys{"snapshots.range", "snapshots.holdout", "snapshots.weights",
                                   "snapshots.scale"};

}  // namespace

SnapshotRecord read_snapshots(Comm comm, Settings& job, Monitor& monitor) {
  const LogEvent event("ReadSnapshots");
  return SnapshotReader(comm, job, monitor).read();
}

}  // namespace sonde
