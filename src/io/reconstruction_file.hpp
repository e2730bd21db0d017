#pragma once
#include <sonde/estimate/reconstruction.hpp>

#include "io/results.hpp"

/// The group /snapshots of a design, which holds all that `fit` needs.
namespace sonde {

struct SavedReconstruction {
  Reconstruction reconstruction;
  std::vector<SnapshotVariable> variables;
  std::vector<ErrorScale> error_scales;
  /// A field whose scaled misfit passes this is unlike the snapshots.
  double misfit_limit = 0;
};

/// "/fit/std" where there is one variable, and "/fit/UWND_std" where there are several.
[[nodiscard]] std::string variable_path(const std::string& group, const std::string& name,
                                        std::span<const SnapshotVariable> variables,
                                        Index variable);
/// Those of a field of the variable, or with a `meaning`, of something else in its units.
[[nodiscard]] Attributes variable_attributes(const SnapshotVariable& variable,
                                             const std::string& meaning = "");
/// A block as fields; `axis` is empty for one field with no such axis.
[[nodiscard]] FieldSet block_fields(const Dictionary& cells, const std::string& axis, Columns block,
                                    Attributes attributes = {});
/// Throws InputError if results would need one name for two things.
void require_distinct_names(const Snapshots& data);

void record_reconstruction(Results& results, const SavedReconstruction& saved);
/// Collective. `design` holds the attributes of the file, and its /design.
[[nodiscard]] SavedReconstruction read_reconstruction(Comm comm, const std::filesystem::path& path,
                                                      const Results& design, double memory);

}  // namespace sonde
