#include "isa/opcode.h"
#include "support/file.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

namespace tlasim::isa {
namespace {

constexpr std::string_view kMarker = "<!-- The rest is generated from the instruction table. -->\n";

std::string_view chipsOf(const OpcodeInfo &info) {
  if (!info.existsOn(Arch::dav2201))
    return "950";
  return info.existsOn(Arch::dav3510) ? "both" : "910B";
}

std::string renderTables() {
  std::string text =
      "\n| Instruction | Operands | Unit | In | Chips | Meaning |\n|---|---|---|---|---|---|\n";
  std::map<std::string_view, std::string> enumerations;
  for (const OpcodeInfo &info : instructionTable()) {
    std::vector<std::string> operands;
    for (const OperandInfo &operand : info.operands) {
      operands.push_back(fmt::format("{0}{1}{0}", operand.isResult() ? "**" : "", operand.name));
      if (operand.values) {
        operands.back() += fmt::format(": {}", operand.values->name);
        enumerations[operand.values->name] = operand.values->choices();
      }
    }
    std::vector<std::string_view> kinds;
    for (std::string_view kind : enumInfo(FunctionKind{}).values)
      if (info.allowedIn(*parseEnum<FunctionKind>(kind)))
        kinds.push_back(kind);
    text +=
        fmt::format("| `{}` | {} | {} | {} | {} | {} |\n", info.mnemonic, fmt::join(operands, ", "),
                    nameOf(info.unit), fmt::join(kinds, ", "), chipsOf(info), info.meaning);
  }
  text += "\n| Enumeration | Values |\n|---|---|\n";
  for (const auto &[name, values] : enumerations)
    text += fmt::format("| {} | {} |\n", name, values);
  return text;
}

TEST(Manual, ListsTodaysInstructions) {
  std::filesystem::path path = TLASIM_TESTS_DIR "/../docs/instructions.md";
  std::string manual = readFile(path, 1 << 20);
  std::string expected =
      manual.substr(0, manual.find(kMarker)) + std::string(kMarker) + renderTables();
  if (std::getenv("TLASIM_UPDATE_DOCS") != nullptr)
    writeFile(path, expected);
  EXPECT_TRUE(manual == expected) << "run this test with TLASIM_UPDATE_DOCS=1 to renew " << path;
}

} // namespace
} // namespace tlasim::isa
