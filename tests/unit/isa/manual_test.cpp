#include "isa/chips.h"
#include "support/file.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <set>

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

/// The instructions from `first` to `last` of the table.
struct Feature {
  std::string_view name;
  std::vector<std::pair<Opcode, Opcode>> ranges;
  /// What the compiler does on a chip that has none of them.
  std::string_view otherwise = "refused";
};

std::vector<Feature> listFeatures() {
  using enum Opcode;
  return {
      {"vector functions", {{CallSimd, CallSimd}, {UbAdd, UbCompress}}},
      {"vector registers", {{VAdd, PReload}}, "temporaries in UB"},
      {"SIMT", {{CallSimt, CallSimt}, {ThreadIdx, ThreadIdx}, {SyncThreads, SyncThreads}}},
      {"flags and barriers", {{SetFlag, PipeBarrier}, {CrossSet, CrossWait}}},
      {"mutexes and `auto_sync`", {{Lock, Unlock}}, "flags"},
      {"global memory and UB", {{CopyGmToUb, CopyUbToGm}}},
      {"global memory to L1", {{CopyGmToL1, CopyGmToL1Nd2Nz}}},
      {"the same, transposing", {{CopyGmToL1Dn2Nz, CopyGmToL1Dn2Nz}}},
      {"L1 to L0A and L0B", {{CopyL1ToL0A, CopyL1ToL0B}, {LoadL0A, LoadL0BMatrix}}},
      {"L0C to global memory and L1", {{CopyL0CToGm, CopyL0CToL1}}},
      {"L0C to UB", {{CopyL0CToUb, CopyL0CToUb}}, "through the pipe buffer"},
      {"UB to L1", {{CopyUbToL1, CopyUbToL1}}, "through the pipe buffer"},
      {"matrix products", {{Mmad, Mmad}}},
      {"MX products", {{MmadMx, MmadMx}, {CopyL1ToL0AMx, CopyL1ToL0BMx}}},
      {"prefetch", {{Prefetch, PrefetchWait}}},
  };
}

std::vector<Opcode> opcodesOf(const Feature &feature, Arch arch) {
  std::vector<Opcode> opcodes;
  for (const OpcodeInfo &info : instructionTable())
    for (auto [first, last] : feature.ranges)
      if (info.opcode >= first && info.opcode <= last && info.existsOn(arch))
        opcodes.push_back(info.opcode);
  return opcodes;
}

std::string cellOf(const Feature &feature, Arch arch) {
  constexpr size_t kMostListed = 6;
  std::vector<std::string_view> names;
  for (Opcode opcode : opcodesOf(feature, arch))
    names.push_back(infoOf(opcode).mnemonic);
  if (names.size() > kMostListed)
    return fmt::format("`{}` and {} more", names.front(), names.size() - 1);
  return names.empty() ? std::string(feature.otherwise)
                       : fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string renderFeatures() {
  std::string text = fmt::format("\n| Feature | {} | {} |\n|---|---|---|\n",
                                 chipName(Arch::dav3510), chipName(Arch::dav2201));
  auto addRow = [&](std::string_view name, auto cell) {
    text += fmt::format("| {} | {} | {} |\n", name, cell(Arch::dav3510), cell(Arch::dav2201));
  };
  auto addRule = [&](std::string_view name, auto holds) {
    addRow(name, [&](Arch arch) { return holds(arch) ? "yes" : "refused"; });
  };
  for (const Feature &feature : listFeatures())
    addRow(feature.name, [&](Arch arch) { return cellOf(feature, arch); });
  addRule("fp8 and fp4", [](Arch arch) { return hasType(arch, DType::f8e4m3fn); });
  addRule("cross-core flags of mode 4", [](Arch arch) { return hasCrossFlagMode(arch, 4); });
  addRule("L0C to ColumnMajor",
          [](Arch arch) { return hasFixpipeFormat(arch, FixpipeFormat::dn); });
  addRule("L0C to zN of i32 in global memory",
          [](Arch arch) { return drainsAsFractals(arch, DType::i32); });
  addRow("L0C to L1 as f32 or i32", [](Arch arch) {
    return drainsToL1(arch, DType::f32) ? "yes" : "through the pipe buffer";
  });
  addRule("quantisation to bf16, or from f32 to a float",
          [](Arch arch) { return hasQuantisation(arch, DType::f16, DType::f32); });
  addRow("mantissa bits of HF32", hf32MantissaBits);
  return text;
}

void expectPageToEndIn(const std::string &page, const std::string &generated) {
  std::filesystem::path path = TLASIM_TESTS_DIR "/../docs/" + page;
  std::string manual = readFile(path, 1 << 20);
  std::string expected = manual.substr(0, manual.find(kMarker)) + std::string(kMarker) + generated;
  if (std::getenv("TLASIM_UPDATE_DOCS") != nullptr)
    writeFile(path, expected);
  EXPECT_TRUE(manual == expected) << "run this test with TLASIM_UPDATE_DOCS=1 to renew " << path;
}

TEST(Manual, ListsTodaysInstructions) { expectPageToEndIn("instructions.md", renderTables()); }

TEST(Manual, ListsTheFeaturesOfEachChip) { expectPageToEndIn("chips.md", renderFeatures()); }

TEST(Manual, GivesAFeatureToEachInstructionThatOneChipLacks) {
  std::set<Opcode> listed;
  for (const Feature &feature : listFeatures())
    for (Arch arch : {Arch::dav3510, Arch::dav2201})
      for (Opcode opcode : opcodesOf(feature, arch))
        listed.insert(opcode);
  for (const OpcodeInfo &info : instructionTable())
    EXPECT_TRUE(chipsOf(info) == "both" || listed.contains(info.opcode)) << info.mnemonic;
}

} // namespace
} // namespace tlasim::isa
