#include "io/xdmf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sonde/parallel/error.hpp>

#include "io/design_table.hpp"
#include "io/file.hpp"

namespace sonde {
namespace {

constexpr const char* xdmf_points = "/xdmf/points";

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return escaped;
}

std::string xdmf_item(std::string_view dimensions, std::string_view format,
                      std::string_view content) {
  return fmt::format(
      R"(<DataItem Dimensions="{}" NumberType="Float" Precision="8" Format="{}">{}</DataItem>)",
      dimensions, format, content);
}

std::string xdmf_attribute(std::string_view name, std::string_view item) {
  return fmt::format(
      "<Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Node\">{}</Attribute>\n",
      xml_text(name), item);
}

std::string xdmf_cloud(std::string_view name, Index points, std::string_view places,
                       std::string_view rest, Index axes = 3) {
  return fmt::format(
      "<Grid Name=\"{}\" GridType=\"Uniform\">\n"
      "<Topology TopologyType=\"Polyvertex\" NumberOfElements=\"{}\" NodesPerElement=\"1\"/>\n"
      "<Geometry GeometryType=\"{}\">{}</Geometry>\n{}</Grid>\n",
      name, points, axes == 2 ? "XY" : "XYZ", places, rest);
}

/// The design is small, so its numbers stand in the XML itself.
std::string design_grid(const DesignTable& table) {
  const auto item = [&](const std::function<std::string(Index)>& number) {
    std::string numbers;
    for (Index row = 0; row < table.rows; ++row) numbers += number(row) + ' ';
    return xdmf_item(std::to_string(table.rows), "XML", numbers);
  };
  const auto column_item = [&](const DesignTable::Column& column) {
    return item([&](Index row) { return cell_text(column, row); });
  };
  std::string places;
  for (Index row = 0; row < table.rows; ++row) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      places += axis < table.coordinates.size() ? cell_text(table.coordinates[axis], row) : "0";
      places += ' ';
    }
  }
  std::string attributes =
      xdmf_attribute("order", item([](Index row) { return std::to_string(row); }));
  for (const auto* columns : {&table.coordinates, &table.properties}) {
    for (const DesignTable::Column& column : *columns) {
      const auto* reals = std::get_if<std::vector<double>>(&column.values);
      // ParaView's reader stops at "inf".
      const bool finite = reals == nullptr ||
                          std::ranges::all_of(*reals, [](double x) { return std::isfinite(x); });
      if (finite && !std::holds_alternative<std::vector<std::string>>(column.values)) {
        attributes += xdmf_attribute(column.name, column_item(column));
      }
    }
  }
  return xdmf_cloud("design", table.rows, xdmf_item(fmt::format("{} 3", table.rows), "XML", places),
                    attributes);
}

/// The sample of the dictionary that a design keeps, which shows its domain.
std::string candidate_grid(const Results& results, const std::string& file) {
  const auto sample = results.datasets.find("/dictionary/points");
  if (sample == results.datasets.end()) return "";
  const Index points = sample->second.shape.front();
  const Index axes = sample->second.shape.back();
  if (axes != 2 && axes != 3) return "";
  const std::string places =
      xdmf_item(fmt::format("{} {}", points, axes), "HDF", xml_text(file + ":" + sample->first));
  return xdmf_cloud("candidates", points, places, "", axes);
}

/// The fields of a fit become steps in time.
std::string field_grids(const Results& results, const std::string& file) {
  const auto anchor = results.fields.find(xdmf_points);
  if (anchor == results.fields.end()) return "";
  const Index points = anchor->second.dictionary.geometry().shape.front();
  const auto stored = [&](const std::string& dimensions, const std::string& path) {
    return xdmf_item(dimensions, "HDF", xml_text(fmt::format("{}:{}", file, path)));
  };
  const std::string places = stored(fmt::format("{} 3", points), xdmf_points);
  std::map<std::string, const FieldSet*> shown;
  Index steps = 1;
  for (const auto& [path, fields] : results.fields) {
    if (fields.dictionary.geometry().shape != std::vector{points}) continue;
    const bool in_time = fields.axis == "sample" && path.starts_with("/fit/");
    if (in_time) steps = std::max(steps, fields.count);
    if (fields.axis.empty() || in_time) shown[path] = &fields;
  }
  std::erase_if(shown, [&](const auto& entry) {
    return !entry.second->axis.empty() && entry.second->count != steps;
  });
  std::string grids;
  for (Index step = 0; step < steps; ++step) {
    std::string content = fmt::format("<Time Value=\"{}\"/>\n", step);
    for (const auto& [path, fields] : shown) {
      const std::string item =
          fields->axis.empty()
              ? stored(std::to_string(points), path)
              : fmt::format(R"(<DataItem ItemType="HyperSlab" Dimensions="1 {0}">)"
                            R"(<DataItem Dimensions="3 2" NumberType="Int" Precision="8" )"
                            R"(Format="XML">{1} 0 1 1 1 {0}</DataItem>{2}</DataItem>)",
                            points, step, stored(fmt::format("{} {}", steps, points), path));
      content += xdmf_attribute(path.substr(path.rfind('/') + 1), item);
    }
    grids += xdmf_cloud("fields", points, places, content);
  }
  return fmt::format(
      "<Grid Name=\"fields\" GridType=\"Collection\" CollectionType=\"Temporal\">\n{}</Grid>\n",
      grids);
}

}  // namespace

std::filesystem::path xdmf_path(const std::filesystem::path& results_path) {
  std::filesystem::path path = results_path;
  return path.extension() == ".xdmf" ? path.concat(".xdmf") : path.replace_extension(".xdmf");
}

void add_xdmf_points(Results& results) {
  const auto cloud = std::ranges::find_if(results.fields, [](const auto& entry) {
    const Dictionary& dictionary = entry.second.dictionary;
    return dictionary.geometry().shape.size() == 1 && dictionary.has(Block::coordinates);
  });
  if (cloud == results.fields.end()) return;
  const Dictionary dictionary = cloud->second.dictionary;
  // XDMF wants the three coordinates of a point side by side, so each is a cell of an N x 3 field.
  std::vector<Index> cells(3 * dictionary.rows());
  for (Index i = 0; i < std::ssize(cells); ++i) cells[i] = (3 * dictionary.index(i / 3)) + (i % 3);
  const auto fill = [dictionary](const Tile& tile, Range /*fields*/, double* out) {
    for (Index row = 0; row < tile.rows(); ++row) {
      const Index i = tile.first_row() + row;
      out[row] = i % 3 < dictionary.axes() ? dictionary.value(Block::coordinates, i / 3, i % 3) : 0;
    }
  };
  const Geometry layout{.shape = {dictionary.geometry().shape.front(), 3},
                        .dimension_names = {"candidate", "axis"}};
  results.fields[xdmf_points] = {
      Dictionary(dictionary.comm(), Candidates(std::move(cells)), layout), "", 1, fill, {}};
}

void write_xdmf(Comm comm, const std::filesystem::path& results_path, const Results& results) {
  comm.agree([&] {
    if (!comm.is_root()) return;
    const DesignTable design = design_table(results);
    const StagedFile staged(xdmf_path(results_path));
    std::ofstream out(staged.path());
    out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n"
        << (design.rows > 0 ? design_grid(design) : "")
        << candidate_grid(results, results_path.filename().string())
        << field_grids(results, results_path.filename().string()) << "</Domain>\n</Xdmf>\n";
    out.close();
    if (!out) throw InputError("{}: cannot write", xdmf_path(results_path).string());
    staged.commit();
  });
}

}  // namespace sonde
