#pragma once
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <sonde/parallel/comm.hpp>
#include <sonde/parallel/error.hpp>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sonde {

/// One value of a job.
struct Value {
  using List = std::vector<Value>;
  using Table = std::vector<std::pair<std::string, Value>>;

  Value(bool flag) : data(flag) {}                      // NOLINT(google-explicit-constructor)
  Value(int number) : data(Index{number}) {}            // NOLINT(google-explicit-constructor)
  Value(Index number) : data(number) {}                 // NOLINT(google-explicit-constructor)
  Value(double number) : data(number) {}                // NOLINT(google-explicit-constructor)
  Value(const char* text) : data(std::string(text)) {}  // NOLINT(google-explicit-constructor)
  Value(std::string text) : data(std::move(text)) {}    // NOLINT(google-explicit-constructor)
  Value(List list) : data(std::move(list)) {}           // NOLINT(google-explicit-constructor)
  Value(Table table) : data(std::move(table)) {}        // NOLINT(google-explicit-constructor)

  /// Null if the value has another type.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&data);
  }
  /// An integer or a real.
  [[nodiscard]] std::optional<double> number() const;
  /// As a user would type it.
  [[nodiscard]] std::string describe() const;

  std::variant<bool, Index, double, std::string, List, Table> data;
};

/// Declares job keys beside the code that reads them. A job with any other key is refused.
/// The strings in the value of an `input_file` key, at any depth, are paths of input files.
class JobKeys {
 public:
  enum class Kind : std::uint8_t { plain, input_file };
  JobKeys(std::initializer_list<const char*> keys, Kind kind = Kind::plain);
  [[nodiscard]] static const std::map<std::string, Kind>& all();
};

/// A job, as values under dotted keys such as "space.length". Each getter checks the type and
/// range, throws InputError naming the key, and stores its fallback, so that a finished job holds
/// every default.
class Settings {
 public:
  Settings() = default;
  Settings(std::initializer_list<std::pair<const std::string, Value>> values) : values_(values) {}

  /// The name that messages start with: the job's file.
  void set_origin(std::string origin) { origin_ = std::move(origin); }
  [[nodiscard]] const std::string& origin() const { return origin_; }
  void set(const std::string& key, Value value);
  /// Sets `key` unless the job has it.
  void set_default(const std::string& key, Value value);
  void erase(const std::string& key) { values_.erase(key); }
  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  /// Whether any key lies in `table`, such as "constraints".
  [[nodiscard]] bool has_table(const std::string& table) const;
  [[nodiscard]] const std::map<std::string, Value>& values() const { return values_; }

  const Value& value(const std::string& key, const std::optional<Value>& fallback = {});
  bool flag(const std::string& key, bool fallback);
  /// Takes 1e6 as well as 1000000.
  Index integer(const std::string& key, Index least, Index most,
                std::optional<Index> fallback = {});
  /// Finite, and within [least, most].
  double number(const std::string& key, double least, double most,
                std::optional<double> fallback = {});
  double positive(const std::string& key, std::optional<double> fallback = {});
  /// A list of finite numbers; a single number is a list of one.
  std::vector<double> numbers(const std::string& key);
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
  /// A list of strings; a single string is a list of one.
  std::vector<std::string> texts(const std::string& key);
  /// One of `choices`, in any letter case.
  std::string choice(const std::string& key, const std::vector<std::string>& choices,
                     const std::optional<std::string>& fallback = {});

  /// Throws InputError: "job.toml: space.length: <problem>".
  template <class... Args>
  [[noreturn]] void fail(const std::string& key, fmt::format_string<Args...> problem,
                         Args&&... args) const {
    fail_with(key, fmt::format(problem, std::forward<Args>(args)...));
  }
  /// Refuses a key that no JobKeys declares, and suggests the nearest one.
  void reject_unknown() const;
  /// Refuses a key of `table` that nothing has read, since it would silently have no effect.
  void reject_unread(const std::string& table) const;

 private:
  [[noreturn]] void fail_with(const std::string& key, const std::string& problem) const;

  std::string origin_ = "job";
  std::map<std::string, Value> values_;
  std::set<std::string> read_;
};

/// The entry of `choices` with the least edit distance to `word`.
[[nodiscard]] std::string nearest_word(const std::string& word,
                                       const std::vector<std::string>& choices);

}  // namespace sonde
