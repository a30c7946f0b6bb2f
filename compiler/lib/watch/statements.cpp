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

void addTargets(StringRef list, std::vector<std::string> &targets) {
  while (!(list = list.trim()).empty()) {
    size_t comma = findOutermost(list, ",");
    StringRef one = list.substr(0, comma).trim();
    if (one.size() > 1 && nestingOf(one.front()) > 0 && nestingOf(one.back()) < 0)
      addTargets(one.drop_front().drop_back(), targets);
    else if (!one.empty())
      targets.push_back(one.str());
    list = comma == StringRef::npos ? "" : list.substr(comma + 1);
  }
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
  addTargets(assigned.substr(0, findOutermost(assigned, ":")), statement.targets);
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

const Statement *Statements::loopAround(const Statement &only) const {
  const Statement *found = at(only.first);
  if (found == nullptr || found == all.data())
    return nullptr;
  const Statement *header = found - 1;
  bool isLast = found == &all.back() || found[1].indent < found->indent;
  return header->keyword == "for" && header->indent < found->indent && isLast ? header : nullptr;
}

} // namespace tlasim::compiler
