#include "isa/assembly.h"
#include "isa/binary.h"
#include "isa/command.h"
#include "support/error.h"

#include <gtest/gtest.h>

namespace tlasim::isa {
namespace {

constexpr std::string_view kDoubler = R"(
.kernel doubler
.argument x type=f32 origin=[64]
.argument scale type=f32 sample_data="\x00\x00\x00\x40"
.allocation tile memory=ub address=0 bytes=256
.sync loaded kind=flag from=MTE2 to=V id=0

.function main kind=vector
  arg r0, x, value
  arg r1, scale, value
  addr r2, tile
  copy_gm2ub dst=r2, src=r0, rows=1, bytes=256, type=f32
  set_flag MTE2, V, 0
  wait_flag V, MTE2, 0
  call_simd scale_tile, r2, r1
  pipe_barrier ALL
  for r3, 0, 2, 1
    print "round {i32} of \"{{two}}\"", r3
  end
  copy_ub2gm dst=r0, src=r2, rows=1, bytes=256, type=f32

.function scale_tile kind=simd parameters=2
  vload v0, f32, norm, r0
  vmuls v0, f32, v0, r1
  vstore f32, norm, r0, v0
)";

template <class Action> std::string errorOf(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_ERROR(statement, part)                                                              \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, part, errorOf([&] { statement; }))

TEST(Assembly, ReadsOperandsByNameAndPosition) {
  Kernel kernel = assemble(kDoubler, "k.s");
  const Instruction &copy = kernel.program(FunctionKind::vector)->code[3];
  EXPECT_EQ(copy.operands[0], Operand::reg(2));
  EXPECT_EQ(copy.operands[3], Operand::immediate(256));
  EXPECT_EQ(kernel.locations[copy.location].line, 12);
  EXPECT_TRUE(kernel.sourceLine(copy.location).starts_with("copy_gm2ub dst"));
  EXPECT_EQ(kernel.functions[1].code[1].operands.back(), Operand::immediate(kAllLanes));
  EXPECT_EQ(kernel.texts.at(0), "round {i32} of \"{{two}}\"");
  EXPECT_EQ(kernel.arguments[0].layout.stride, std::vector<int64_t>{1});
}

TEST(Assembly, TextAndBinaryRoundTrip) {
  Kernel kernel = assemble(kDoubler, "a \"quoted\"\n\xE4\xB8\xAD name.s");
  EXPECT_EQ(assemble(disassemble(kernel), "again.s"), kernel);
  EXPECT_EQ(decodeKernel(encodeKernel(kernel), "k.bin"), kernel);
}

TEST(Assembly, NamesTheLineOfAFault) {
  auto withBody = [](const std::string &body) {
    return assemble(".function f kind=vector\n" + body, "k.s");
  };
  EXPECT_ERROR(withBody("frobnicate"), "k.s:2: unknown instruction 'frobnicate'");
  EXPECT_ERROR(withBody("add r0, i33, 1, 2"), "k.s:2: unknown DType 'i33'");
  EXPECT_ERROR(withBody("\nexp r0, i32, 1"), "k.s:3: exp: does not take i32");
  EXPECT_ERROR(withBody("addr r0, nowhere"), "k.s:2: there is no Allocation named 'nowhere'");
  EXPECT_ERROR(withBody("mmad aType=f16, bType=f16"), "not allowed in a vector function");
  EXPECT_ERROR(withBody("set_flag M, V, 0"), "a vector core has no pipe M");
  EXPECT_ERROR(withBody("if 1\nwhile 1\nend"), "k.s:3: while: must stand directly in a `loop`");
  EXPECT_ERROR(withBody("loop"), "lacks an `end`");
  EXPECT_ERROR(withBody("print \"{i32}\""), "the format has not 0 fields");
  EXPECT_ERROR(withBody(std::string("mov r0, 1") + '\0' + "0"), "k.s:2: not assembly text");
  EXPECT_ERROR(withBody("call_simt g, 2048, 1, 1\n.function g kind=simt registers=1000000"),
               "k.s:2: call_simt: its threads have more than 134217728 registers");
}

TEST(Binary, RefusesEveryTruncationAndEveryChangedByte) {
  std::string bytes = encodeKernel(assemble(kDoubler, "k.s"));
  for (size_t size = 1; size < bytes.size(); ++size)
    EXPECT_ERROR(decodeKernel(bytes.substr(0, size), "k.bin"), "k.bin: truncated");
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ 0x10);
    EXPECT_ERROR(decodeKernel(changed, "k.bin"), at < 20 ? "k.bin: " : "checksum");
  }
  EXPECT_ERROR(decodeKernel(bytes + "x", "k.bin"), "altered");
  EXPECT_ERROR(decodeKernel("\x7F"
                            "ELF",
                            "k.bin"),
               "not a kernel.bin");
  bytes[8] = static_cast<char>(kBinaryVersion + 1);
  EXPECT_ERROR(decodeKernel(bytes, "k.bin"), "is newer than this tla-sim");
}

TEST(Binary, RefusesInvalidContentUnderAGoodChecksum) {
  Kernel kernel = assemble(kDoubler, "k.s");
  kernel.functions[1].code[0].operands[0] = Operand::reg(kVectorRegisters);
  EXPECT_ERROR(decodeKernel(encodeKernel(kernel), "k.bin"), "'dst' cannot be register 32");
}

TEST(Binary, RefusesANameThatWouldCutMessagesShort) {
  Kernel kernel = assemble(kDoubler, "k.s");
  for (std::string *name :
       {&kernel.name, &kernel.arguments[0].name, &kernel.allocations[0].name,
        &kernel.syncNames[0].name, &kernel.functions[0].name, &kernel.sources[0].path}) {
    *name = std::string("a\0b", 3);
    EXPECT_ERROR(decodeKernel(encodeKernel(kernel), "k.bin"), "has a zero byte after 'a'");
    *name = "a";
  }
}

TEST(Binary, GivesMissingTrailingOperandsTheirDefault) {
  Kernel kernel = assemble(kDoubler, "k.s");
  Kernel older = kernel;
  older.functions[1].code[1].operands.pop_back();
  EXPECT_EQ(decodeKernel(encodeKernel(older), "k.bin"), kernel);
}

TEST(Table, EveryInstructionFitsACommand) {
  for (const OpcodeInfo &info : instructionTable()) {
    EXPECT_LE(info.operands.size(), Command::kMaxOperands) << info.mnemonic;
    EXPECT_EQ(findOpcode(info.mnemonic), info.opcode);
  }
}

} // namespace
} // namespace tlasim::isa
