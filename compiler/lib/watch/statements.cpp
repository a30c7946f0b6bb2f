#include "watch/statements.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>

namespace tlasim::compiler {

using llvm::StringRef;

namespace {

constexpr std::array<llvm::StringLiteral, 9> kStatementKeywords{
    "for", "if", "elif", "else", "while", "with", "def", "class", "return"};

bool isInWord(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

int nestingOf(char c) {
  return StringRef("([{").contains(c) ? 1 : StringRef(")]}").contains(c) ? -1 : 0;
}

/// The length of the string literal that starts the text.
size_t literalLength(StringRef text) {
  bool isTriple = text.starts_with("'''") || text.starts_with(R"(""")");
  StringRef quote = text.take_front(isTriple ? 3 : 1);
  for (size_t at = quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote))
      return at + quote.size();
    if (text[at] == '\n' && !isTriple)
      return at;
  }
  return text.size();
}

/// Where the word first stands outside brackets and strings.
size_t findOutermost(StringRef text, StringRef word) {
  int depth = 0;
  for (size_t at = 0; at < text.size();) {
    if (depth == 0 && text.substr(at).starts_with(word))
      return at;
    depth += nestingOf(text[at]);
    at += text[at] == '"' || text[at] == '\'' ? literalLength(text.substr(at)) : 1;
  }
  return StringRef::npos;
}

/// Whether one pair of brackets holds all of it.
bool isEnclosed(StringRef text) {
  size_t kind = text.size() < 2 ? StringRef::npos : StringRef("([").find(text.front());
  return kind != StringRef::npos &&
         findOutermost(text.drop_front(), StringRef(")]").substr(kind, 1)) == text.size() - 2;
}

/// Of a tuple or a list, with or without its brackets.
std::vector<StringRef> itemsOf(StringRef list) {
  list = list.trim();
  if (isEnclosed(list))
    list = list.drop_front().drop_back();
  std::vector<StringRef> items;
  while (!(list = list.trim()).empty()) {
    size_t comma = findOutermost(list, ",");
    items.push_back(list.substr(0, comma).trim());
    list = comma == StringRef::npos ? "" : list.substr(comma + 1);
  }
  return items;
}

void addTargets(StringRef list, std::vector<std::string> &targets) {
  for (StringRef one : itemsOf(list)) {
    if (isEnclosed(one))
      addTargets(one, targets);
    else if (!one.empty())
      targets.push_back(one.str());
  }
}

void addAssigned(StringRef left, StringRef right, Statement &statement) {
  std::vector<StringRef> targets = itemsOf(left), values = itemsOf(right);
  bool isComprehension =
      values.size() == 1 && findOutermost(values.front(), " for ") != StringRef::npos;
  statement.unpacks = values.size() == 1 && !isComprehension;
  if (targets.size() < 2 || targets.size() != values.size())
    return addTargets(left, statement.targets);
  for (auto [target, value] : llvm::zip(targets, values))
    if (target.ends_with("]") || !llvm::all_of(value, isInWord))
      addTargets(target, statement.targets);
}

bool holdsWord(StringRef text, StringRef word) {
  for (size_t at = text.find(word); at != StringRef::npos; at = text.find(word, at + 1)) {
    size_t end = at + word.size();
    if ((at == 0 || !isInWord(text[at - 1])) && (end == text.size() || !isInWord(text[end])))
      return true;
  }
  return false;
}

/// `code` is on one line, and has no comments.
void studyStatement(StringRef code, Statement &statement) {
  StringRef word = code.take_while(isInWord);
  if (llvm::is_contained(kStatementKeywords, word)) {
    statement.keyword = word.str();
    if (word == "for")
      addTargets(code.slice(word.size(), findOutermost(code, " in ")), statement.targets);
    if (size_t as = findOutermost(code, " as "); word == "with" && as != StringRef::npos) {
      StringRef rest = code.slice(as + std::string_view(" as ").size(), findOutermost(code, ":"));
      addTargets(rest.substr(0, findOutermost(rest, ",")), statement.targets);
    }
    if (word == "return")
      statement.expression = code.drop_front(word.size()).trim();
    return;
  }
  size_t equals = findOutermost(code, "=");
  if (equals == StringRef::npos || findOutermost(code, ";") != StringRef::npos)
    return;
  StringRef left = code.take_front(equals), right = code.drop_front(equals + 1);
  StringRef assigned = left.rtrim("+-*/%&|^@<>");
  StringRef operation = left.drop_front(assigned.size());
  if (right.starts_with("=") || left.ends_with("!") || operation == "<" || operation == ">")
    return;
  statement.expression = right.trim();
  addAssigned(assigned.substr(0, findOutermost(assigned, ":")), right, statement);
  statement.readsItsTarget = statement.targets.size() == 1 &&
                             (!operation.empty() || holdsWord(right, statement.targets.front()));
}

} // namespace

Statements::Statements(std::string_view path, std::string_view text) {
  bool isPython = !path.ends_with(".mlir");
  Statement open;
  std::string code;
  int line = 1, column = 0, depth = 0;
  auto close = [&] {
    if (!code.empty()) {
      open.last = line;
      studyStatement(code, open);
      all.push_back(std::move(open));
    }
    code.clear();
    depth = 0;
  };
  for (StringRef rest = text; !rest.empty();) {
    char c = rest.front();
    StringRef token = rest.take_front(c == '"' || c == '\'' ? literalLength(rest) : 1);
    bool isComment = rest.starts_with(isPython ? "#" : "//");
    if (isComment)
      token = rest.take_until([](char next) { return next == '\n'; });
    else if (c == '\\')
      token = rest.take_front(rest.starts_with("\\\r\n") ? 3 : 2);
    if (c == '\n' && (depth <= 0 || !isPython)) {
      close();
    } else if (isComment || c == '\\' || llvm::isSpace(c)) {
      code += code.empty() || code.back() == ' ' ? "" : " ";
    } else {
      if (code.empty())
        open = {.first = line, .indent = column};
      code += token;
      depth += nestingOf(c);
    }
    line += static_cast<int>(token.count('\n'));
    column = c == '\n' ? 0 : column + 1;
    rest = rest.drop_front(token.size());
  }
  close();
}

const Statement *Statements::at(int line) const {
  auto found = std::ranges::lower_bound(all, line, {}, &Statement::last);
  return found != all.end() && found->first <= line ? &*found : nullptr;
}

std::pair<const Statement *, int> Statements::loopAround(const Statement &inner) const {
  const Statement *found = at(inner.first);
  int indent = inner.indent;
  for (const Statement *header = found; header != nullptr && header != all.data();) {
    if ((--header)->indent >= indent)
      continue;
    indent = header->indent;
    if (header->keyword == "def")
      break;
    if (header->keyword != "for" && header->keyword != "while")
      continue;
    while (found != &all.back() && found[1].indent > indent)
      ++found;
    return {header, found->last};
  }
  return {};
}

} // namespace tlasim::compiler
