#pragma once

#include "isa/types.h"
#include "traces/finding.h"

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

/// trace.h5, which docs/formats.md describes field by field. Times are cycles.
namespace tlasim::traces {

/// An event's place in the trace.
using Row = int64_t;
constexpr Row kNoRow = -1;

/// One instruction that went through a pipe. Small numbers index the tables of RunDescription.
struct Event {
  int64_t issue = 0, start = 0, end = 0;
  /// How long it held its pipe before `start`, waiting, and after it, working.
  int64_t stall = 0, busy = 0;
  /// The scalar unit's work since it issued the instruction before.
  int64_t scalar = 0;
  Row waitedFor = kNoRow;
  uint32_t sequence = 0;
  uint32_t bytes = 0, l2Bytes = 0, hbmBytes = 0, l2MissBytes = 0, macs = 0;
  uint32_t address = 0;
  int32_t location = -1, line = 0, scalarLocation = -1;
  uint32_t subject = 0;
  uint16_t core = 0, block = 0, operation = 0, src = 0, dst = 0;
  isa::Pipe pipe{};

  int64_t ready() const { return start - stall; }
  int64_t released() const { return start + busy; }
};

struct ChipPeaks {
  std::string name;
  int64_t clusters = 0;
  double clockMhz = 0, l2GbPerSecond = 0, hbmGbPerSecond = 0;
  struct Amount {
    std::string name;
    int64_t value = 0;
  };
  /// Bytes by memory, and multiply-adds per cycle and core by the subject of an mmad.
  std::vector<Amount> memories, macsPerCycle;
};

struct TracedCore {
  std::string name;
  int64_t cluster = 0;
  /// 0 for the cube core, then the vector cores.
  int64_t slot = 0;

  isa::FunctionKind kind() const {
    return slot == 0 ? isa::FunctionKind::cube : isa::FunctionKind::vector;
  }
};

struct TracedSource {
  std::string path, text;
};

struct TracedLocation {
  int64_t file = 0, line = 0;
  std::string function;
  int64_t caller = -1;
};

/// A tensor, an allocation, or without a name the rest of a memory.
struct Buffer {
  std::string name, memory;
  int64_t address = 0, bytes = 0, location = -1;
  /// An allocation's lifetime, as in isa::Allocation.
  int64_t firstStep = 0, lastStep = 0, firstUse = -1, lastUse = -1;
};

struct VectorInstruction {
  std::string text;
  int64_t location = -1, depth = 0;
  std::string port;
  double issueCycles = 0, latencyCycles = 0;
  int64_t live = 0;
  bool spill = false;
};

struct BankConflict {
  int64_t first = 0, second = 0;
  double cycles = 0;
};

struct VectorFunction {
  std::string name, kind;
  int64_t subject = 0, location = -1;
  int64_t vectorRegisters = 0, maskRegisters = 0;
  std::vector<VectorInstruction> code;
  /// Over all calls.
  int64_t issued = 0;
  std::vector<BankConflict> conflicts;
};

/// All of a trace but its events.
struct RunDescription {
  std::string kernel;
  int64_t blockCount = 0, cycles = 0;
  bool finished = false;
  ChipPeaks chip;
  std::vector<TracedCore> cores;
  std::vector<TracedSource> sources;
  std::vector<TracedLocation> locations;
  std::vector<Buffer> buffers;
  std::vector<std::string> operations, subjects;
  std::vector<VectorFunction> vectorFunctions;
  std::vector<Finding> findings;
  /// The events that were next in their pipes when the run stopped. They come last.
  int64_t unfinished = 0;
};

class EventSink {
public:
  virtual ~EventSink() = default;
  /// An event comes after those before it in its pipe, and after the one that it waited for.
  virtual Row add(const Event &event) = 0;
};

/// Writes the events as `run` gives them, in constant memory; the file whole or not at all.
void writeTrace(const std::filesystem::path &path,
                const std::function<RunDescription(EventSink &)> &run);

struct Trace : RunDescription {
  /// The file's name.
  std::string label;
  std::vector<Event> events;
};

/// Every index and time of the result is in range. Throws InputError, naming the file and cause.
Trace readTrace(const std::filesystem::path &path);

} // namespace tlasim::traces
