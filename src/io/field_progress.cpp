#include "io/field_progress.hpp"

namespace sonde {

void report_field_progress(Results& results, Monitor& monitor) {
  double total = 0;
  for (const auto& [path, fields] : results.fields) {
    total += static_cast<double>(fields.count * fields.dictionary.tiles());
  }
  const auto done = std::make_shared<double>();
  for (auto& [path, fields] : results.fields) {
    fields.fill = [=, &monitor, fill = std::move(fields.fill)](const Tile& tile, Range some,
                                                               double* out) {
      fill(tile, some, out);
      *done += static_cast<double>(some.size());
      monitor.progress("fields", *done, total);
    };
  }
}

}  // namespace sonde
