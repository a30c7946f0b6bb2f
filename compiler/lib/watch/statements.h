#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tlasim::compiler {

/// A statement of Python, without the body of one that has a body.
struct Statement {
  int first = 0, last = 0, indent = 0;
  /// Such as "for" or "return"; empty for an assignment or an expression.
  std::string keyword;
  /// What it assigns, or the variables of a `for` or `with`. In `a, b = b, a + b` it is only `b`,
  /// since nothing is computed for `a`.
  std::vector<std::string> targets;
  /// What an assignment has on its right, or what is returned.
  std::string expression;
  /// Whether several targets take one tuple apart, and do not have an expression each.
  bool unpacks = false;
  /// As in `a += b` or `a = a + b`.
  bool readsItsTarget = false;

  bool hasBody() const { return !keyword.empty() && keyword != "return"; }
};

/// The statements of a source file. Only brackets, strings and comments need to be understood for
/// that, so it works without Python. In MLIR each line is one.
class Statements {
public:
  Statements(std::string_view path, std::string_view text);

  /// Null for a blank line or a comment.
  const Statement *at(int line) const;
  /// The header of the innermost loop around it in its function, or null; and the loop's last line.
  std::pair<const Statement *, int> loopAround(const Statement &inner) const;

private:
  std::vector<Statement> all;
};

} // namespace tlasim::compiler
