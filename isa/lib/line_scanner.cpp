#include "line_scanner.h"

#include "support/error.h"

#include <algorithm>
#include <charconv>

namespace tlasim::isa {
namespace {

constexpr std::string_view kSpace = " \t\r";
constexpr std::string_view kEndsWord = " \t\r,;=[]\"";

template <class T> bool parseWhole(std::string_view digits, T &value, int base) {
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && end == digits.end();
}

} // namespace

char LineScanner::peek() {
  rest.remove_prefix(std::min(rest.find_first_not_of(kSpace), rest.size()));
  return rest.empty() || rest.front() == ';' ? '\0' : rest.front();
}

bool LineScanner::accept(char c) {
  if (peek() != c)
    return false;
  rest.remove_prefix(1);
  return true;
}

void LineScanner::expect(char c) {
  if (!accept(c))
    throw InputError("expected '{}' before '{}'", c, rest.substr(0, 20));
}

std::string_view LineScanner::word() {
  peek();
  std::string_view result = rest.substr(0, rest.find_first_of(kEndsWord));
  if (result.empty())
    throw InputError("expected a value before '{}'", rest.substr(0, 20));
  rest.remove_prefix(result.size());
  return result;
}

std::optional<std::string_view> LineScanner::key() {
  peek();
  size_t end = rest.find_first_of(kEndsWord);
  if (end == std::string_view::npos || rest[end] != '=')
    return std::nullopt;
  std::string_view result = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return result;
}

std::string LineScanner::quoted() {
  expect('"');
  std::string text;
  while (!rest.empty() && rest.front() != '"') {
    unsigned char byte = rest.front();
    size_t length = 1;
    if (rest.starts_with("\\x") && rest.size() >= 4 && parseWhole(rest.substr(2, 2), byte, 16)) {
      length = 4;
    } else if (rest.starts_with("\\n") || rest.starts_with("\\\\") || rest.starts_with("\\\"")) {
      byte = rest[1] == 'n' ? '\n' : rest[1];
      length = 2;
    } else if (rest.front() == '\\') {
      throw InputError("unknown escape '{}'", rest.substr(0, 2));
    }
    text += static_cast<char>(byte);
    rest.remove_prefix(length);
  }
  if (rest.empty())
    throw InputError("the string is not closed");
  rest.remove_prefix(1);
  return text;
}

int64_t LineScanner::toInteger(std::string_view word) {
  if (uint64_t bits = 0; word.starts_with("0x") && parseWhole(word.substr(2), bits, 16))
    return static_cast<int64_t>(bits);
  if (int64_t value = 0; parseWhole(word, value, 10))
    return value;
  throw InputError("expected a 64-bit integer, got '{}'", word);
}

} // namespace tlasim::isa
