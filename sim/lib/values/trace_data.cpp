// How copies, mmad and fixpipe pass tags on, and make NaNs and infinities.

#include "data/decode.h"
#include "data/mmad_layout.h"
#include "defined/core_shadow.h"
#include "values/finite.h"
#include "values/tag_memory.h"

#include <boost/container/static_vector.hpp>
#include <fmt/core.h>

namespace tlasim::sim {
namespace {

using isa::Address;
using isa::DType;
using isa::kBlockBytes;
using isa::kFractalRows;
using isa::Memory;

Address accumulatorAt(Address start, int64_t stride, int64_t row, int64_t column) {
  return start + (column / kFractalRows * stride + row * kAccumulatorRowBytes +
                  column % kFractalRows * isa::bytesOf(DType::f32));
}

std::string inRowAndColumn(int64_t row, int64_t column) {
  return fmt::format(" in row {}, column {} of the tile", row, column);
}

class DataTracer {
public:
  DataTracer(const Footprint &footprint, Tag scalar, const TagMemory &memory, Births &births)
      : footprint(footprint), scalar(scalar), memory(memory), births(births) {}

  template <class Move> void operator()(const Move &instruction) { move(instruction); }

  void operator()(const isa::op::FillL1 &fill) {
    run(fill, memory.values);
    memory.fillWrites(footprint, births.constant(DType::u32, fill.pattern));
  }

  void operator()(const RowCopy &copy) {
    if (copy.atomic == isa::Atomic::none)
      return move(copy);
    int64_t size = isa::bytesOf(copy.type);
    std::vector<std::byte> before(copy.bytes);
    for (int64_t row = 0; row < copy.rows; ++row) {
      RowCopy one = copy;
      one.rows = 1;
      one.src = copy.src + row * copy.srcStride;
      one.dst = copy.dst + row * copy.dstStride;
      const std::byte *sums = memory.values.at(copy.to, one.dst);
      std::copy_n(sums, copy.bytes, before.data());
      run(one, memory.values);
      if (!holdsNonFinite(copy.type, sums, copy.bytes)) {
        memory.at(copy.to, one.dst).fill(0, copy.bytes, 0);
        continue;
      }
      for (int64_t at = 0; at < copy.bytes; at += size)
        addAtomically(copy.type, one.dst + at, numberAt(copy.type, &before[at]),
                      memory.read(copy.type, copy.from, one.src + at), row, at / size);
    }
  }

  void operator()(const Mmad &mmad) {
    int64_t stride = accumulatorStride(mmad);
    const std::byte *results = memory.values.at(Memory::l0c, mmad.c);
    std::vector<std::byte> before;
    if (mmad.init == 0)
      before.assign(results, results + ceilDiv(mmad.n, kFractalRows) * stride);
    run(mmad, memory.values);
    if (mmad.aType == DType::i8 || !writesNonFinite(DType::f32))
      return memory.fillWrites(footprint);

    std::vector<Suspects> rows = suspectsOf(mmad, leftOf(mmad));
    std::vector<Suspects> columns = suspectsOf(mmad, rightOf(mmad));
    for (int64_t column = 0; column < mmad.n; ++column)
      for (int64_t row = 0; row < mmad.m; ++row) {
        Address element = accumulatorAt(mmad.c, stride, row, column);
        TagPointer tags = memory.at(Memory::l0c, element);
        int64_t at = element.offset() - mmad.c.offset();
        Tagged old;
        if (!before.empty())
          old = {numberAt(DType::f32, &before[at]), tags.ofElement(DType::f32)};
        std::array operands{old, rows[row][0], rows[row][1], columns[column][0],
                            columns[column][1]};
        double result = numberAt(DType::f32, results + at);
        tags.fill(0, sizeof(float), births.derive(result, operands, [&] {
          return describeProduct(mmad, row, column, old.value, result);
        }));
      }
  }

  void operator()(const Fixpipe &fixpipe) {
    auto forEachResult = [&](auto visit) {
      for (const Share &share : sharesOf(fixpipe)) {
        TagMemory target = memory.toward(share.subBlock);
        for (int64_t row = 0; row < share.source.rows; ++row)
          for (int64_t column = 0; column < share.source.columns; ++column)
            visit(target, fixpipe.dst + targetOffset(fixpipe, row, column), share.source.row + row,
                  share.source.column + column);
      }
    };
    std::vector<float> scales = readScales(fixpipe, memory.values), before;
    bool adds = fixpipe.atomic == isa::Atomic::add && isa::isFloat(fixpipe.to);
    if (adds)
      forEachResult([&](const TagMemory &target, Address result, int64_t, int64_t) {
        before.push_back(target.read(fixpipe.to, fixpipe.memory, result).value);
      });
    run(fixpipe, memory.values);
    if (!writesNonFinite(fixpipe.to))
      return memory.fillWrites(footprint);

    const float *old = before.data();
    forEachResult([&](const TagMemory &target, Address result, int64_t row, int64_t column) {
      Factors factors = factorsOf(fixpipe, scales, row, column);
      double value = adds ? converted(fixpipe, factors)
                          : numberAt(fixpipe.to, target.values.at(fixpipe.memory, result));
      Tag tag = births.derive(value, {factors.data(), factors.size()}, [&] {
        std::string scale = factors.size() > 1 ? " * " + formatNumber(factors[1].value) : "";
        return Birth{fmt::format("converting {}{} to {}", formatNumber(factors[0].value), scale,
                                 nameOf(fixpipe.to)),
                     inRowAndColumn(row, column)};
      });
      if (adds)
        addAtomically(fixpipe.to, result, *old++, {value, tag}, row, column);
      else
        target.at(fixpipe.memory, result).fill(0, isa::bytesOf(fixpipe.to), tag);
    });
  }

private:
  /// Of a row of an operand: its first NaN and its first infinity, or zeros.
  using Suspects = std::array<Tagged, 2>;
  /// An accumulator, and its scale if it has one.
  using Factors = boost::container::static_vector<Tagged, 2>;

  template <class Move> void move(const Move &instruction) {
    run(instruction, memory.values);
    if (!memory.any(footprint.front().box))
      return memory.fillWrites(footprint);
    for (const CoreMemory &plane : memory.planes)
      run(instruction, plane);
  }

  bool writesNonFinite(DType type) const {
    bool found = false;
    for (const Access &access : footprint)
      if (const Box &box = access.box; access.kind != AccessKind::Read) {
        CoreMemory target = memory.toward(box.subBlock).values;
        forEachRun(box, [&](Address start) {
          found = found || holdsNonFinite(type, target.at(box.memory, start), box.bytes);
        });
      }
    return found;
  }

  /// Once the sum is in global memory, whose tags are still the old ones.
  void addAtomically(DType type, Address sum, double old, Tagged added, int64_t row,
                     int64_t column) {
    TagPointer tags = memory.at(Memory::gm, sum);
    std::array operands{Tagged{old, tags.ofElement(type)}, added};
    auto describe = [&] {
      return Birth{"the atomic sum " + formulaOf(isa::Opcode::Add, type, operands),
                   inRowAndColumn(row, column)};
    };
    tags.fill(0, isa::bytesOf(type),
              births.derive(numberAt(type, memory.values.at(Memory::gm, sum)), operands, describe));
  }

  static Address elementOf(const Operand &operand, int64_t row, int64_t k) {
    int64_t byte = k * isa::bitsOf(operand.type) / 8;
    return operand.rowStart(row) +
           (byte / kBlockBytes * operand.blockStride() + byte % kBlockBytes);
  }

  Tagged scaleOf(const Mmad &mmad, const Operand &operand, int64_t row, int64_t k) const {
    if (!mmad.scaled)
      return {1};
    return memory.read(DType::f8e8m0, operand.scaleMemory,
                       scaleAddress(operand.start) + scaleOffset(mmad, row, k / kScaleSpan));
  }

  std::vector<Suspects> suspectsOf(const Mmad &mmad, const Operand &operand) const {
    std::vector<Suspects> all(operand.rows);
    for (int64_t row = 0; row < operand.rows; ++row) {
      auto note = [&](const Tagged &element) {
        Tagged &first = all[row][std::isnan(element.value) ? 0 : 1];
        if (!std::isfinite(element.value) && first.tag == 0)
          first = element;
      };
      for (int64_t k = 0; k < mmad.k; ++k) {
        Address element = elementOf(operand, row, k);
        if (isNonFinite(operand.type,
                        bitsAt(operand.type, memory.values.at(operand.memory, element))))
          note(memory.read(operand.type, operand.memory, element));
        if (k % kScaleSpan == 0)
          note(scaleOf(mmad, operand, row, k));
      }
    }
    return all;
  }

  /// Names the term at which the sum, taken in order, becomes what the result is.
  Birth describeProduct(const Mmad &mmad, int64_t row, int64_t column, double start,
                        double result) const {
    auto factor = [&](const Operand &operand, int64_t line, int64_t k) {
      uint32_t bits =
          bitsAt(operand.type, memory.values.at(operand.memory, elementOf(operand, line, k)));
      if (isa::bitsOf(operand.type) == 4)
        bits >>= k % 2 * 4;
      return isa::decodeFloat(operand.type, bits) * scaleOf(mmad, operand, line, k).value;
    };
    double sum = start;
    for (int64_t k = 0; k < mmad.k; ++k) {
      double a = factor(leftOf(mmad), row, k), b = factor(rightOf(mmad), column, k);
      double next = isa::decodeFloat(DType::f32, isa::encodeFloat(DType::f32, sum + a * b));
      if (std::isnan(result) ? std::isnan(next) : std::isinf(next))
        return {fmt::format("{} + {} * {}", formatNumber(sum), formatNumber(a), formatNumber(b)),
                fmt::format("{}, at k = {}", inRowAndColumn(row, column), k)};
      sum = next;
    }
    return {fmt::format("a sum of {} products", mmad.k), inRowAndColumn(row, column)};
  }

  Factors factorsOf(const Fixpipe &fixpipe, std::span<const float> scales, int64_t row,
                    int64_t column) const {
    Address source = accumulatorAt(fixpipe.src, fixpipe.srcStride, row, column);
    Factors factors{fixpipe.from == DType::f32
                        ? memory.read(DType::f32, Memory::l0c, source)
                        : Tagged{static_cast<double>(static_cast<int32_t>(
                              bitsAt(DType::i32, memory.values.at(Memory::l0c, source))))}};
    if (fixpipe.quant == isa::Quant::tensor)
      factors.push_back({scales[column], scalar});
    else if (fixpipe.quant != isa::Quant::none)
      factors.push_back({scales[column],
                         memory
                             .at(fixpipe.quant == isa::Quant::channel_l1 ? Memory::l1 : Memory::gm,
                                 Address(fixpipe.scale))
                             .ofElement(DType::f32, column)});
    return factors;
  }

  /// What an atomic fixpipe adds.
  static double converted(const Fixpipe &fixpipe, const Factors &factors) {
    double value = fixpipe.relu != 0 && factors[0].value < 0 ? 0 : factors[0].value;
    value *= factors.size() > 1 ? factors[1].value : 1;
    return isa::decodeFloat(fixpipe.to, isa::encodeFloat(fixpipe.to, value));
  }

  const Footprint &footprint;
  Tag scalar;
  const TagMemory &memory;
  Births &births;
};

} // namespace

void traceData(const isa::Command &command, const Footprint &footprint, Tag scalar,
               const TagMemory &memory, Births &births) {
  decode(command, DataTracer(footprint, scalar, memory, births));
}

} // namespace tlasim::sim
