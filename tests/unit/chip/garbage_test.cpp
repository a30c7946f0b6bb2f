// The oracle for marks: a byte is undefined if it changes with what the memories held at the start.

#include "bench.h"
#include "chip/run.h"
#include "sim/execute.h"

#include <fmt/core.h>

#include <random>
#include <sstream>

namespace tlasim::sim {
namespace {

/// Programs stay within this many bytes of each memory.
constexpr int64_t kBytes = 8192;
constexpr int kGarbageRuns = 8;

struct Outcome {
  std::vector<std::byte> bytes;
  std::vector<Mark> marks;
};

/// Runs one core's program in order, and returns the start of each of its memories.
Outcome runOn(const Bench &bench, CoreId core, int garbage) {
  Poller poller(bench.options.interrupted);
  Run run(bench.kernel, bench.chip, bench.launch, bench.options, Values::InPlace, poller);
  const CoreMemory &memory = run.memories.of(core);
  std::vector<std::pair<std::span<std::byte>, const ShadowMemory *>> parts;
  for (size_t i = 0; i < memory.onChip.size(); ++i)
    if (!memory.onChip[i].empty())
      parts.emplace_back(memory.onChip[i], memory.shadow->onChip[i]);
  for (size_t i = 0; core.isCube() && i < memory.clusterUb.size(); ++i)
    parts.emplace_back(memory.clusterUb[i], memory.shadow->clusterUb[i]);
  std::mt19937_64 random(garbage);
  for (auto &[bytes, shadow] : parts) {
    bytes = bytes.first(std::min<size_t>(bytes.size(), kBytes));
    for (size_t i = 0; i < bytes.size(); i += 8)
      std::ranges::copy(std::bit_cast<std::array<std::byte, 8>>(random()), &bytes[i]);
  }

  Interpreter interpreter(run.programOf(core).code, {bench.launch.arguments.data()});
  while (const isa::Instruction *instruction = interpreter.next()) {
    isa::Command command = interpreter.command();
    if (command.opcode != isa::Opcode::CallSimd) {
      spread(command, instruction->location, kDefined, memory);
      execute(command, memory);
    } else if (auto planned = run.vectorUnit.plan(command, {})) {
      planned->run(memory);
    } else {
      run.vectorUnit.runNow(command, {}, memory);
    }
  }

  Outcome outcome;
  for (auto [bytes, shadow] : parts) {
    outcome.bytes.insert(outcome.bytes.end(), bytes.begin(), bytes.end());
    outcome.marks.resize(outcome.bytes.size());
    shadow->read(0, std::ssize(bytes), &outcome.marks[outcome.marks.size() - bytes.size()]);
  }
  return outcome;
}

/// Every byte that garbage changes must be marked. With `exactIn`, a group of that many bytes may
/// be marked only if garbage changes it.
void compareWithGarbage(const std::string &text, CoreId core, size_t exactIn = 0) {
  Bench bench(text, 1, kBytes / 4);
  std::mt19937 random(1);
  for (int32_t &word : bench.x)
    word = static_cast<int32_t>((random() & 0x1F1F1F1F) | 0x21212121);
  Outcome first = runOn(bench, core, 0);
  std::vector<char> changes(first.bytes.size());
  for (int garbage = 1; garbage < kGarbageRuns; ++garbage) {
    Outcome other = runOn(bench, core, garbage);
    for (size_t i = 0; i < changes.size(); ++i)
      changes[i] |= static_cast<char>(first.bytes[i] != other.bytes[i]);
  }
  for (size_t i = 0; i < changes.size(); ++i) {
    bool isMarked = first.marks[i] != kDefined;
    if (changes[i] != 0 && !isMarked)
      FAIL() << "byte " << i << " is not marked after" << text;
    if (exactIn != 0 && isMarked &&
        std::count(&changes[i - i % exactIn], &changes[i - i % exactIn] + exactIn, 1) == 0)
      FAIL() << "byte " << i << " is needlessly marked after" << text;
  }
}

/// Replaces each `<a|b>` by one of its choices, and each `[n*k]` by k times a number below n.
std::string expand(std::string text, std::mt19937 &random) {
  for (size_t end = 0; (end = text.find_first_of(">]")) != std::string::npos;) {
    size_t start = text.find_last_of("<[", end);
    std::string inside = text.substr(start + 1, end - start - 1), chosen;
    if (text[end] == ']') {
      chosen = std::to_string(random() % std::stoi(inside) *
                              std::stoi(inside.substr(inside.find('*') + 1)));
    } else {
      std::istringstream choices(inside);
      for (size_t skip = 1 + random() % (std::ranges::count(inside, '|') + 1); skip > 0; --skip)
        std::getline(choices, chosen, '|');
    }
    text.replace(start, end - start + 1, chosen);
  }
  return text;
}

std::string some(int count, std::span<const std::string_view> forms, std::mt19937 &random) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += expand(std::string(forms[random() % forms.size()]), random) + "\n";
  return text;
}

/// In these, garbage in an input lane always shows in the result.
constexpr std::string_view kFaithful[] = {
    "<vadd|vsub|vxor> v2, <i8|i16|i32>, v0, v1<|, p0>",
    "<vnot|vneg|vsqueeze|vbroadcast> v2, <i8|i16|i32>, v0<|, p0>",
    "vreduce_add v2, <i16|i32>, v0<|, p0>",
    "<vinterleave|vdeinterleave> v2, v3, <i8|i16|i32>, v0, v1",
    "vselect v2, <i8|i16|i32>, v0, v1, p0",
    "vcast v2, <i32, i16|i16, i32|f32, bf16|i16, i8>, v0<|, p0>, slot=[2*1]",
    "vcast v2, <i32, i8|u8, i32>, v0<|, p0>, slot=[4*1]",
    "vload v2, <i16|i32>, <norm|broadcast|upsample|element_to_block|block>, [32*32]",
    "vload v2, <i8|i16>, <unaligned, [256*4]|unpack, [32*32]>",
    "vload_pair v2, v3, <i8|i16|i32>, [32*32]",
    "vload_blocks v2, [16*32], [4*32]",
    "varange v3, i32, [64*1]\nvgather v2, <i16|i32>, [16*32], v3, p0",
    "vspill 19, v0\nvreload v2, 19",
    "vstore i32, <norm|pack_b16|pack_b32|first_element>, [32*32], v0, p0",
    "vstore_blocks <i8|i32>, [16*32], <32|64|96>, v0, p0",
};

constexpr std::string_view kAnyLanes[] = {
    "<vadd|vmul|vmax|vand|vor|vshl> v[4*1], <i8|i16|i32>, v[4*1], v[4*1]<|, p[2*1]>",
    "<vadd|vdiv|vmin> v[4*1], <f16|f32>, v[4*1], v[4*1]<|, p[2*1]>",
    "<vreduce_max|vreduce_min|vsqueeze|vbroadcast> v[4*1], <i16|f32>, v[4*1], p[2*1]",
    "vcast v[4*1], <f16, f32|f32, f16|f4e2m1, bf16|bf16, f4e2m1>, v[4*1], p[2*1], slot=[2*1]",
    "vcmp p[2*1], <i8|i16|i32>, <lt|eq>, v[4*1], v[4*1]<|, p[2*1]>",
    "<pand|por|pxor> p[2*1], p[2*1], p[2*1]",
    "ptail p[2*1], <i8|i32>, [80*1]",
    "pload p[2*1], [32*32]",
    "pstore [32*32], p[2*1]",
    "vdup v[4*1], i32, <0|-1>, p[2*1]",
    "vmov v[4*1], v[4*1]",
    "store i8, ub, [1024*1], 5",
    "vspill <0|9|19>, v[4*1]",
    "vreload v[4*1], <0|9|19>",
    "vload v[4*1], i32, norm, [32*32]",
    "vstore <i8|i32>, norm, [64*32], v[4*1]<|, p[2*1]>",
    "vstore_blocks i16, [32*32], <32|64>, v[4*1], p[2*1]",
};

std::string vectorProgram(const std::string &body, int calls, std::mt19937 &random) {
  constexpr std::string_view kWrites[] = {"copy_gm2ub [32*32], r0, [4*1], [40*4], 200, 224, i32"};
  constexpr std::string_view kScraps[] = {"store i32, ub, [256*4], 77"};
  return kVector + some(4, kWrites, random) +
         fmt::format("for r4, 0, {}, 1\ncall_simd f\nend\n.function f kind=simd spill_slots=20\n",
                     calls) +
         some(20, kScraps, random) +
         expand("vload v0, i32, norm, [8*32]\nvload v1, i32, norm, <512|608>\n"
                "<ptail p0, i32, [70*1]|pset p0, <i8|i16|i32>, M3>\n",
                random) +
         body + "vstore i32, norm, 4096, v2\nvstore i32, norm, 4352, v3\n";
}

TEST(Garbage, OneLaneInstructionMarksExactlyWhatChanges) {
  std::mt19937 random(5);
  for (int i = 0; i < 300 && !HasFailure(); ++i)
    compareWithGarbage(vectorProgram(some(1, kFaithful, random), 1, random), {0, 1}, 4);
}

TEST(Garbage, VectorProgramsMarkAllThatChanges) {
  std::mt19937 random(6);
  for (int i = 0; i < 200 && !HasFailure(); ++i) {
    std::string body;
    for (int part = 0; part < 4; ++part)
      body += some(3, kAnyLanes, random) + some(1, kFaithful, random);
    compareWithGarbage(vectorProgram(body, 2, random), {0, 1});
  }
}

std::string cubeProgram(std::string_view body, std::mt19937 &random) {
  constexpr std::string_view kWrites[] = {
      "copy_gm2l1_nd2nz [2*2048], r0, i8, <20|31|32>, <32|64|128>, 128, 1024",
      "fill_l1 [64*64], [4*1], [300*4], 1536, 555819297"};
  return kCube + some(4, kWrites, random) + expand(std::string(body), random);
}

TEST(Garbage, CubeProgramsMarkExactlyWhatChanges) {
  std::mt19937 random(7);
  for (int i = 0; i < 120 && !HasFailure(); ++i)
    compareWithGarbage(cubeProgram(R"(copy_l12l0a 0, [3*1024], <i8|f16>, 2, 2, 1024, 1024, [2*1]
      copy_l12l0b 0, [3*1024], <i8|f32>, 2, 2, 1024, 1024, [2*1]
      mmad 0, 0, 0, i8, i8, <17|32>, <8|32|50>, <10|32>, 1
      mmad 0, 0, 0, i8, i8, <20|32>, 32, <16|23>, 0
      copy_l0c2ub 0, 0, i32, i32, <18|32>, 32, 2048, <128|160>, <nd|dn>, target=<aiv1|split_m|split_n>
      copy_l0c2l1 4096, 0, i32, i32, <7|32>, <19|32>, 2048, 1024, nz)",
                                   random),
                       {0, 0}, 4);
}

TEST(Garbage, ScalesAndNarrowTypesMarkAllThatChanges) {
  std::mt19937 random(8);
  for (int i = 0; i < 80 && !HasFailure(); ++i)
    compareWithGarbage(cubeProgram(R"(copy_l12l0a 0, [2*1024], f4e2m1, 4, 1, 2048, 2048, [2*1]
      copy_l12l0b 0, [3*1024], f4e2m1, 2, 2, 1024, 1024
      copy_l12l0a_mx 0, [100*32], 4, 1, 32
      copy_l12l0b_mx 0, [100*32], <1|2>, 1, 64
      mmad_mx 0, 0, 0, f4e2m1, f4e2m1, <17|32>, <32|64>, <10|32>, 1
      copy_l0c2ub 0, 0, <f16|i8>, f32, 32, 32, 2048, 128, <nd|dn>, quant=channel_l1, scale=[100*32]
      copy_l0c2l1 4096, 0, f16, f32, <7|32>, <19|32>, 2048, 1024, nz)",
                                   random),
                       {0, 0});
}

} // namespace
} // namespace tlasim::sim
