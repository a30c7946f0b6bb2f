// The 910B's cube and vector cores meet only in global memory. A copy from L0C to UB, or from UB
// to L1, therefore writes to a ring there, and the other core fetches it after its wait for the
// flag that announces it. That core does not run the sender's arithmetic, so a second ring holds a
// record of each copy's operands, and of each such flag.

#include "dialect/tla.h"
#include "isa/chips.h"
#include "isa/injected.h"
#include "target910b/drains.h"
#include "target910b/flag_pool.h"
#include "target910b/passes.h"

namespace tlasim::compiler::a2 {

using namespace mlir;
using isa::FunctionKind;
using isa::kBlockBytes;
using isa::kRecordBytes;
using isa::RecordField;

namespace {

constexpr int64_t kCubeAndPair = 2, kCubeAndOne = 4;
constexpr int64_t kVectorCores = 2;

/// Of each flag's counter, as in the hardware.
constexpr int64_t kCounterBits = 4, kCounterMask = 15;

/// One direction. Each sending core has its own two rings.
struct Crossing {
  ascend::FunctionOp sender, receiver;
  bool fromCube = false;
  std::vector<InstructionOp> copies;
  std::set<int64_t> announcingFlags;
  /// Some copy's rows may end inside a block of UB.
  bool isRagged = false;
  /// In a block's part of the buffer.
  int64_t start = 0, records = 0, dataBytes = 0;

  Pipe pipe() const { return fromCube ? Pipe::FIX : Pipe::MTE3; }
  int64_t senders() const { return fromCube ? 1 : kVectorCores; }
  int64_t bytesPerSender() const { return records * kRecordBytes + dataBytes; }
};

std::set<int64_t> flagIdsOf(InstructionOp op) {
  return possibleIds(inputOf(op, "id"), 2 * isa::kCrossFlagIds);
}

/// The 950 needs two operations of mode 4 on the cube core for what mode 2 does in one.
void useModeTwo(ascend::KernelOp kernel) {
  for (InstructionOp op : findAll(kernel, {Opcode::CrossSet, Opcode::CrossWait})) {
    if (fixedOf(op, "mode") != kCubeAndOne)
      continue;
    if (*flagIdsOf(op).begin() >= isa::kCrossFlagIds)
      op.erase();
    else
      op.setFixed(ArrayRef<int64_t>{fixedOf(op, "pipe"), kCubeAndPair});
  }
}

std::vector<InstructionOp> findFlagUses(ascend::FunctionOp program, Opcode opcode) {
  std::vector<InstructionOp> uses = findAll(program, {opcode});
  llvm::erase_if(uses, [](InstructionOp op) { return fixedOf(op, "mode") != kCubeAndPair; });
  return uses;
}

/// Whether work on other pipes can come to follow the work of this one.
bool signalsOtherPipes(ascend::FunctionOp program, Pipe pipe) {
  return llvm::any_of(findAll(program, {Opcode::SetFlag, Opcode::Unlock, Opcode::PipeBarrier}),
                      [&](InstructionOp op) {
                        bool isBarrier = op.getOpcode() == Opcode::PipeBarrier;
                        return enumOf<Pipe>(op, "pipe") == (isBarrier ? Pipe::ALL : pipe) &&
                               op != &program.getBody()->back();
                      });
}

/// A flag that is set on the copies' own pipe announces them. If none is, or if that pipe signals
/// others, so may any flag that the cube core does not await on FIX, which frees UB.
void findAnnouncingFlags(Crossing &crossing) {
  std::set<int64_t> &flags = crossing.announcingFlags;
  for (InstructionOp set : findFlagUses(crossing.sender, Opcode::CrossSet))
    if (enumOf<Pipe>(set, "pipe") == crossing.pipe())
      flags.merge(flagIdsOf(set));
  if (!flags.empty() && !signalsOtherPipes(crossing.sender, crossing.pipe()))
    return;
  bool takesAll = flags.empty();
  std::set<int64_t> others;
  for (InstructionOp set : findFlagUses(crossing.sender, Opcode::CrossSet))
    // MTE1 reads L1, so its flags say that L1 is free.
    if (takesAll || enumOf<Pipe>(set, "pipe") != Pipe::MTE1)
      others.merge(flagIdsOf(set));
  for (InstructionOp wait : findFlagUses(crossing.receiver, Opcode::CrossWait))
    for (int64_t id : flagIdsOf(wait))
      if (others.contains(id) && (takesAll || enumOf<Pipe>(wait, "pipe") != Pipe::FIX))
        flags.insert(id);
}

bool mayBeRagged(InstructionOp copy) {
  if (copy.getOpcode() != Opcode::CopyL0CToUb ||
      enumOf<isa::UbTarget>(copy, "target") >= isa::UbTarget::split_m)
    return false;
  int64_t rowBytes = knownMultipleOf(inputOf(copy, "n")) * isa::bytesOf(enumOf<DType>(copy, "to"));
  return rowBytes % kBlockBytes != 0;
}

/// What is under way goes to distinct bytes of the destinations, so they bound both rings.
void sizeRings(ascend::KernelOp kernel, Crossing &crossing) {
  auto destinations =
      llvm::map_to_vector(crossing.copies, [](InstructionOp copy) { return inputOf(copy, "dst"); });
  int64_t bytes = crossing.fromCube
                      ? bytesBehind(kernel, isa::Memory::ub, destinations) * kVectorCores
                      : bytesBehind(kernel, isa::Memory::l1, destinations);
  crossing.records = bytes / kBlockBytes + isa::kCrossFlagIds * (kCounterMask + 1);
  // As much again may be skipped at the ring's end, and as much is being written.
  // A ragged row takes one more block.
  crossing.dataBytes = 3 * bytes * (crossing.isRagged ? 2 : 1);
}

/// The loop in which the lowering turns rows into fractals, a column of blocks at a time.
flow::ForOp packingLoopOf(InstructionOp copy) {
  auto loop = dyn_cast<flow::ForOp>(copy->getParentOp());
  if (!loop || loop.getNumResults() != 0 || ascend::constantOf(loop.getStart()) != 0 ||
      ascend::constantOf(loop.getStep()) != 1 ||
      ascend::constantOf(inputOf(copy, "bytes")) != kBlockBytes ||
      ascend::constantOf(inputOf(copy, "dstStride")) != kBlockBytes)
    return nullptr;
  auto isOutside = [&](Value value) {
    return loop.getRegion().findAncestorBlockInRegion(*value.getParentBlock()) == nullptr;
  };
  // The factor, if the address is a fixed one plus a multiple of the index.
  auto stepOf = [&](std::string_view name) -> Value {
    InstructionOp add = definedBy(inputOf(copy, name), Opcode::Add);
    InstructionOp mul = add ? definedBy(add.getInputs()[1], Opcode::Mul) : nullptr;
    bool fits = mul && isOutside(add.getInputs()[0]) && isOutside(mul.getInputs()[1]) &&
                mul.getInputs()[0] == loop.getBody()->getArgument(0);
    return fits ? mul.getInputs()[1] : Value();
  };
  bool isAlone =
      llvm::all_of(*loop.getBody(), [&](Operation &op) { return &op == copy || isPure(&op); });
  bool packs = isAlone && stepOf("dst") && stepOf("src") &&
               ascend::constantOf(stepOf("src")) == kBlockBytes &&
               isOutside(inputOf(copy, "rows")) && isOutside(inputOf(copy, "srcStride"));
  return packs ? loop : nullptr;
}

/// The address of this block's part of the buffer, from `offset` on.
Index inOwnPart(Rewriter &out, int64_t argument, int64_t bytesPerBlock, const Index &offset) {
  return out.emit(Opcode::Arg, {argument, isa::ArgumentField::value, 0}) +
         (out.emit(Opcode::BlockIdx, {}) * bytesPerBlock + offset);
}

class CrossingRewriter : Rewriter {
public:
  CrossingRewriter(const Crossing &crossing, int64_t argument, int64_t bytesPerBlock)
      : Rewriter(crossing.copies.front()->getContext()), crossing(crossing), argument(argument),
        bytesPerBlock(bytesPerBlock) {}

  void run() {
    for (InstructionOp copy : crossing.copies) {
      flow::ForOp loop = crossing.fromCube ? nullptr : packingLoopOf(copy);
      replace(loop ? loop.getOperation() : copy.getOperation(), copy,
              [&] { crossing.fromCube ? sendFromCube(copy) : sendFromVector(copy, loop); });
    }
    forAnnouncements(crossing.sender, Opcode::CrossSet, &CrossingRewriter::announce);
    forAnnouncements(crossing.receiver, Opcode::CrossWait, &CrossingRewriter::receive);
  }

private:
  using enum RecordField;

  void forAnnouncements(ascend::FunctionOp program, Opcode opcode,
                        void (CrossingRewriter::*rewrite)(InstructionOp, FlagPool &)) {
    int64_t announcing = 0;
    for (int64_t id : crossing.announcingFlags)
      announcing |= int64_t{1} << id;
    FlagPool flags(program);
    for (InstructionOp op : findFlagUses(program, opcode)) {
      if (llvm::none_of(flagIdsOf(op), [&](int64_t id) { return (announcing >> id & 1) != 0; }))
        continue;
      opcode == Opcode::CrossSet ? moveBefore(op) : moveAfter(op);
      emitIf(Index(announcing) >> input(op, "id") & 1, [&] { (this->*rewrite)(op, flags); });
    }
    flags.finish();
  }

  Index ringsOf(const Index &sender) {
    return inOwnPart(*this, argument, bytesPerBlock,
                     sender * crossing.bytesPerSender() + crossing.start);
  }
  Index ownRings() { return ringsOf(crossing.fromCube ? Index(0) : emit(Opcode::SubBlockIdx, {})); }

  Index nextRecord(const Index &offset) {
    return (offset + kRecordBytes) % (crossing.records * kRecordBytes);
  }
  void store(const Index &record, RecordField field, const Index &value) {
    emit(Opcode::Store,
         {DType::i64, isa::Memory::gm, record + 8 * static_cast<int64_t>(field), value});
  }
  Index load(const Index &record, RecordField field) {
    return emit(Opcode::Load,
                {DType::i64, isa::Memory::gm, record + 8 * static_cast<int64_t>(field)});
  }

  Index reserve(const Index &bytes) {
    Index cursor = get("pipe.cursor");
    cursor = choose(test(cursor + bytes, isa::Comparison::gt, crossing.dataBytes), 0, cursor);
    set("pipe.cursor", cursor + bytes);
    return ownRings() + crossing.records * kRecordBytes + cursor;
  }

  /// A copy's record stays open, so that the flag which usually follows can share it.
  void closeRecord(const Index &flag) {
    Index tail = get("pipe.tail");
    store(ownRings() + tail, Flag, flag);
    set("pipe.tail", nextRecord(tail));
    set("pipe.open", 0);
  }

  /// `fields` are those from Dst on.
  void record(const Indices &fields) {
    emitIf(get("pipe.open"), [&] { closeRecord(0); });
    Index record = ownRings() + get("pipe.tail");
    for (auto [index, value] : llvm::enumerate(fields))
      store(record, static_cast<RecordField>(index + 1), value);
    set("pipe.open", 1);
  }

  void ifMovesAnything(const Index &rows, const Index &bytes, function_ref<void()> body) {
    emitIf(test(least(rows, bytes), isa::Comparison::gt, 0), body);
  }

  void sendFromCube(InstructionOp copy) {
    using enum isa::UbTarget;
    Index m = input(copy, "m");
    auto type = enumOf<DType>(copy, "to");
    Index rowBytes = input(copy, "n") * isa::bytesOf(type);
    ifMovesAnything(m, rowBytes, [&] {
      bool toFractals = enumOf<isa::FixpipeFormat>(copy, "format") == isa::FixpipeFormat::nz;
      bool inFractals = toFractals && isa::drainsAsFractals(isa::Arch::dav2201, type);
      Index rows = inFractals ? ceilDiv(rowBytes, kBlockBytes) : m;
      Index bytes = inFractals ? m * kBlockBytes : rowBytes;
      Index pitch = roundUp(bytes, kBlockBytes);
      Index spareBytes = mayBeRagged(copy) ? m * kBlockBytes : Index(0);
      // The spare bytes lie a whole number of rows after the start of the last column.
      if (toFractals && !inFractals && mayBeRagged(copy))
        spareBytes = spareBytes + (pitch - kBlockBytes);
      Index staged = reserve(rows * pitch + spareBytes);

      Indices operands = operandsOf(copy, [&](Value value) { return Index(value, *this); });
      constexpr size_t kDstStride = 7, kFormat = 8;
      operands.front() = staged;
      operands[kDstStride] = pitch;
      operands[kFormat] = inFractals ? isa::FixpipeFormat::nz : isa::FixpipeFormat::nd;
      operands.back() = isa::Atomic::none;
      emit(Opcode::CopyL0CToGm, operands);

      auto target = enumOf<isa::UbTarget>(copy, "target");
      Index half = 0;
      if (target == split_m) {
        rows = rows / kVectorCores;
        half = rows * pitch;
      } else if (target == split_n) {
        half = bytes = bytes / kVectorCores;
      }
      auto send = [&](const Index &dst, const Index &src, const Indices &shape) {
        Indices fields{dst, target == aiv1 ? Index(0) : src,
                       target == aiv0 ? Index(0) : src + half};
        llvm::append_range(fields, shape);
        record(fields);
      };
      Index dst = input(copy, "dst"), dstStride = input(copy, "dstStride");
      if (!toFractals || (inFractals && !mayBeRagged(copy)))
        return send(dst, staged, {rows, bytes, pitch, dstStride});
      // The last column of fractals goes as the short rows that it holds.
      Index whole = rowBytes / kBlockBytes, rest = rowBytes % kBlockBytes;
      auto sendColumn = [&](const Index &column, const Index &width) {
        send(dst + column * dstStride, staged + column * (inFractals ? pitch : Index(kBlockBytes)),
             {m, width, inFractals ? Index(kBlockBytes) : pitch, kBlockBytes});
      };
      if (inFractals)
        emitIf(whole, [&] { send(dst, staged, {whole, bytes, pitch, dstStride}); });
      else
        emitRepeat(whole, [&](const Index &column) { sendColumn(column, kBlockBytes); });
      emitIf(rest, [&] { sendColumn(whole, rest); });
    });
  }

  /// The value in this turn of the loop.
  Index inTurn(flow::ForOp loop, Value value, int64_t turn) {
    if (value.getParentBlock() != loop.getBody())
      return {value, *this};
    if (value == loop.getBody()->getArgument(0))
      return turn;
    if (std::optional<int64_t> constant = ascend::constantOf(value))
      return *constant;
    auto op = value.getDefiningOp<InstructionOp>();
    return emit(op.getOpcode(),
                operandsOf(op, [&](Value operand) { return inTurn(loop, operand, turn); }));
  }

  void sendFromVector(InstructionOp copy, flow::ForOp loop) {
    auto operand = [&](std::string_view name, int64_t turn = 0) {
      return loop ? inTurn(loop, inputOf(copy, name), turn) : input(copy, name);
    };
    Index rows = operand("rows"), dst = operand("dst");
    Index bytes =
        loop ? Index(loop.getStop(), *this) * kBlockBytes : roundUp(operand("bytes"), kBlockBytes);
    ifMovesAnything(rows, bytes, [&] {
      Index staged = reserve(rows * bytes);
      emit(Opcode::CopyUbToGm, {staged, operand("src"), rows, bytes, operand("srcStride"), bytes,
                                DType::u8, isa::Atomic::none});
      if (loop)
        record({dst, 0, staged, rows, bytes, bytes, operand("dst", 1) - dst});
      else
        record({dst, staged, 0, rows, bytes, bytes, operand("dstStride")});
    });
  }

  Index counterOf(InstructionOp flag) { return input(flag, "id") * kCounterBits; }

  void announce(InstructionOp flag, FlagPool &flags) {
    emitIfElse(
        get("pipe.open"), [] {},
        [&] {
          Index record = ownRings() + get("pipe.tail");
          store(record, FirstSrc, 0);
          store(record, SecondSrc, 0);
        });
    closeRecord(Index(1) << counterOf(flag));
    if (auto pipe = enumOf<Pipe>(flag, "pipe"); pipe != crossing.pipe())
      flags.order(*this, crossing.pipe(), pipe);
  }

  /// A fetch pads rows to whole blocks, and only a copy out of UB is exact. So the last block of
  /// each row is put together in the spare bytes after the data, and fetched from there.
  void fetchRagged(const Indices &operands) {
    const Index &rows = operands[2], &bytes = operands[3], &stride = operands[5];
    Index rest = bytes & (kBlockBytes - 1), last = operands[0] + (bytes - rest);
    Index spare = operands[1] + rows * operands[4];
    auto step = [&](Opcode opcode, const Indices &itsOperands) {
      emit(opcode, itsOperands);
      emit(Opcode::PipeBarrier, {Pipe::ALL});
    };
    auto save = [&](const Index &length) {
      step(Opcode::CopyUbToGm,
           {spare, last, rows, length, stride, kBlockBytes, DType::u8, isa::Atomic::none});
    };
    emit(Opcode::PipeBarrier, {Pipe::ALL});
    save(kBlockBytes);
    step(Opcode::CopyGmToUb, operands);
    save(rest);
    step(Opcode::CopyGmToUb, {last, spare, rows, kBlockBytes, kBlockBytes, stride, DType::u8});
  }

  void fetch(const Index &record) {
    auto copy = [&](const Index &src, bool packs) {
      emitIf(src, [&] {
        Indices operands{load(record, Dst), src};
        if (packs)
          operands.emplace_back(DType::u8);
        for (RecordField field : {Rows, Bytes, SrcStride, DstStride})
          operands.push_back(load(record, field));
        if (!crossing.fromCube) {
          emit(packs ? Opcode::CopyGmToL1Nd2Nz : Opcode::CopyGmToL1, operands);
          return;
        }
        operands.emplace_back(DType::u8);
        emitIfElse(
            crossing.isRagged ? operands[3] & (kBlockBytes - 1) : Index(0),
            [&] { fetchRagged(operands); }, [&] { emit(Opcode::CopyGmToUb, operands); });
      });
    };
    if (crossing.fromCube)
      return copy(load(record + emit(Opcode::SubBlockIdx, {}) * 8, FirstSrc), false);
    copy(load(record, FirstSrc), false);
    copy(load(record, SecondSrc), true);
  }

  /// Reads records up to the one of this flag. Those of other flags are counted for their waits.
  void receive(InstructionOp wait, FlagPool &flags) {
    for (int64_t sender = 0; sender < crossing.senders(); ++sender) {
      std::string head = fmt::format("pipe.head{}", sender),
                  seen = fmt::format("pipe.seen{}", sender);
      emitWhile(
          [&] { return test(get(seen) >> counterOf(wait) & kCounterMask, isa::Comparison::eq, 0); },
          [&] {
            Index offset = get(head);
            Index record = ringsOf(sender) + offset;
            set(head, nextRecord(offset));
            fetch(record);
            set(seen, get(seen) + load(record, Flag));
          });
      set(seen, get(seen) - (Index(1) << counterOf(wait)));
    }
    flags.order(*this, Pipe::MTE2, enumOf<Pipe>(wait, "pipe"));
  }

  const Crossing &crossing;
  int64_t argument, bytesPerBlock;
};

int64_t addPipeBuffer(ascend::KernelOp kernel, int64_t bytesPerBlock) {
  auto arguments = llvm::to_vector(kernel.getOps<ascend::ArgumentOp>());
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  if (!arguments.empty())
    builder.setInsertionPointAfter(arguments.back());
  builder.create<ascend::ArgumentOp>(
      kernel.getLoc(), "pipe buffer", builder.getI8Type(), false,
      builder.getDictionaryAttr(
          builder.getNamedAttr("bytes_per_block", builder.getI64IntegerAttr(bytesPerBlock))));
  return std::ssize(arguments);
}

LogicalResult injectInto(ascend::KernelOp kernel) {
  useModeTwo(kernel);
  ascend::FunctionOp cube = programOf(kernel, FunctionKind::cube);
  ascend::FunctionOp vector = programOf(kernel, FunctionKind::vector);
  std::vector<Crossing> crossings{{cube, vector, true, findAll(kernel, {Opcode::CopyL0CToUb})},
                                  {vector, cube, false, findAll(kernel, {Opcode::CopyUbToL1})}};
  llvm::erase_if(crossings, [](const Crossing &crossing) { return crossing.copies.empty(); });
  int64_t bytesPerBlock = detourBytes(kernel);
  for (Crossing &crossing : crossings) {
    if (crossing.receiver)
      findAnnouncingFlags(crossing);
    if (crossing.announcingFlags.empty())
      return emitError(crossing.copies.front()->getLoc())
             << "tla.copy: on the Ascend 910B this copy goes through global memory, and the other "
                "core fetches it when it waits for a cross-core flag of mode 2; the kernel has "
                "none";
    crossing.isRagged = llvm::any_of(crossing.copies, mayBeRagged);
    sizeRings(kernel, crossing);
    crossing.start = bytesPerBlock;
    bytesPerBlock += crossing.senders() * crossing.bytesPerSender();
  }
  int64_t argument = bytesPerBlock == 0 ? 0 : addPipeBuffer(kernel, bytesPerBlock);
  detourDrainsToL1(kernel,
                   [&](Rewriter &out) { return inOwnPart(out, argument, bytesPerBlock, 0); });
  for (const Crossing &crossing : crossings)
    CrossingRewriter(crossing, argument, bytesPerBlock).run();
  // Such a wait holds up the scalar unit, whichever pipe it names.
  for (InstructionOp wait : findAll(kernel, {Opcode::CrossWait}))
    wait.setFixed(ArrayRef<int64_t>{static_cast<int64_t>(Pipe::S), fixedOf(wait, "mode")});
  return success();
}

} // namespace

LogicalResult injectPipeBuffer(ModuleOp module, const Options &) {
  for (auto kernel : module.getOps<ascend::KernelOp>())
    if (failed(injectInto(kernel)))
      return failure();
  return success();
}

} // namespace tlasim::compiler::a2
