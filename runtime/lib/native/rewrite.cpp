#include "native/rewrite.h"

#include "runtime/native.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

namespace tlasim::runtime {
namespace {

bool isWordCharacter(char c) {
  auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

struct Token {
  std::string_view text;
  /// In quotes, as the preprocessor wrote it.
  std::string_view file;
  int line = 0;

  bool isWord() const { return !text.empty() && isWordCharacter(text[0]); }
};

size_t endOfQuoted(std::string_view text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != text[start] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

size_t endOfToken(std::string_view text, size_t start) {
  if (text[start] == '"' || text[start] == '\'')
    return endOfQuoted(text, start);
  bool isNumber = std::isdigit(static_cast<unsigned char>(text[start])) != 0;
  size_t end = start;
  while (end < text.size() && (isWordCharacter(text[end]) || (isNumber && text[end] == '\'')))
    ++end;
  if (text.substr(end).starts_with('"') &&
      isAmong(text.substr(start, end - start), {"R", "LR", "uR", "UR", "u8R"})) {
    std::string closer = fmt::format("){}\"", text.substr(end + 1, text.find('(', end) - end - 1));
    return std::min(text.find(closer, end), text.size() - closer.size()) + closer.size();
  }
  return std::max(end, start + 1);
}

/// Every character that is in no word or literal is a token of its own.
std::vector<Token> tokensOf(std::string_view text) {
  std::vector<Token> tokens;
  Token place;
  for (size_t at = 0; at < text.size();) {
    size_t end = at + 1;
    if (text[at] == '#') {
      end = std::min(text.find('\n', at), text.size());
      std::string_view marker = text.substr(at, end - at);
      size_t quote = marker.find('"');
      if (quote != std::string_view::npos &&
          std::from_chars(&marker[2], &marker[quote], place.line).ec == std::errc()) {
        place.file = marker.substr(quote, endOfQuoted(marker, quote) - quote);
        --place.line;
      }
    } else if (std::isspace(static_cast<unsigned char>(text[at])) == 0) {
      end = endOfToken(text, at);
      tokens.push_back({text.substr(at, end - at), place.file, place.line});
    }
    place.line += static_cast<int>(std::count(text.begin() + at, text.begin() + end, '\n'));
    at = end;
  }
  return tokens;
}

std::string unquoted(std::string_view file) {
  std::string path;
  for (size_t i = 1; i + 1 < file.size(); ++i) {
    unsigned code = 0;
    if (file[i] != '\\') {
      path += file[i];
    } else if (i + 4 < file.size() &&
               std::from_chars(&file[i + 1], &file[i + 4], code, 8).ptr == &file[i + 4]) {
      path += static_cast<char>(code);
      i += 3;
    } else {
      ++i;
      path += file[i] == 'n' ? '\n' : file[i] == 't' ? '\t' : file[i];
    }
  }
  return path;
}

std::optional<isa::Memory> memoryOfKeyword(std::string_view word) {
  using enum isa::Memory;
  static const std::map<std::string_view, isa::Memory> memories{
      {"__ubuf__", ub}, {"__cbuf__", l1}, {"__ca__", l0a}, {"__cb__", l0b}, {"__cc__", l0c}};
  auto found = memories.find(word);
  return found == memories.end() ? std::nullopt : std::optional(found->second);
}

class HostRewriter {
public:
  HostRewriter(std::string_view text, size_t firstArray, std::vector<OnChipArray> &arrays)
      : text(text), tokens(tokensOf(text)), firstArray(firstArray), arrays(arrays) {}

  std::string run() {
    for (size_t i = 0; i < tokens.size(); ++i)
      visit(i);
    std::string result;
    size_t copied = 0;
    for (const auto &[index, replacement] : edits) {
      size_t start = tokens[index].text.data() - text.data();
      result.append(text.substr(copied, start - copied)).append(replacement);
      copied = start + tokens[index].text.size();
    }
    return result.append(text.substr(copied));
  }

private:
  std::string_view at(size_t index) const {
    return index < tokens.size() ? tokens[index].text : "";
  }
  std::string &edit(size_t index) { return edits.try_emplace(index, at(index)).first->second; }

  /// The bracket that closes the one at `open`, or the last token.
  size_t closerOf(size_t open) const {
    std::string_view opener = at(open);
    std::string_view closer = opener == "(" ? ")" : opener == "[" ? "]" : opener == "{" ? "}" : ">";
    int depth = 0;
    for (size_t i = open; i < tokens.size(); ++i) {
      depth += at(i) == opener ? 1 : at(i) == closer ? -1 : 0;
      if (depth == 0)
        return i;
    }
    return tokens.size() - 1;
  }

  void visit(size_t i) {
    std::string_view word = at(i);
    if (word == "{") {
      bool opensNamespace =
          at(i - 1) == "\"C\"" || at(i - 1) == "namespace" || at(i - 2) == "namespace";
      braces.push_back(opensNamespace);
    } else if (word == "}" && !braces.empty()) {
      braces.pop_back();
    } else if (word == "aicore" && at(i - 1) == "[" && at(i + 1) == "]") {
      edit(i - 1) = edit(i) = edit(i + 1) = " ";
    } else if (word == "__simd_vf__") {
      queueBody(i);
    } else if (std::optional<isa::Memory> memory = memoryOfKeyword(word)) {
      edit(i) = std::string(word.size(), ' ');
      qualify(i, *memory);
    }
  }

  void queueBody(size_t keyword) {
    edit(keyword) = " ";
    size_t open = keyword;
    while (open < tokens.size() && !isAmong(at(open), {"{", ";"}))
      open = (at(open) == "(" ? closerOf(open) : open) + 1;
    if (at(open) != "{")
      return;
    edit(open) +=
        fmt::format(" ::tlasim_host::callVector({{{}, __builtin_FUNCTION(), {}}}, nullptr, "
                    "[=]() mutable {{",
                    tokens[keyword].file, tokens[keyword].line);
    edit(closerOf(open)) += "); }";
  }

  void qualify(size_t keyword, isa::Memory memory) {
    size_t before = keyword - 1, end = keyword + 1;
    while (isAmong(at(before), {"const", "volatile"}))
      --before;
    while (end < tokens.size() && (tokens[end].isWord() || isAmong(at(end), {":", "<"})))
      end = (at(end) == "<" ? closerOf(end) : end) + 1;
    if (at(end) == "[")
      return declareArrays(keyword, end - 1, memory);
    if (at(end) != "*")
      return;
    end += at(end + 1) == "const" ? 2 : 1;
    if (at(before) == "<" && at(before - 1) == "reinterpret_cast" && at(end) == ">") {
      edit(before - 1) = "::tlasim_host::castOnChip";
      edit(before) += fmt::format("{}, ", static_cast<int>(memory));
    } else if (at(before) == "(" && at(end) == ")" && startsOperand(end + 1) &&
               !isAmong(at(before - 1), {"sizeof", "alignof", "decltype"})) {
      edit(end) += fmt::format("(::tlasim_host::OnChip<{}>)", static_cast<int>(memory));
    }
  }

  /// So that the parentheses before it were a cast, and no list of parameters.
  bool startsOperand(size_t index) const {
    if (index < tokens.size() && tokens[index].isWord())
      return !isAmong(at(index), {"const", "noexcept", "override", "final", "__attribute__"});
    return isAmong(at(index), {"(", "&", "*", "+"}) || (at(index) == ":" && at(index + 1) == ":");
  }

  /// The declaration becomes a typedef, which still knows the size, and a reference follows it.
  void declareArrays(size_t keyword, size_t name, isa::Memory memory) {
    size_t first = keyword;
    while (isAmong(at(first - 1), {"const", "volatile", "static", "extern"}))
      --first;
    if (at(first - 1) == ")" && at(first - 4) == "alignas")
      first -= 4;
    if (isAmong(at(first - 1), {"(", ",", "typedef"})) // a parameter
      return;
    if (std::ranges::all_of(braces, std::identity()))
      throw NativeBuildError(
          fmt::format("{}:{}: the on-chip array '{}' must be declared in a function",
                      unquoted(tokens[name].file), tokens[name].line, at(name)));
    for (size_t i = first; i < keyword; ++i)
      if (!isAmong(at(i), {"const", "volatile"}))
        edit(i) = " ";
    edit(keyword) = "typedef";
    std::string references = declareArray(name, memory);
    size_t end = name;
    for (; end + 1 < tokens.size() && at(end) != ";"; ++end) {
      if (isAmong(at(end), {"(", "["}))
        end = closerOf(end);
      else if (at(end) == "," && at(end + 2) == "[")
        references += declareArray(end + 1, memory);
    }
    edit(std::min(end, tokens.size() - 1)) += references;
  }

  std::string declareArray(size_t name, isa::Memory memory) {
    OnChipArray array{std::string(at(name)), memory, unquoted(tokens[name].file),
                      tokens[name].line};
    auto known = std::ranges::find(arrays, array);
    if (known == arrays.end())
      known = arrays.insert(known, array);
    size_t number = firstArray + (known - arrays.begin());
    edit(name) = fmt::format("tla_array_{}", number);
    if (at(name + 2) == "]")
      return fmt::format(
          " auto *{0} = *static_cast<tla_array_{1} *>(tlasim_chip->arrayOf({1}, 0));", array.name,
          number);
    return fmt::format(" auto &{0} = ::tlasim_host::array<tla_array_{1}>({1});", array.name,
                       number);
  }

  std::string_view text;
  std::vector<Token> tokens;
  size_t firstArray;
  std::vector<OnChipArray> &arrays;
  /// By token.
  std::map<size_t, std::string> edits;
  /// For each open one, whether it is a namespace's.
  std::vector<bool> braces;
};

} // namespace

std::string rewriteForHost(std::string_view text, size_t firstArray,
                           std::vector<OnChipArray> &arrays) {
  return HostRewriter(text, firstArray, arrays).run();
}

} // namespace tlasim::runtime
