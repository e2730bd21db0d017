#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "io/value_block.hpp"
#include "io/words.hpp"

namespace sonde {
namespace {

/// What a column holds where a row is a point.
struct ColumnRole {
  Index col;
  Index field;
  Index reading;
};

struct ColumnPlan {
  std::vector<ColumnRole> roles;
  std::vector<std::string> labels;
};

std::string joined_label(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + " " + second;
}

class ValueTableReader {
 public:
  ValueTableReader(const std::filesystem::path& path, const ValueFiles& files,
                   const DesignKeys& design)
      : table_(path),
        files_(&files),
        design_(&design),
        finder_(design),
        each_(design.readings_each()),
        block_{.origin = path.string(), .listed = std::vector<bool>(design.points() * each_)} {}

  ValueBlock read() && {
    const auto is_id = [&](const std::string& name) {
      return finder_.by_heading(name).has_value();
    };
    if (!table_.find_column("id") && std::ranges::any_of(table_.header(), is_id)) {
      require_layout("fields", "its header holds ids");
      read_under_ids(table_.header(), 0);
    } else if (const auto first = first_row(); files_->layout != "points" && first.size() > 1 &&
                                               std::ranges::all_of(first, is_id)) {
      read_under_ids(first, 1);  // Ids that are numbers pass for data.
    } else if (finder_.identifies_rows(table_)) {
      require_layout("points", "its rows name points");
      read_point_rows(finder_.of_rows(table_), value_columns(finder_.key_columns(table_)));
    } else {
      read_by_shape();
    }
    return std::move(block_);
  }

 private:
  [[nodiscard]] std::vector<std::string> first_row() const {
    std::vector<std::string> cells;
    for (Index col = 0; col < table_.cols() && table_.rows() > 0 && table_.header().empty();
         ++col) {
      cells.emplace_back(table_.text(0, col));
    }
    return cells;
  }

  [[nodiscard]] std::string heading(Index col) const {
    return table_.header().empty() ? std::string() : table_.header()[col];
  }

  void require_layout(std::string_view found, std::string_view reason) const {
    if (!files_->layout.empty() && files_->layout != found) {
      throw InputError("{}: --layout {} contradicts the table: {}", block_.origin, files_->layout,
                       reason);
    }
  }

  void make_room(Index fields) {
    block_.readings = Matrix(std::ssize(block_.listed), fields, std::nan(""));
  }

  void take(Index row, Index col, Index reading_row, Index field) {
    block_.readings(reading_row, field) = table_.number(row, col);
    block_.listed[reading_row] = true;
  }

  [[nodiscard]] std::string row_label(Index row, const std::vector<Index>& columns) const {
    std::string label;
    for (const Index col : columns) label = joined_label(label, std::string(table_.text(row, col)));
    return label;
  }

  [[nodiscard]] bool is_blank(Index col) const {
    for (Index row = 0; row < table_.rows(); ++row) {
      if (!table_.text(row, col).empty()) return false;
    }
    return true;
  }

  /// The columns that --variable names, or else all that hold numbers and are not `taken`.
  /// The others that are not taken become `text_columns_`.
  [[nodiscard]] std::vector<Index> value_columns(const std::vector<bool>& taken) {
    std::vector<Index> columns;
    for (Index col = 0; col < table_.cols(); ++col) {
      if (taken[col] || (heading(col).empty() && is_blank(col))) continue;
      (table_.holds_labels(col) ? text_columns_ : columns).push_back(col);
    }
    if (!files_->variables.empty()) columns.clear();
    for (const std::string& name : files_->variables) {
      const auto col = table_.find_column(name);
      if (!col) {
        throw InputError("{}: no column '{}'; it has {}", block_.origin, name,
                         fmt::join(table_.header(), ", "));
      }
      columns.push_back(*col);
    }
    if (columns.empty()) {
      throw InputError("{}: no column holds values; add one of numbers for each field",
                       block_.origin);
    }
    return columns;
  }

  /// One row a field. The columns before the first id hold its label, or else a date column.
  void read_under_ids(const std::vector<std::string>& header, Index first) {
    make_room(table_.rows() - first);
    std::vector<Index> label_columns;
    bool leading = true;
    for (Index col = 0; col < table_.cols(); ++col) {
      const auto reading_row = finder_.by_heading(header[col]);
      leading = leading && !reading_row;
      if (leading || (!reading_row && label_columns.empty() && names_time(header[col]))) {
        label_columns.push_back(col);
      } else if (reading_row) {
        if (block_.listed[*reading_row]) {
          throw InputError("{}: two columns are named {}", block_.origin, header[col]);
        }
        for (Index row = first; row < table_.rows(); ++row) {
          take(row, col, *reading_row, row - first);
        }
      } else if (!is_blank(col) && !table_.holds_labels(col)) {
        throw InputError("{}: column {}: no point of the design has the id '{}'; the first is {}",
                         block_.origin, col + 1, header[col], finder_.describe(0));
      }
    }
    for (Index row = first; row < table_.rows() && !label_columns.empty(); ++row) {
      block_.labels.push_back(row_label(row, label_columns));
    }
  }

  /// The reading that a column's name ends in, and what stands before it.
  [[nodiscard]] std::optional<std::pair<Index, std::string>> split_heading(Index col) const {
    const std::string name = heading(col);
    const std::vector<std::string>& readings = design_->readings;
    if (const auto exact = std::ranges::find(readings, name); exact != readings.end()) {
      return std::pair(exact - readings.begin(), std::string());
    }
    for (Index reading = 0; reading < std::ssize(readings); ++reading) {
      for (const char separator : {':', '_', '.', ' '}) {
        if (!name.ends_with(separator + readings[reading])) continue;
        return std::pair(reading, name.substr(0, name.size() - readings[reading].size() - 1));
      }
    }
    return std::nullopt;
  }

  /// Empty unless the names give each field each reading once.
  [[nodiscard]] ColumnPlan plan_by_names(const std::vector<Index>& columns) const {
    ColumnPlan plan;
    std::map<std::string, Index> fields;
    std::map<std::pair<Index, Index>, Index> seen;
    for (const Index col : columns) {
      const auto named = split_heading(col);
      if (!named) return {};
      const auto [field, is_new] = fields.try_emplace(named->second, std::ssize(fields));
      if (is_new) plan.labels.push_back(named->second);
      plan.roles.push_back({col, field->second, named->first});
      seen.emplace(std::pair(field->second, named->first), col);
    }
    const bool whole = seen.size() == columns.size() && seen.size() == fields.size() * each_;
    return whole ? plan : ColumnPlan{};
  }

  [[nodiscard]] ColumnPlan plan_columns(const std::vector<Index>& columns) const {
    ColumnPlan plan = each_ > 1 ? plan_by_names(columns) : ColumnPlan{};
    if (!plan.roles.empty()) return plan;
    bool in_order = std::ssize(columns) % each_ == 0;
    for (Index j = 0; j < std::ssize(columns); ++j) {
      const auto named = split_heading(columns[j]);
      in_order = in_order && (!named || named->first == j % each_);
      plan.roles.push_back({columns[j], j / each_, j % each_});
      if (j % each_ == 0) plan.labels.push_back(heading(columns[j]));
    }
    if (!in_order) {
      throw InputError(
          "{}: a site has the {} readings {}, so a field needs a column for each, by that name or "
          "in that order; found {} columns of values",
          block_.origin, each_, fmt::join(design_->readings, ", "), columns.size());
    }
    return plan;
  }

  [[nodiscard]] std::vector<Index> date_columns() const {
    std::vector<Index> columns = text_columns_;
    std::erase_if(columns, [&](Index col) { return !names_time(heading(col)); });
    if (columns.empty() && !text_columns_.empty()) columns.push_back(text_columns_.front());
    return columns;
  }

  /// For each row, its set of fields. There are several where points repeat under other dates.
  [[nodiscard]] std::vector<Index> group_rows(const std::vector<Index>& points,
                                              std::vector<std::string>& dates) const {
    std::vector<Index> sorted = points;
    std::ranges::sort(sorted);
    const bool repeats = std::ranges::adjacent_find(sorted) != sorted.end();
    const std::vector<Index> dated_by = repeats ? date_columns() : std::vector<Index>();
    std::map<std::string, Index> numbers;
    std::vector<std::vector<bool>> seen;
    std::vector<Index> groups;
    for (Index row = 0; row < table_.rows(); ++row) {
      const auto [entry, is_new] = numbers.try_emplace(row_label(row, dated_by), dates.size());
      if (is_new) {
        dates.push_back(entry->first);
        seen.emplace_back(design_->points());
      }
      if (seen[entry->second][points[row]]) {
        throw InputError("{}: an earlier row already gives {}", table_.place(row),
                         joined_label(design_->ids[points[row]], entry->first));
      }
      seen[entry->second][points[row]] = true;
      groups.push_back(entry->second);
    }
    return groups;
  }

  void read_point_rows(const std::vector<Index>& points, const std::vector<Index>& columns) {
    std::vector<std::string> dates;
    const std::vector<Index> groups = group_rows(points, dates);
    const ColumnPlan plan = plan_columns(columns);
    const Index width = std::ssize(plan.labels);
    make_room(width * std::ssize(dates));
    for (Index row = 0; row < table_.rows(); ++row) {
      for (const ColumnRole& role : plan.roles) {
        take(row, role.col, (points[row] * each_) + role.reading,
             (groups[row] * width) + role.field);
      }
    }
    for (const std::string& date : dates) {
      for (const std::string& label : plan.labels) {
        block_.labels.push_back(width == 1 && !date.empty() ? date : joined_label(date, label));
      }
    }
    for (const Index col : text_columns_) {
      if (dates.size() > 1 || !files_->variables.empty() || heading(col).empty()) continue;
      block_.notes.push_back(
          fmt::format("{}: column '{}' was passed over as labels.", block_.origin, heading(col)));
    }
  }

  void read_field_rows(const std::vector<Index>& columns) {
    make_room(table_.rows());
    for (Index row = 0; row < table_.rows(); ++row) {
      for (Index j = 0; j < std::ssize(columns); ++j) take(row, columns[j], j, row);
      if (!text_columns_.empty()) block_.labels.push_back(row_label(row, text_columns_));
    }
  }

  void read_by_shape() {
    const std::vector<Index> columns = value_columns(finder_.key_columns(table_));
    const Index width = std::ssize(columns);
    const bool as_points =
        files_->layout != "fields" && table_.rows() == design_->points() && width % each_ == 0;
    const bool as_fields = files_->layout != "points" && width == design_->points() * each_;
    if (as_points && as_fields && table_.rows() > 1) {
      throw InputError(
          "{}: with {} rows and {} columns, a row could be a point or a field; say which with "
          "--layout points or --layout fields, or add ids",
          block_.origin, table_.rows(), width);
    }
    if (as_points) {
      std::vector<Index> points(design_->points());
      std::iota(points.begin(), points.end(), 0);
      read_point_rows(points, columns);
    } else if (as_fields) {
      read_field_rows(columns);
    } else if (files_->layout != "points" && each_ == 1 && width == whole_field_size(*design_)) {
      std::vector<Index> at_points = design_->indices;
      for (Index& index : at_points) index = columns[index];
      read_field_rows(at_points);
    } else {
      throw InputError(
          "{}: expected {} values a field, for the design's {} points, found {} rows "
          "of {}{}",
          block_.origin, design_->points() * each_, design_->points(), table_.rows(), width,
          files_->layout.empty() ? "" : " with --layout " + files_->layout);
    }
  }

  TextTable table_;
  const ValueFiles* files_;
  const DesignKeys* design_;
  PointFinder finder_;
  Index each_;
  ValueBlock block_;
  std::vector<Index> text_columns_;
};

}  // namespace

ValueBlock read_value_table(const std::filesystem::path& path, const ValueFiles& files,
                            const DesignKeys& design) {
  return ValueTableReader(path, files, design).read();
}

}  // namespace sonde
