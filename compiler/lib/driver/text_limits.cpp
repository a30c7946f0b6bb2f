#include "driver/text_limits.h"

#include "isa/limits.h"
#include "support/error.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <vector>

namespace tlasim::compiler {
namespace {

/// Types and attributes nest inside the regions.
constexpr size_t kMaxBrackets = 2 * isa::kMaxNesting;
/// An alias can nest others without brackets, and double in size with each line.
constexpr size_t kMaxAliasParts = 4096;

class NestingScanner {
public:
  NestingScanner(std::string_view text, const std::string &fileName)
      : text(text), fileName(fileName) {}

  void scan() {
    while (at < text.size()) {
      char c = text[at++];
      if (c == '"')
        skipString();
      else if (c == '/' && next() == '/')
        at = text.find('\n', at);
      else if (c == '#' || c == '!')
        takeAlias();
      else if (c == '-' && next() == '>')
        ++at;
      else if (c == '\n')
        endLine();
      else
        takeBracket(c);
    }
  }

private:
  char next() const { return at < text.size() ? text[at] : '\0'; }

  void skipString() {
    while (at < text.size() && text[at] != '"' && text[at] != '\n')
      at += text[at] == '\\' ? 2 : 1;
    ++at;
  }

  void takeAlias() {
    size_t start = at - 1;
    while (std::isalnum(static_cast<unsigned char>(next())) != 0 ||
           std::string_view("_$.-").find(next()) != std::string_view::npos)
      ++at;
    std::string_view name = text.substr(start, at - start);
    size_t after = text.find_first_not_of(" \t\r\n", at);
    if (open.empty() && after < text.size() && text[after] == '=') {
      defined = &(parts[name] = 1);
    } else if (auto used = parts.find(name); used != parts.end()) {
      grow(used->second);
    }
  }

  void grow(size_t count) {
    if (defined == nullptr)
      return;
    *defined += count;
    if (*defined > kMaxAliasParts)
      fail(fmt::format("this alias expands to more than {} parts", kMaxAliasParts));
  }

  /// The aliases end where an operation begins.
  void endLine() {
    if (open.empty() && (std::isalpha(static_cast<unsigned char>(next())) != 0 || next() == '"'))
      defined = nullptr;
  }

  void takeBracket(char c) {
    constexpr std::string_view kOpening = "([{<", kClosing = ")]}>";
    if (size_t kind = kOpening.find(c); kind != std::string_view::npos) {
      open.push_back(kClosing[kind]);
      grow(1);
    } else if (!open.empty() && c == open.back()) {
      open.pop_back();
    }
    // An affine expression recurses for each sign.
    if (std::isspace(static_cast<unsigned char>(c)) == 0)
      signs = c == '-' ? signs + 1 : c == '(' ? signs : 0;
    if (open.size() + signs > kMaxBrackets)
      fail(fmt::format("nested more than {} deep", kMaxBrackets));
  }

  [[noreturn]] void fail(const std::string &message) const {
    throw InputError("{}:{}: {}", fileName, 1 + std::ranges::count(text.substr(0, at), '\n'),
                     message);
  }

  std::string_view text;
  const std::string &fileName;
  size_t at = 0, signs = 0;
  /// What will close them.
  std::vector<char> open;
  std::unordered_map<std::string_view, size_t> parts;
  /// Those of the alias that is being defined, or null.
  size_t *defined = nullptr;
};

} // namespace

void checkNestingOfText(std::string_view text, const std::string &fileName) {
  NestingScanner(text, fileName).scan();
}

} // namespace tlasim::compiler
