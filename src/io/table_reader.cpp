#include <sonde/parallel/error.hpp>

#include "io/table.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// Some columns of a table. Numbers are parsed as they are asked for.
class TableArray final : public Array {
 public:
  TableArray(std::shared_ptr<const TextTable> table, std::vector<Index> columns, bool named)
      : table_(std::move(table)), columns_(std::move(columns)), named_(named) {}

  [[nodiscard]] std::string origin() const override {
    return named_ ? fmt::format("{}: column {}", table_->name(), table_->header()[columns_[0]])
                  : table_->name();
  }
  [[nodiscard]] std::vector<Index> shape() const override {
    if (named_) return {table_->rows()};
    return {table_->rows(), std::ssize(columns_)};
  }
  [[nodiscard]] std::string place(Index flat) const override {
    return table_->place(flat / std::ssize(columns_), columns_[flat % std::ssize(columns_)]);
  }

  void read(Range range, std::span<double> out) const override {
    const Index width = std::ssize(columns_);
    Index row = range.begin / width;
    Index col = range.begin % width;
    for (double& value : out.first(range.size())) {
      value = table_->number(row, columns_[col]);
      if (++col == width) {
        col = 0;
        ++row;
      }
    }
  }

 private:
  std::shared_ptr<const TextTable> table_;
  std::vector<Index> columns_;
  bool named_;
};

class TableFile final : public ArrayFile {
 public:
  explicit TableFile(const std::filesystem::path& path)
      : table_(std::make_shared<TextTable>(path)) {}

  [[nodiscard]] std::vector<std::string> variables() const override { return {""}; }

  [[nodiscard]] std::vector<std::string> columns() const override {
    std::vector<std::string> names;
    for (Index col = 0; col < std::ssize(table_->header()); ++col) {
      const std::string& name = table_->header()[col];
      if (!name.empty() && !table_->holds_text(col)) names.push_back(name);
    }
    return names;
  }

  [[nodiscard]] std::shared_ptr<const Array> open(const std::string& variable) const override {
    if (!variable.empty()) {
      const auto col = table_->find_column(variable);
      if (col) return std::make_shared<TableArray>(table_, std::vector{*col}, true);
      throw InputError("{}: has no column {}; it has: {}", table_->name(), variable,
                       table_->header().empty() ? "no header" : list_words(table_->header()));
    }
    std::vector<Index> numeric;
    for (Index col = 0; col < table_->cols(); ++col) {
      if (!table_->holds_labels(col)) numeric.push_back(col);
    }
    if (numeric.empty()) throw InputError("{}: has no column of numbers", table_->name());
    return std::make_shared<TableArray>(table_, std::move(numeric), false);
  }

 private:
  std::shared_ptr<const TextTable> table_;
};

}  // namespace

std::unique_ptr<ArrayFile> table_arrays(const std::filesystem::path& path) {
  return std::make_unique<TableFile>(path);
}

}  // namespace sonde
