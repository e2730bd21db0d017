#include "io/cell_formula.hpp"

#include <algorithm>

#include "io/words.hpp"

namespace sonde {
namespace {

/// x, y, z, x1, x2, ..., lon and lat, for axes that have other names.
std::optional<Index> axis_by_alias(const Geometry& geometry, const std::string& name) {
  const auto& axes = geometry.axis_names;
  if (const auto axis = find_word(axes, name)) return axis;
  for (Index axis = 0; axis < std::ssize(axes); ++axis) {
    if ((axis < 3 && same_word(name, std::string_view("xyz").substr(axis, 1))) ||
        same_word(name, fmt::format("x{}", axis + 1)) ||
        (names_longitude(name) && names_longitude(axes[axis])) ||
        (names_latitude(name) && names_latitude(axes[axis]))) {
      return axis;
    }
  }
  return std::nullopt;
}

std::string formula_text(Settings& job, const std::string& key) {
  const Value& value = job.value(key);
  if (const auto* text = value.as<std::string>()) return *text;
  if (const auto* flag = value.as<bool>()) return *flag ? "1" : "0";
  return fmt::format("{}", job.number(key, -1e300, 1e300));
}

}  // namespace

CellFormula::CellFormula(Settings& job, const std::string& key, const Geometry& geometry,
                         const Lookup& lookup) {
  const std::string text = formula_text(job, key);
  std::vector<std::string> known = geometry.axis_names;
  // A heading such as "cost (k€)" is no name in a formula, but it may stand alone.
  const bool heading = text.find_first_of("<>=+*^") == std::string::npos &&
                       text.find_first_of(" (-/") != std::string::npos;
  if (const auto alone = heading ? lookup(text, known) : std::nullopt) {
    formula_ = std::make_shared<Formula>("value", key);
    slots_ = {{false, 0}};
    variables_ = {*alone};
    return;
  }
  formula_ = std::make_shared<Formula>(text, fmt::format("{}: {}", job.origin(), key));
  for (const std::string& name : formula_->names()) {
    known = geometry.axis_names;
    const bool is_axis = std::ranges::count(geometry.axis_names, name) > 0;
    if (const auto variable = is_axis ? std::nullopt : lookup(name, known)) {
      slots_.push_back({false, std::ssize(variables_)});
      variables_.push_back(*variable);
    } else if (const auto axis = axis_by_alias(geometry, name)) {
      slots_.push_back({true, *axis});
    } else {
      const bool angle = name == "lon" || name == "lat";
      job.fail(key, "the name {} is unknown{}; there are: {}", name,
               angle ? ", since the points are not geographic" : "", list_words(known));
    }
  }
}

std::shared_ptr<const TileSource> CellFormula::block(const Candidates& local) const {
  const auto& coordinates = local.source(Block::coordinates);
  const auto from_file = variables_.empty() ? nullptr : cell_block(side_by_side(variables_), local);
  return computed_block(
      1, [coordinates, from_file, formula = formula_, slots = slots_,
          columns = std::vector<const double*>(slots_.size())](Index number, double* out) mutable {
        for (std::size_t i = 0; i < slots.size(); ++i) {
          const TileSource& source = slots[i].is_axis ? *coordinates : *from_file;
          columns[i] = column(source.tile(number), slots[i].number);
        }
        formula->evaluate(columns, {out, tile_rows});
      });
}

CellFormula::Lookup file_lookup(const ArrayFile& file, const Geometry& geometry) {
  return [&file, &geometry](const std::string& name,
                            std::vector<std::string>& known) -> std::optional<CellValues> {
    for (const auto& names : {file.variables(), file.columns()}) {
      for (const std::string& full : names) {
        if (!full.empty() && !find_word(known, full)) known.push_back(full);
      }
    }
    std::optional<std::string> found = file.find(name);
    // Formulas can spell neither a group nor a unit.
    for (const std::string& full : known) {
      const bool matches = same_word(without_unit(full), name) || full.ends_with('/' + name);
      if (!found && matches) found = file.find(full);
    }
    if (!found) return std::nullopt;
    return cell_values(file.open(*found), geometry);
  };
}

}  // namespace sonde
