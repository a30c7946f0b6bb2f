#include "isa/print_format.h"

#include "support/error.h"

namespace tlasim::isa {

PrintFormat parsePrintFormat(std::string_view text) {
  PrintFormat format{{""}, {}};
  for (size_t i = 0; i < text.size(); ++i) {
    bool isBrace = text[i] == '{' || text[i] == '}';
    if (!isBrace || (i + 1 < text.size() && text[i + 1] == text[i])) {
      format.literals.back() += text[i];
      i += isBrace ? 1 : 0;
      continue;
    }
    size_t end = text.find('}', i + 1);
    std::optional<DType> type = parseEnum<DType>(text.substr(i + 1, end - i - 1));
    if (text[i] == '}' || end == std::string_view::npos || !type)
      throw InputError("the format has a stray brace or an unknown field at column {}", i + 1);
    format.types.push_back(*type);
    format.literals.emplace_back();
    i = end;
  }
  return format;
}

} // namespace tlasim::isa
