#pragma once
#include <sonde/parallel/settings.hpp>

#include "io/cells.hpp"
#include "io/formula.hpp"

namespace sonde {

/// A job's number or formula, with its names bound to axes and to variables of the user's files.
/// Not collective.
class CellFormula {
 public:
  /// Gives the variable of that name, if there is one, and adds the names it knows to `known`.
  using Lookup = std::function<std::optional<CellValues>(const std::string& name,
                                                         std::vector<std::string>& known)>;
  CellFormula(Settings& job, const std::string& key, const Geometry& geometry,
              const Lookup& lookup);

  [[nodiscard]] const std::vector<CellValues>& variables() const { return variables_; }

  /// The formula on a rank's candidates, computed whenever a tile is asked for.
  [[nodiscard]] std::shared_ptr<const TileSource> block(const Candidates& local) const;

 private:
  /// An axis, or an entry of `variables_`.
  struct Slot {
    bool is_axis;
    Index number;
  };
  std::shared_ptr<Formula> formula_;
  std::vector<Slot> slots_;
  std::vector<CellValues> variables_;
};

/// Looks names up in a file, which must outlast the result.
[[nodiscard]] CellFormula::Lookup file_lookup(const ArrayFile& file, const Geometry& geometry);

}  // namespace sonde
