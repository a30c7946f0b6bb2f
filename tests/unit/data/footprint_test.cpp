#include "bench.h"

#include <algorithm>
#include <sstream>

namespace tlasim::sim::test {
namespace {

using enum DType;
using enum Opcode;
using traces::FindingKind;

/// Such as "write ub 64+96 x3/128" for three runs of 96 bytes, 128 apart.
std::vector<std::string> boxesOf(const isa::Command &command) {
  std::vector<std::string> lines;
  for (const auto &[box, kind, overReads, location] : footprintOf(command)) {
    std::ostringstream line;
    line << std::array{overReads ? "over-read " : "read ", "write ", "add "}[static_cast<int>(kind)]
         << nameOf(box.memory) << (box.subBlock == 1 ? "' " : " ") << box.start.offset() << '+'
         << box.bytes;
    for (Box::Axis axis : box.axes)
      if (axis.count > 1)
        line << " x" << axis.count << '/' << axis.stride;
    lines.push_back(line.str());
  }
  return lines;
}

void expectBoxes(const isa::Command &command, const std::vector<std::string> &expected) {
  EXPECT_EQ(boxesOf(command), expected);
}

void expectFault(const isa::Command &command, FindingKind kind, std::string_view message) {
  try {
    footprintOf(command);
    ADD_FAILURE() << "accepted: " << message;
  } catch (const Fault &fault) {
    EXPECT_EQ(fault.kind, kind) << fault.what();
    EXPECT_NE(std::string_view(fault.what()).find(message), std::string_view::npos) << fault.what();
  }
}

isa::Command toUb(int64_t m, int64_t n, isa::UbTarget target, int64_t dstStride = 256) {
  return command(CopyL0CToUb, at(0), at(0), f32, f32, m, n, 1024, dstStride, 0, 0, 0, 0, 0, target);
}

TEST(Footprint, HasThePaddingThatIsWrittenAndNoOther) {
  expectBoxes(command(CopyGmToUb, at(64), at(2), 3, 70, 100, 128, f16),
              {"read gm 2+70 x3/100", "write ub 64+96 x3/128"});
  expectBoxes(command(CopyUbToGm, at(2), at(0), 3, 70, 96, 70, f16, isa::Atomic::add),
              {"read ub 0+70 x3/96", "add gm 2+210"});
  expectBoxes(command(CopyGmToL1Nd2Nz, at(0), at(0), f16, 5, 20, 100, 512),
              {"read gm 0+40 x5/100", "write l1 0+160 x2/512"});
  expectBoxes(command(CopyL1ToL0B, at(0), at(0), i8, 4, 2, 4096, 1536, 1),
              {"over-read l1 0+2048 x2/4096", "write l0b 0+3072"});
  expectBoxes(toUb(6, 20, isa::UbTarget::split_m),
              {"read l0c 0+384", "read l0c 1024+16 x6/64", "write ub 0+80 x3/256",
               "write ub' 0+80 x3/256"});
}

TEST(Footprint, OfAnMmadIsItsElements) {
  expectBoxes(command(Mmad, at(0), at(0), at(0), f16, f16, 3, 20, 16, 0),
              {"read l0a 0+96", "read l0a 512+8 x3/32", "read l0b 0+512", "read l0b 512+8 x16/32",
               "read l0c 0+192", "write l0c 0+192"});
  expectBoxes(command(MmadMx, at(0), at(1024), at(0), f4e2m1, f4e2m1, 17, 128, 16, 1),
              {"read l0a 1024+544 x2/1024", "read l0a_mx 64+64", "read l0a_mx 128+2 x2/32",
               "read l0b 0+1024", "read l0b_mx 0+64", "write l0c 0+1088"});
}

TEST(Footprint, OfTheScalarUnit) {
  expectBoxes(command(Load, 0, f16, Memory::gm, at(6)), {"read gm 6+2"});
  expectBoxes(command(Store, i64, Memory::ub, at(8), 1), {"write ub 8+8"});
  expectBoxes(command(PrintTensor, f32, Memory::ub, at(32), 5), {"read ub 32+20"});
}

TEST(Footprint, IgnoresTheOperandsThatHaveNoEffect) {
  expectBoxes(command(CopyGmToUb, at(0), at(0), 0, 1 << 30, -1, 5, f16), {});
  expectBoxes(command(CopyGmToUb, at(0), at(0), 1, 32, -1, 5, f16),
              {"read gm 0+32", "write ub 0+32"});
  expectBoxes(command(Mmad, at(0), at(0), at(0), f16, f16, 16, 0, 16, 1), {});
  expectBoxes(command(PrintTensor, f32, Memory::ub, at(0), INT64_MIN), {});
}

TEST(Footprint, RefusesWhatTheChipCannotTake) {
  auto refused = [](const isa::Command &command, std::string_view message) {
    expectFault(command, FindingKind::operand, message);
  };
  refused(command(CopyGmToUb, at(0), at(0), 4096, 32, 32, 32, f16),
          "copy_gm2ub: 4096 rows are more than the 4095");
  refused(command(CopyGmToUb, at(0), at(0), 1, INT64_MAX, 0, 0, i8), "bytes in a row are more");
  refused(command(CopyGmToUb, at(0), at(0), 2, 32, -64, 32, f16),
          "the source rows in gm are -64 bytes apart, but a stride cannot be negative");
  refused(command(CopyUbToGm, at(0), at(0), 2, 32, 32, INT64_MAX, f16),
          "a stride there is at most");
  refused(command(CopyGmToUb, at(0), at(0), 1, 6, 0, 0, f32), "whole number of f32");
  refused(command(CopyUbToGm, at(0), at(0), 1, 8, 0, 0, i64, isa::Atomic::add),
          "no atomic add for i64");
  refused(command(CopyGmToL1Nd2Nz, at(0), at(0), f16, 16385, 1, 2, 0), "16385 rows");
  refused(command(CopyGmToL1Dn2Nz, at(0), at(0), f4e2m1, 2, 2, 2, 0), "cannot be transposed");
  refused(command(CopyL1ToL0A, at(0), at(0), f16, 256, 1, 0, 0, 0), "256 fractals in a column");
  refused(command(CopyL1ToL0A, at(0), at(0), i8, 1, 1, 512, 512, 1), "squares of 32 x 32");
  refused(command(Mmad, at(0), at(0), at(0), f16, f16, 16, -1, 16), "are 16, -1 and 16");
  refused(command(Mmad, at(0), at(0), at(0), f16, i8, 16, 16, 16),
          "f16 cannot be multiplied by i8");
  refused(command(CopyL0CToGm, at(0), at(0), i8, f32, 1, 1),
          "f32 cannot become i8 without a scale");
  refused(toUb(3, 32, isa::UbTarget::split_m), "even number of rows, not 3");
  refused(toUb(2, 48, isa::UbTarget::split_n), "multiple of 32 columns, not 48");
}

TEST(Footprint, RefusesPitchesBetweenBlocks) {
  expectFault(command(CopyGmToUb, at(0), at(0), 2, 40, 40, 40, f32), FindingKind::misaligned,
              "the destination rows in ub are 40 bytes apart, but that must be a multiple of 32");
  expectFault(toUb(2, 5, isa::UbTarget::aiv0, 20), FindingKind::misaligned, "20 bytes apart");
  expectFault(command(CopyL1ToL0A, at(0), at(0), f16, 1, 2, 544, 512, 0), FindingKind::misaligned,
              "multiple of 512");
}

int64_t randomOperand(const isa::OperandInfo &operand, Random &random) {
  std::string_view name = operand.name;
  if (operand.values != nullptr)
    return random.between(0, std::ssize(operand.values->values) - 1);
  if (name == "dst" || name == "src" || name == "scale" || name == "a" || name == "b" ||
      name == "c")
    return at(1024 * random.between(0, 8)).bits();
  if (random.between(0, 30) == 0)
    return random.oneOf<int64_t>({INT64_MIN, -512, -1, 0, int64_t{1} << 40, INT64_MAX});
  if (name.ends_with("Stride"))
    return random.oneOf({1, 32, 512}) * random.between(0, 12);
  if (name == "init" || operand.isFixed())
    return random.between(0, 1);
  return name.ends_with("Step") ? random.between(1, 8) : random.between(1, 100);
}

template <class Visit> void forEachRun(const Box &box, Visit visit) {
  for (int64_t outer = 0; outer < box.axes[1].count; ++outer)
    for (int64_t inner = 0; inner < box.axes[0].count; ++inner)
      visit(box.start.offset() + outer * box.axes[1].stride + inner * box.axes[0].stride);
}

/// A command that footprintOf accepts and that fits a Bench.
isa::Command randomCommand(const isa::OpcodeInfo &info, Random &random) {
  while (true) {
    isa::Command command{info.opcode};
    for (size_t i = 0; i < info.operands.size(); ++i)
      command.operands[i] = randomOperand(info.operands[i], random);
    try {
      if (std::ranges::all_of(footprintOf(command), [](const Access &access) {
            return access.box.start.offset() + access.box.extent() <= Bench::kBytes;
          }))
        return command;
    } catch (const Fault &) {
      continue;
    }
  }
}

// Two benches share only the bytes that a command says it reads. If each ends with the other's
// results and is otherwise as it was, the command read and wrote nothing else, and left no gap.
TEST(Footprint, CoversAllThatRandomCommandsTouch) {
  Random random(2);
  Bench one(random), other(random), expected(random);
  auto copyBoxes = [](const Footprint &footprint, AccessKind except, Bench &to, Bench &from) {
    for (const Access &access : footprint) {
      const Box &box = access.box;
      if (access.kind != except)
        forEachRun(box, [&](int64_t offset) {
          std::memcpy(&to.of(box.memory, box.subBlock)[offset],
                      &from.of(box.memory, box.subBlock)[offset], box.bytes);
        });
    }
  };
  const Bench firstBytes = one, secondBytes = other;
  for (const isa::OpcodeInfo &info : isa::instructionTable()) {
    if (info.opcode < CopyGmToUb || info.opcode > MmadMx || !info.existsOn(isa::Arch::dav3510))
      continue;
    for (int trial = 0; trial < 30; ++trial) {
      isa::Command command = randomCommand(info, random);
      Footprint footprint = footprintOf(command);
      one = firstBytes;
      other = secondBytes;
      copyBoxes(footprint, AccessKind::Write, other, one);
      one.run(command);
      expected = other;
      copyBoxes(footprint, AccessKind::Read, expected, one);
      ASSERT_TRUE(other.gives(command, expected));
    }
  }
}

} // namespace
} // namespace tlasim::sim::test
