#include "io/l2/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sonde/parallel/limits.hpp>

#include "io/dictionary_file.hpp"
#include "io/problem.hpp"

namespace sonde::l2 {
namespace {

const JobKeys model_keys{"space.kind",    "space.axes",     "space.measurements",
                         "subspace.kind", "subspace.union", "subspace.sparsity"};

constexpr Index most_parts = 200;
constexpr Index most_pixels_a_side = 4096;

bool measure_is_dictionary(Settings& job) {
  const auto* name = job.value("space.measure").as<std::string>();
  return name != nullptr && *name == "dictionary";
}

std::vector<Axis> read_axes(Settings& job, const std::optional<Dictionary>& listed, bool periodic) {
  // A generated dictionary that is the measure itself fills the box of space.domain.
  const bool plain_box = measure_is_dictionary(job);
  if (plain_box) job.set("space.measure", "uniform");
  Index count = std::max<Index>(listed_axes(job), 1);
  if (!listed) {
    count = job.integer(job.has("dictionary.axes") ? "dictionary.axes" : "space.axes", 1,
                        limits::axes, count);
  }
  std::vector<Axis> axes;
  for (AxisMeasure& law :
       read_measure(job, listed ? listed->geometry().axis_names : default_axis_names(count))) {
    if (periodic && !law.is_uniform()) {
      job.fail("subspace.kind", "fourier needs a uniform law on every axis, and {} has another",
               law.name);
    }
    axes.push_back({std::move(law), periodic});
  }
  if (plain_box) job.set("space.measure", "dictionary");
  return axes;
}

void require_reachable_degrees(Settings& job, const Model& model) {
  const MultiIndex top = highest(model.indices);
  for (std::size_t k = 0; k < top.size(); ++k) {
    const AxisMeasure& law = model.axes[k].measure;
    if (top[k] <= law.max_degree()) continue;
    job.fail("subspace", "degree {} in {} is past the limit of {} for its law", top[k], law.name,
             law.max_degree());
  }
}

/// Gives a file's candidates to a product measure, under its axes' names and in their order.
void adopt_candidates(Model& model, Dictionary listed) {
  Geometry geometry = listed.geometry();
  const std::vector<std::string> names = geometry_of(model).axis_names;
  if (names != geometry.axis_names && std::ranges::is_permutation(names, geometry.axis_names)) {
    const auto in_order = [from = listed.source(Block::coordinates), names,
                           own = geometry.axis_names](Index tile, double* out) {
      const double* columns = from->tile(tile);
      for (const std::string& name : names) {
        const Index k = std::ranges::find(own, name) - own.begin();
        out = std::copy_n(column(columns, k), tile_rows, out);
      }
    };
    listed.attach(Block::coordinates, computed_block(std::ssize(names), in_order));
  }
  geometry.axis_names = names;
  model.comm.agree([&] { require_in_support(model, listed, geometry.origin); });
  model.candidates = Dictionary(model.comm, listed, std::move(geometry));
}

Model read_point_model(Comm comm, Settings& job) {
  const std::string kind =
      job.choice("subspace.kind", {"polynomial", "fourier", "file"}, "polynomial");
  const bool has_dictionary = job.has_table("dictionary");
  job.set_default("space.measure", has_dictionary || kind == "file" ? "dictionary" : "uniform");
  std::optional<Dictionary> listed;
  if (job.has("dictionary.file")) listed = read_dictionary(comm, job, read_memory(comm, job) / 4);
  if (kind == "file") {
    if (!measure_is_dictionary(job) || (has_dictionary && !listed)) {
      job.fail(
          "subspace.kind",
          "the cells of a file are the measure: leave out space.measure and dictionary.generate");
    }
    return tabulated_model(read_tabulated(comm, job, listed));
  }
  const bool periodic = kind == "fourier";
  const bool on_domain = measure_is_dictionary(job);
  if (on_domain && !has_dictionary) job.fail("space.measure", "the job has no [dictionary]");
  const std::vector<Axis> axes =
      on_domain && listed ? std::vector<Axis>() : read_axes(job, listed, periodic);
  const IndexFamily family = read_family(job, listed ? listed->axes() : std::ssize(axes), periodic);
  const std::vector<MultiIndex> indices = read_indices(comm, job, family);

  Model model;
  if (!axes.empty()) {
    model = product_model(comm, axes, indices);
    require_reachable_degrees(job, model);
    if (listed) adopt_candidates(model, *listed);
    if (has_dictionary && !listed) model.candidates = generate_candidates(job, model);
  }
  if (on_domain || (!listed && job.has("dictionary.where"))) {
    model = domain_model(listed ? *listed : *model.candidates, indices, periodic);
  }
  model.family = family;
  return model;
}

/// "value+gradient", or names of single readings such as "d_x", joined by "+".
Measurement parse_measurement(Settings& job, const Model& model, const std::string& text) {
  std::vector<std::string> known{"value"};
  for (const Axis& axis : model.axes) known.push_back("d_" + axis.measure.name);
  std::set<Index> readings;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find('+', start), text.size());
    std::string word = text.substr(start, end - start);
    std::erase(word, ' ');
    const Index found = std::ranges::find(known, word) - known.begin();
    if (found < std::ssize(known)) readings.insert(found);
    for (Index k = 1; word == "gradient" && k < std::ssize(known); ++k) readings.insert(k);
    if (found < std::ssize(known) || word == "gradient") continue;
    job.fail("space.measurements",
             "expected value, gradient or a derivative such as {}, joined by +, or else frequency "
             "or line alone; found \"{}\"",
             known.back(), text);
  }
  return {text, {readings.begin(), readings.end()}};
}

void read_spectral(Settings& job, Model& model, bool lines) {
  const std::vector<Index> shape =
      model.domain ? model.domain->geometry().shape : std::vector<Index>();
  if (shape.size() != 2 || std::ranges::max(shape) > most_pixels_a_side ||
      model.domain->has(Block::weight)) {
    job.fail("space.measurements",
             "Fourier samples need an image of up to {0} x {0} equal pixels as the measure: a "
             "stack of images in subspace.file, or a two-dimensional grid in [dictionary]",
             most_pixels_a_side);
  }
  measure_spectrum(model, lines);
}

void read_measurements(Settings& job, Model& model) {
  job.set_default("space.measurements", "value");
  const std::vector<std::string> texts = job.texts("space.measurements");
  if (texts.size() == 1 && texts[0] == "value") return;
  if (texts.size() == 1 && (texts[0] == "frequency" || texts[0] == "line")) {
    read_spectral(job, model, texts[0] == "line");
    return;
  }
  if (model.indices.empty())
    job.fail("space.measurements", "a subspace from a file has no derivatives");
  std::vector<Measurement> kinds;
  for (const std::string& text : texts) {
    const Measurement kind = parse_measurement(job, model, text);
    if (std::ranges::count(kinds, kind.readings, &Measurement::readings) > 0) {
      job.fail("space.measurements", "\"{}\" repeats an earlier kind", text);
    }
    kinds.push_back(kind);
  }
  if (std::ranges::none_of(kinds, [](const Measurement& kind) { return kind.readings[0] == 0; })) {
    job.fail("space.measurements", "derivatives alone leave a constant open; add \"value\"");
  }
  measure_derivatives(model, std::move(kinds));
}

void read_nonlinear(Settings& job, Model& model) {
  const Index d = model.dimension();
  if (job.has("subspace.sparsity")) {
    model.sparsity = job.integer("subspace.sparsity", 1, d);
    if (job.has("subspace.union")) job.fail("subspace.union", "give this or sparsity, not both");
  }
  if (!job.has("subspace.union")) return;
  const auto* parts = job.value("subspace.union").as<Value::List>();
  if (parts == nullptr || parts->empty() || std::ssize(*parts) > most_parts) {
    job.fail("subspace.union", "expected 1 to {} lists of function numbers", most_parts);
  }
  for (const Value& part : *parts) {
    const auto* list = part.as<Value::List>();
    std::set<Index> functions;
    for (const Value& entry : list != nullptr ? *list : Value::List()) {
      const auto* number = entry.as<Index>();
      if (number != nullptr && *number >= 0 && *number < d) functions.insert(*number);
    }
    if (functions.empty() || functions.size() != list->size()) {
      job.fail("subspace.union", "expected a list of distinct numbers from 0 to {}, found {}",
               d - 1, part.describe());
    }
    model.parts.emplace_back(functions.begin(), functions.end());
  }
}

}  // namespace

Model read_model(Comm comm, Settings& job) {
  job.choice("space.kind", {"l2"});
  Model model = read_point_model(comm, job);
  read_measurements(job, model);
  read_nonlinear(job, model);
  for (const char* table : {"dictionary", "space", "subspace", "sensors"}) job.reject_unread(table);
  return model;
}

Geometry geometry_of(const Model& model) {
  if (model.candidates) return model.candidates->geometry();
  Geometry geometry;
  for (const Axis& axis : model.axes) geometry.axis_names.push_back(axis.measure.name);
  return geometry;
}

void require_in_support(const Model& model, const Candidates& points, const std::string& origin) {
  for (Index t = 0; t < points.tiles() && !model.domain; ++t) {
    const Tile tile = points.tile(t);
    const double* x = tile[Block::coordinates];
    for (Index k = 0; k < points.axes(); ++k) {
      const AxisMeasure& law = model.axes[k].measure;
      const Interval support = law.support();
      for (Index i = 0; i < tile.rows(); ++i) {
        // Room for a bound that was saved in single precision.
        const double t_i = law.to_standard(column(x, k)[i]);
        if (std::isfinite(t_i) && t_i >= support.low - 1e-6 && t_i <= support.high + 1e-6) continue;
        throw InputError("{}: row {}: {} = {} lies outside its law's range, [{}, {}]", origin,
                         std::max(tile.index(i), tile.first_row() + i) + 1, law.name,
                         column(x, k)[i], law.bounds.low, law.bounds.high);
      }
    }
  }
}

}  // namespace sonde::l2
