#include "ascendc/spelling.h"

#include "isa/ascendc.h"
#include "isa/print_format.h"

#include <fmt/core.h>

#include <cctype>

namespace tlasim::isa {

std::string quoteForC(std::string_view text) {
  std::string quoted = "\"";
  for (char c : text) {
    auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || c == '?')
      quoted += {'\\', c};
    else if (c == '\n')
      quoted += "\\n";
    else if (byte < ' ' || byte > '~')
      quoted += fmt::format("\\{:03o}", byte);
    else
      quoted += c;
  }
  return quoted + '"';
}

namespace ascendc {

std::string_view typeName(DType type) {
  constexpr std::array kNames{
      "uint8_t",      "int8_t",     "int16_t",    "int32_t",      "int64_t",     "uint8_t",
      "uint16_t",     "uint32_t",   "uint64_t",   "half",         "bfloat16_t",  "float",
      "fp8_e4m3fn_t", "fp8_e5m2_t", "fp8_e8m0_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t"};
  return kNames.at(static_cast<size_t>(type));
}

std::string_view addressSpace(Memory memory) {
  constexpr std::array kNames{"__gm__", "__cbuf__", "__ca__", "__cb__",
                              "__cc__", "__ubuf__", "__ca__", "__cb__"};
  return kNames.at(static_cast<size_t>(memory));
}

DType integerOf(DType type, bool isSigned) {
  return parseEnum<DType>(fmt::format("{}{}", isSigned ? 'i' : 'u', std::max(bitsOf(type), 8)))
      .value();
}

std::string literal(int64_t value) {
  if (value > INT32_MIN && value <= INT32_MAX)
    return std::to_string(value);
  return fmt::format("{:#x}ULL", static_cast<uint64_t>(value));
}

std::string identifier(std::string_view name) {
  std::string result;
  for (char c : name) {
    auto byte = static_cast<unsigned char>(c);
    if (byte < 0x80 && std::isalnum(byte) != 0)
      result += c;
    else if (!result.empty() && result.back() != '_')
      result += '_';
  }
  if (result.ends_with('_'))
    result.pop_back();
  return result.empty() || std::isdigit(result[0]) != 0 ? "x" + result : result;
}

std::string commentText(std::string_view text) {
  std::string result;
  for (char c : text)
    result += c < ' ' || c > '~' || c == '\\' || c == '?' ? '.' : c;
  return result;
}

std::optional<std::string> castFunction(DType to, DType from, Rounding rounding, bool saturate,
                                        int64_t slot) {
  using enum DType;
  constexpr std::array kWords{"",       "int8",   "int16",  "int32",  "int64",    "uint8",
                              "uint16", "uint32", "uint64", "half",   "bfloat16", "float",
                              "e4m3",   "e5m2",   "",       "e2m1x2", "e1m2x2"};
  constexpr std::array kRoundings{"_rn", "_rna", "_rd", "_ru", "_rz", "_ro"};
  bool widens = bitsOf(to) > bitsOf(from);
  bool rounds = isFloat(to) ? !widens : isFloat(from);
  bool saturates = isFloat(from)
                       ? rounds && !(from == f16 && (to == bf16 || to == i32)) && bitsOf(to) > 4
                       : !isFloat(to) && !widens;
  if (to == f8e8m0 || from == f8e8m0 ||
      (rounds && rounding == Rounding::odd && (to != f16 || from != f32)) ||
      (isFloat(to) && bitsOf(to) == 8 && rounding != Rounding::rint))
    return std::nullopt;
  return fmt::format(
      "asc_{}2{}{}{}{}", kWords.at(static_cast<size_t>(from)), kWords.at(static_cast<size_t>(to)),
      rounds ? kRoundings.at(static_cast<size_t>(rounding)) : "",
      saturate && saturates ? "_sat" : "", slot > 0 ? fmt::format("_v{}", slot + 1) : "");
}

std::string printfArguments(std::string_view format, const std::vector<std::string> &values) {
  PrintFormat parts = parsePrintFormat(format);
  std::string text, arguments;
  for (size_t i = 0; i < parts.literals.size(); ++i) {
    for (char c : parts.literals[i])
      text.append(c == '%' ? 2 : 1, c);
    if (i == values.size())
      break;
    DType type = parts.types[i];
    text += isFloat(type) ? "%f" : isSigned(type) ? "%ld" : "%lu";
    arguments += ", " + (isFloat(type) ? widened(type, values[i])
                                       : fmt::format("({}int64_t)({}){}", isSigned(type) ? "" : "u",
                                                     typeName(type), values[i]));
  }
  return quoteForC(text + '\n') + arguments;
}

std::string widened(DType type, const std::string &bits) {
  return fmt::format("tla_from_{}({})", nameOf(type), bits);
}

} // namespace ascendc
} // namespace tlasim::isa
