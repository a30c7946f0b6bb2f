#include "target910b/mask_words.h"

#include "isa/mask_pattern.h"

namespace tlasim::compiler::a2 {

namespace {

constexpr int64_t kWordBits = 64;
/// Entry i has runs of 2^i ones and zeros in turn.
constexpr std::array<int64_t, 6> kStripes{0x5555555555555555, 0x3333333333333333,
                                          0x0F0F0F0F0F0F0F0F, 0x00FF00FF00FF00FF,
                                          0x0000FFFF0000FFFF, 0x00000000FFFFFFFF};

int64_t wordCount(int64_t width) { return ceilDiv(lanesOfWidth(width), kWordBits); }

Index packEvenBits(Index word) {
  word = word & kStripes[0];
  for (size_t i = 1; i < kStripes.size(); ++i)
    word = (word | word >> (int64_t{1} << (i - 1))) & kStripes[i];
  return word;
}

Index spreadLowBits(Index word) {
  word = word & kStripes.back();
  for (size_t i = kStripes.size() - 1; i-- > 0;)
    word = (word | word << (int64_t{1} << i)) & kStripes[i];
  return word;
}

} // namespace

Words firstLanes(const Index &count, int64_t width) {
  Words words;
  for (int64_t first = 0; first < lanesOfWidth(width); first += kWordBits) {
    Index ones = least(most(count - first, 0), std::min(kWordBits, lanesOfWidth(width)));
    words.push_back((Index(1) << ones) - 1);
  }
  return words;
}

Words periodicLanes(int64_t period, int64_t first, int64_t width) {
  std::vector<uint64_t> words(wordCount(width));
  for (int64_t lane = first; lane < lanesOfWidth(width); lane += period)
    words[lane / kWordBits] |= uint64_t{1} << lane % kWordBits;
  return llvm::map_to_vector<4>(words,
                                [](uint64_t word) { return Index(static_cast<int64_t>(word)); });
}

Words patternLanes(isa::MaskPattern pattern, int64_t width) {
  isa::PatternLanes lanes = isa::lanesOfPattern(pattern, lanesOfWidth(width));
  return combine(Opcode::And, firstLanes(lanes.count, width),
                 periodicLanes(lanes.period, 0, width));
}

Words combine(Opcode opcode, const Words &a, const Words &b) {
  Words words;
  for (auto [left, right] : llvm::zip(a, b))
    words.push_back(Index::apply(opcode, left, right));
  return words;
}

bool enablesAll(const Words &words, int64_t width) {
  return llvm::all_of(llvm::zip(words, everyLane(width)), [](const auto &pair) {
    return std::get<0>(pair).constant() == std::get<1>(pair).constant();
  });
}

Words resample(Words words, int64_t from, int64_t to, int64_t byte) {
  for (; from < to; from *= 2) {
    Words wider(wordCount(2 * from), 0);
    for (size_t i = 0; i < words.size(); ++i)
      wider[i / 2] = wider[i / 2] | packEvenBits(words[i] >> (byte / from & 1))
                                        << static_cast<int64_t>(i % 2 * kWordBits / 2);
    words = wider;
  }
  for (; from > to; from /= 2) {
    Words narrower;
    for (int64_t i = 0; i < wordCount(from / 2); ++i)
      narrower.push_back(spreadLowBits(words[i / 2] >> i % 2 * kWordBits / 2));
    words = narrower;
  }
  return words;
}

Words bothHalves(const Words &words, int64_t width) {
  Words halves = resample(words, width, width / 2);
  for (Index &word : halves)
    word = word | word << 1;
  return halves;
}

Index bitOf(Rewriter &out, const Words &words, const Index &lane) {
  Index word = words.front();
  for (int64_t i = 1; i < std::ssize(words); ++i)
    word = out.choose(out.test(lane, isa::Comparison::ge, i * kWordBits), words[i], word);
  return word >> (lane & (kWordBits - 1)) & 1;
}

} // namespace tlasim::compiler::a2
