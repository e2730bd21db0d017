#pragma once
#include "io/hdf5.hpp"
#include "io/results.hpp"

namespace sonde {

/// The leading axis, if there is one, and then the dictionary's own shape.
[[nodiscard]] std::vector<Index> field_shape(const FieldSet& fields);

/// Collective. The cells that this rank writes: its candidates, and the masked cells after them.
[[nodiscard]] Range owned_cells(const Dictionary& dictionary);

/// Not collective. Computes and writes `cells` of every field. `written` is called now and then.
void write_field_cells(hid_t dataset, const FieldSet& fields, Range cells,
                       const std::function<void()>& written);

}  // namespace sonde
