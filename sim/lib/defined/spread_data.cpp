// How copies, mmad and fixpipe spread marks, once some of their input is undefined.

#include "data/decode.h"
#include "data/mmad_layout.h"
#include "defined/core_shadow.h"
#include "ub/ub_instruction.h"

#include <bitset>
#include <utility>

namespace tlasim::sim {
namespace {

using isa::Address;
using isa::kBlockBytes;
using isa::kFractalRows;
using isa::Memory;

constexpr int64_t kAccumulatorBytes = kAccumulatorRowBytes / kFractalRows;
/// The marks of one row of an accumulator fractal.
using RowMarks = std::array<Mark, kAccumulatorRowBytes>;

/// A set of places along k.
using Depths = std::bitset<4096>;

/// Room for the marks of a memory, up to the end of a box.
Mark *planeFor(std::vector<Mark> &plane, const Box &box) {
  plane.resize(std::max<size_t>(plane.size(), box.start.offset() + box.extent()));
  return plane.data();
}

void fillInPipeBuffer(const CoreShadow &shadow, Address address, int64_t bytes, Mark mark) {
  ShadowMemory &marks = shadow.of(Memory::gm);
  int64_t offset = address.offset() % marks.capacity;
  marks.fill(offset, std::min(bytes, marks.capacity - offset), mark);
}

class Spreader {
public:
  Spreader(isa::Opcode opcode, isa::LocationId location, const Footprint &footprint,
           const CoreMemory &memory)
      : opcode(opcode), location(location), footprint(footprint), memory(memory),
        shadow(*memory.shadow) {}

  void operator()(const RowCopy &copy) { copy.to == Memory::gm ? leaveChip(copy) : move(copy); }
  void operator()(const ScaleLoad &load) { move(load); }
  void operator()(const OperandLoad &load) {
    move(load, load.transpose != 0 && bitsOf(load.type) == 4);
  }
  void operator()(const FractalRun &load) { move(load); }
  void operator()(const MatrixLoad &load) { move(load); }
  void operator()(const FractalCopy &copy) { move(copy); }
  /// It reads nothing.
  void operator()(const isa::op::FillL1 &) { shadow.fillWrites(footprint); }

  /// An element of the result is as defined as its row of A and its column of B.
  void operator()(const Mmad &mmad) {
    // Zeros cancel undefined integers, but not undefined floats, which may be NaN.
    Depths leftZeros = zerosOf(mmad, leftOf(mmad)), rightZeros = zerosOf(mmad, rightOf(mmad));
    std::vector<Mark> rows = marksOfRows(mmad, leftOf(mmad), rightZeros & ~leftZeros);
    std::vector<Mark> columns = marksOfRows(mmad, rightOf(mmad), leftZeros);
    for (int64_t first = 0; first < mmad.n; first += kFractalRows) {
      int64_t bytes = std::min(kFractalRows, mmad.n - first) * kAccumulatorBytes;
      RowMarks group{};
      for (int64_t i = 0; i < bytes; ++i)
        group[i] = columns[first + i / kAccumulatorBytes];
      Address c = mmad.c + first / kFractalRows * accumulatorStride(mmad);
      for (int64_t row = 0; row < mmad.m; ++row)
        accumulate(c + row * kAccumulatorRowBytes, bytes, rows[row], group, mmad.init == 0);
    }
  }

  /// Element by element.
  void operator()(const Fixpipe &fixpipe) {
    std::vector<Mark> scales(fixpipe.n);
    for (int64_t i = 0; fixpipe.quant == isa::Quant::channel_l1 && i < fixpipe.n; ++i)
      scales[i] = shadow.read(at(Memory::l1, Address(fixpipe.scale) + i * 4), 4);
    shadow.fillWrites(footprint);
    spoilt.written = bytesOf(fixpipe.to, fixpipe.m * fixpipe.n);
    for (const Share &share : sharesOf(fixpipe))
      for (int64_t row = 0; row < share.source.rows; ++row)
        for (int64_t column = 0; column < share.source.columns; column += kFractalRows)
          drain(fixpipe, share, row, column, &scales[share.source.column + column]);
    shadow.escapes.add(opcode, location, spoilt);
  }

private:
  Reading at(Memory memory, Address start) const { return {location, memory, start}; }

  /// Runs the instruction itself, on marks in place of bytes.
  template <class Move> void move(const Move &instruction, bool splitsBytes = false) {
    thread_local std::vector<Mark> sourcePlane, targetPlane;
    const Access &source = footprint.front();
    const Box &from = source.box, &to = footprint.back().box;
    Mark *before = planeFor(sourcePlane, from), *after = planeFor(targetPlane, to);
    Mark greatest = kDefined;
    auto replaceUndefined = [](Mark *marks, int64_t count, Mark by) {
      std::replace_if(marks, marks + count, [](Mark mark) { return mark != kDefined; }, by);
    };
    forEachRun(from, [&](Address start) {
      Mark *marks = before + start.offset();
      shadow.read({location, from.memory, start, source.overReads}, from.bytes, marks);
      if (splitsBytes) {
        greatest = std::max(greatest, greatestOf(marks, from.bytes));
        replaceUndefined(marks, from.bytes, 0xFF);
      }
    });
    CoreMemory planes;
    std::array sources{as_writable_bytes(std::span(sourcePlane))};
    planes.tensors = sources;
    planes.onChip[static_cast<size_t>(from.memory)] = sources.front();
    planes.onChip[static_cast<size_t>(to.memory)] = as_writable_bytes(std::span(targetPlane));
    run(instruction, planes);
    forEachRun(to, [&](Address start) {
      if (splitsBytes)
        replaceUndefined(after + start.offset(), to.bytes, greatest);
      shadow.of(to.memory).write(start.offset(), to.bytes, after + start.offset());
    });
  }

  void leave(Address address, int64_t bytes, Mark mark) {
    if (address.owner() != shadow.pipeBuffer)
      spoilt.add(address, bytes, mark);
    else if (mark != kDefined)
      fillInPipeBuffer(shadow, address, bytes, mark);
  }

  void leaveChip(const RowCopy &copy) {
    std::vector<Mark> marks(copy.bytes);
    spoilt.written = copy.rows * copy.bytes;
    for (int64_t row = 0; row < copy.rows; ++row) {
      Reading source = at(copy.from, copy.src + row * copy.srcStride);
      if (shadow.isDefined(source, copy.bytes))
        continue;
      shadow.read(source, copy.bytes, marks.data());
      for (int64_t i = 0; i < copy.bytes; ++i)
        leave(copy.dst + (row * copy.dstStride + i), 1, marks[i]);
    }
    shadow.escapes.add(opcode, location, spoilt);
  }

  /// Where an integer operand has defined elements, and all of them are zero.
  Depths zerosOf(const Mmad &mmad, const Operand &operand) const {
    Depths zeros;
    for (int64_t k = 0; operand.type == isa::DType::i8 && k < mmad.k; ++k) {
      int64_t along = k / kBlockBytes * operand.blockStride() + k % kBlockBytes;
      for (int64_t row = 0; row < operand.rows; ++row) {
        Address element = operand.rowStart(row) + along;
        if (!shadow.isDefined(at(operand.memory, element), 1))
          continue;
        zeros[k] = *memory.at(operand.memory, element) == std::byte{0};
        if (!zeros[k])
          break;
      }
    }
    return zeros;
  }

  std::vector<Mark> marksOfRows(const Mmad &mmad, const Operand &operand,
                                const Depths &cancelled) const {
    std::vector<Mark> marks(operand.rows), column(operand.rows * kBlockBytes);
    int64_t rowBytes = bytesOf(operand.type, mmad.k);
    operand.forEachBand(0, operand.rows, [&](int64_t first, int64_t rows) {
      for (int64_t done = 0; done < rowBytes; done += kBlockBytes) {
        Reading blocks = at(operand.memory,
                            operand.rowStart(first) + done / kBlockBytes * operand.blockStride());
        if (shadow.isDefined(blocks, rows * kBlockBytes))
          continue;
        shadow.read(blocks, rows * kBlockBytes, column.data());
        std::array<Mark, kBlockBytes> counts{};
        for (int64_t i = 0; i < std::min(kBlockBytes, rowBytes - done); ++i)
          counts[i] = operand.type == isa::DType::i8 && cancelled[done + i] ? 0 : 0xFF;
        for (int64_t row = 0; row < rows; ++row) {
          Mark mark = marks[first + row];
          for (int64_t i = 0; i < kBlockBytes; ++i)
            mark = std::max<Mark>(mark, column[row * kBlockBytes + i] & counts[i]);
          marks[first + row] = mark;
        }
      }
    });
    for (int64_t row = 0; mmad.scaled && row < operand.rows; ++row)
      for (int64_t span = 0; span * kScaleSpan < mmad.k; ++span) {
        Address scale = scaleAddress(operand.start) + scaleOffset(mmad, row, span);
        marks[row] = std::max(marks[row], shadow.read(at(operand.scaleMemory, scale), 1));
      }
    return marks;
  }

  void accumulate(Address c, int64_t bytes, Mark row, const RowMarks &columns, bool adds) const {
    ShadowMemory &results = shadow.of(Memory::l0c);
    if (row != kDefined)
      return results.fill(c.offset(), bytes, row);
    if (!adds || results.isDefined(c.offset(), bytes))
      return results.write(c.offset(), bytes, columns.data());
    RowMarks marks;
    shadow.read(at(Memory::l0c, c), bytes, marks.data());
    for (int64_t i = 0; i < bytes; ++i)
      marks[i] = std::max(marks[i], columns[i]);
    results.write(c.offset(), bytes, marks.data());
  }

  /// One row of a fractal, by its place in the share.
  void drain(const Fixpipe &fixpipe, const Share &share, int64_t row, int64_t column,
             const Mark *scales) {
    int64_t count = std::min(kFractalRows, share.source.columns - column);
    Reading source =
        at(Memory::l0c,
           fixpipe.src + ((share.source.column + column) / kFractalRows * fixpipe.srcStride +
                          (share.source.row + row) * kAccumulatorRowBytes));
    if (shadow.isDefined(source, count * kAccumulatorBytes) &&
        greatestOf(scales, count) == kDefined)
      return;
    RowMarks marks;
    shadow.read(source, count * kAccumulatorBytes, marks.data());
    auto markOf = [&](int64_t i) {
      return std::max(scales[i], greatestOf(&marks[i * kAccumulatorBytes], kAccumulatorBytes));
    };
    auto placeOf = [&](int64_t i) { return fixpipe.dst + targetOffset(fixpipe, row, column + i); };
    int64_t size = bytesOf(fixpipe.to);
    for (int64_t i = 0, run = 1; i < count; i += std::exchange(run, 1)) {
      Mark mark = markOf(i);
      while (i + run < count && markOf(i + run) == mark &&
             placeOf(i + run) == placeOf(i) + run * size)
        ++run;
      if (fixpipe.memory == Memory::gm)
        leave(placeOf(i), run * size, mark);
      else if (mark != kDefined)
        shadow.of(fixpipe.memory, share.subBlock).fill(placeOf(i).offset(), run * size, mark);
    }
  }

  isa::Opcode opcode;
  isa::LocationId location;
  const Footprint &footprint;
  const CoreMemory &memory;
  CoreShadow &shadow;
  SpoiltBytes spoilt;
};

} // namespace

void spread(const isa::Command &command, isa::LocationId location, Mark value,
            const CoreMemory &memory) {
  if (isa::isUbToUb(command.opcode))
    return spreadUb(command, location, value, memory);
  const CoreShadow &shadow = *memory.shadow;
  Footprint footprint = footprintOf(command);
  for (const Access &access : footprint) {
    const Box &box = access.box;
    if (box.memory != Memory::gm || box.start.owner() != shadow.pipeBuffer)
      continue;
    if (access.kind != AccessKind::Read) {
      fillInPipeBuffer(shadow, box.start, box.extent(), kDefined);
      continue;
    }
    int64_t offset = box.start.offset() % shadow.of(Memory::gm).capacity;
    if (&access != &footprint.front() || shadow.of(Memory::gm).isDefined(offset, box.extent()))
      continue;
    isa::Command fromMarks = command;
    fromMarks.operands[1] = Address::of(0, offset).bits();
    return decode(fromMarks, Spreader(command.opcode, location, footprintOf(fromMarks), memory));
  }
  if (!shadow.readsOnlyDefined(footprint))
    return decode(command, Spreader(command.opcode, location, footprint, memory));
  shadow.fillWrites(footprint, value);
}

} // namespace tlasim::sim
