#include <iostream>

#include "cli/command.hpp"
#include "io/attribute.hpp"
#include "io/design_table.hpp"

namespace sonde {

void show(Comm comm, const Arguments& arguments) {
  const std::filesystem::path& path = arguments.inputs.at(0);
  const Results results = read_results(comm, path, [&](const std::string& dataset) {
    return arguments.csv && dataset.starts_with("/design/");
  });
  std::string text = text_attribute(results, "/", "summary");
  if (arguments.csv) {
    const DesignTable table = design_table(results);
    if (table.rows == 0) throw InputError("{}: holds no design to list", path.string());
    text = design_csv(table, arguments.only_new);
  }
  if (text.empty()) {
    throw InputError("{}: holds no summary; a checkpoint has none until its run ends",
                     path.string());
  }
  comm.agree([&] {
    if (!comm.is_root()) return;
    std::cout << text << (text.ends_with('\n') ? "" : "\n") << std::flush;
    if (!std::cout) throw InputError("cannot write to standard output");
  });
}

}  // namespace sonde
