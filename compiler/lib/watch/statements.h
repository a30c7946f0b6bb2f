#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tlasim::compiler {

/// A statement of Python, without the body of one that has a body.
struct Statement {
  int first = 0, last = 0, indent = 0;
  /// Such as "for" or "return"; empty for an assignment or an expression.
  std::string keyword;
  /// What it assigns, or the variables of a `for`.
  std::vector<std::string> targets;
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
  /// The `for` whose whole body it is, or null.
  const Statement *loopAround(const Statement &only) const;

private:
  std::vector<Statement> all;
};

} // namespace tlasim::compiler
