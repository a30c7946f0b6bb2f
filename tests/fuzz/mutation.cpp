#include "mutation.h"

#include <algorithm>
#include <cctype>
#include <charconv>

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

namespace tlasim::fuzz {
namespace {

struct Token {
  size_t at = 0, size = 0;
};

/// One of the stretches that begin with a character of the one kind, and go on with the other.
template <class Starts, class Continues>
Token someToken(const std::string &text, Random &random, Starts starts, Continues continues) {
  std::vector<Token> tokens;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    if (!starts(static_cast<unsigned char>(text[at])))
      continue;
    while (end < text.size() && continues(static_cast<unsigned char>(text[end])))
      ++end;
    tokens.push_back({at, end - at});
  }
  return tokens.empty() ? Token() : random.among(tokens);
}

Token someWord(const std::string &text, Random &random) {
  return someToken(
      text, random, [](int c) { return std::isalpha(c) != 0; },
      [](int c) { return std::isalnum(c) != 0 || c == '_'; });
}

Token someLine(const std::string &text, Random &random) {
  auto isInLine = [](int c) { return c != '\n'; };
  Token line = someToken(text, random, isInLine, isInLine);
  return {line.at, line.size + 1};
}

} // namespace

int64_t Mutation::number(int64_t old) {
  auto from = static_cast<uint64_t>(old);
  switch (below(6)) {
  case 0:
    return below(9);
  case 1:
    return static_cast<int64_t>(from + oneOf({1, -1, 2, -2, 16, 32, -32, 512, -512}));
  case 2:
    return oneIn(2) ? old / 2 : static_cast<int64_t>(2 * from);
  case 3:
    return static_cast<int64_t>((uint64_t{1} << below(17)) - oneOf({0, 0, 1, 32}));
  case 4: {
    uint64_t power = uint64_t{1} << oneOf({21, 22, 30, 31, 32, 40, 44, 47, 48, 52, 62, 63});
    return static_cast<int64_t>((oneIn(4) ? -power : power) - oneOf({0, 1, 32, 512}));
  }
  default:
    return oneIn(8) ? bits() : below(300) - 2;
  }
}

std::string Mutation::bytes(std::string input) {
  size_t size = input.size();
  input.resize(size + 1 + below(48));
  input.resize(LLVMFuzzerMutate(input.data(), size, input.size()));
  return input;
}

std::string Mutation::text(std::string input) {
  int64_t kind = below(12);
  if (kind < 5)
    changeNumber(input);
  else if (kind < 7)
    changeWord(input);
  else if (kind < 9)
    changeLine(input);
  else if (kind < 10)
    changeBracket(input);
  else
    return bytes(std::move(input));
  return input;
}

void Mutation::changeNumber(std::string &text) {
  auto [at, size] = someToken(
      text, *this, [](int c) { return std::isdigit(c) != 0 || c == '-'; },
      [](int c) { return std::isdigit(c) != 0 || c == '.'; });
  int64_t old = 0;
  std::from_chars(text.data() + at, text.data() + at + size, old);
  text.replace(at, size,
               oneIn(8) ? oneOf({"1e308", "1e-308", "-1e308", "0.5", "-0.0", "nan", "inf", "?",
                                 "null", "true", "\"\"", "[]", "{}", "18446744073709551615", ""})
                        : std::to_string(number(old)));
}

void Mutation::changeWord(std::string &text) {
  Token word = someWord(text, *this), other = someWord(text, *this);
  text.replace(word.at, word.size,
               words.empty() || oneIn(2) ? text.substr(other.at, other.size) : among(words));
}

void Mutation::changeLine(std::string &text) {
  Token line = someLine(text, *this);
  std::string copy = text.substr(line.at, line.size);
  int64_t kind = below(3);
  if (kind != 0)
    text.erase(line.at, line.size);
  if (kind != 1)
    text.insert(someLine(text, *this).at, copy);
}

void Mutation::changeBracket(std::string &text) {
  constexpr std::string_view kOpening = "([{", kClosing = ")]}";
  auto holds = [](std::string_view set, int c) { return set.find(c) != std::string_view::npos; };
  size_t at = someToken(
                  text, *this, [&](int c) { return holds(kOpening, c); }, [](int) { return false; })
                  .at;
  size_t end = at;
  for (int depth = 0; end < text.size() && (depth > 0 || end == at); ++end)
    depth += holds(kOpening, text[end]) ? 1 : holds(kClosing, text[end]) ? -1 : 0;
  std::string whole = text.substr(at, end - at);
  if (whole.size() < 2)
    return;
  if (oneIn(3))
    text.insert(at, whole + ",");
  else if (oneIn(2))
    text.erase(at + 1, whole.size() - 2);
  else
    text.erase(at, whole.size() + (text[end] == ',' ? 1 : 0));
}

} // namespace tlasim::fuzz
