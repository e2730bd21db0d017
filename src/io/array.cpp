#include "io/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sonde/parallel/registry.hpp>

#include "io/file.hpp"
#include "io/screened_array.hpp"
#include "io/slabs.hpp"
#include "io/table.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

class ScreenedFile final : public ArrayFile {
 public:
  ScreenedFile(std::unique_ptr<ArrayFile> raw, std::optional<double> missing)
      : raw_(std::move(raw)), missing_(missing) {}

  [[nodiscard]] std::vector<std::string> variables() const override { return raw_->variables(); }
  [[nodiscard]] std::vector<std::string> data_variables() const override {
    return raw_->data_variables();
  }
  [[nodiscard]] std::vector<std::string> columns() const override { return raw_->columns(); }
  [[nodiscard]] std::shared_ptr<const Array> open(const std::string& variable) const override {
    return screened_array(raw_->open(variable), missing_);
  }

 private:
  std::unique_ptr<ArrayFile> raw_;
  std::optional<double> missing_;
};

const ArrayReader* binary_reader(const std::filesystem::path& path) {
  const std::string head = File(path).head(4096);
  for (const std::string& name : Registered<ArrayReader>::names()) {
    const ArrayReader* reader = Registered<ArrayReader>::find(name);
    if (reader->recognises(head)) return reader;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> Array::dimension_names() const {
  return std::vector<std::string>(shape().size());
}

std::optional<std::string> Array::text_attribute(const std::string& /*name*/) const { return {}; }

std::string Array::place(Index flat) const {
  return fmt::format("{}[{}]", origin(), fmt::join(unravel(shape(), flat), ", "));
}

Index Array::size() const { return cell_count(shape()); }

std::vector<double> Array::read_all() const {
  std::vector<double> values(size());
  read({0, size()}, values);
  return values;
}

std::optional<std::string> ArrayFile::find(std::string_view name) const {
  for (const auto& names : {variables(), columns()}) {
    if (const auto at = find_word(names, name)) return names[*at];
  }
  return std::nullopt;
}

bool is_text_table(const std::filesystem::path& path) { return binary_reader(path) == nullptr; }

std::unique_ptr<ArrayFile> open_arrays(const std::filesystem::path& path,
                                       std::optional<double> missing) {
  const ArrayReader* reader = binary_reader(path);
  return std::make_unique<ScreenedFile>(reader != nullptr ? reader->open(path) : table_arrays(path),
                                        missing);
}

}  // namespace sonde
