#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tlasim::isa {

/// The tokens of one line of assembly. Its methods throw InputError.
class LineScanner {
public:
  explicit LineScanner(std::string_view line) : rest(line) {}

  /// The next character; zero at the end of the line or at a comment.
  char peek();
  bool accept(char c);
  void expect(char c);
  std::string_view word();
  /// A `name=`, if one comes next.
  std::optional<std::string_view> key();
  std::string quoted();

  /// Decimal or hexadecimal.
  static int64_t toInteger(std::string_view word);

private:
  std::string_view rest;
};

} // namespace tlasim::isa
