#include "trace_description.h"

#include "support/error.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <concepts>
#include <utility>

namespace tlasim::traces {
namespace {

template <class Record, class Of>
concept Is = std::same_as<std::remove_const_t<Record>, Of>;

// Each record lists its fields once, for writing and for reading.
// clang-format off
void fields(Is<ChipPeaks::Amount> auto &r, auto &&f) { f("name", r.name); f("value", r.value); }
void fields(Is<ChipPeaks> auto &r, auto &&f) {
  f("name", r.name); f("clusters", r.clusters); f("clock_mhz", r.clockMhz);
  f("l2_gb_per_s", r.l2GbPerSecond); f("hbm_gb_per_s", r.hbmGbPerSecond);
  f("memories", r.memories); f("macs_per_cycle", r.macsPerCycle);
}
void fields(Is<TracedCore> auto &r, auto &&f) {
  f("name", r.name); f("cluster", r.cluster); f("slot", r.slot);
}
void fields(Is<TracedSource> auto &r, auto &&f) { f("path", r.path); f("text", r.text); }
void fields(Is<TracedLocation> auto &r, auto &&f) {
  f("file", r.file); f("line", r.line); f("function", r.function); f("caller", r.caller);
}
void fields(Is<Buffer> auto &r, auto &&f) {
  f("name", r.name); f("memory", r.memory); f("address", r.address); f("bytes", r.bytes);
  f("location", r.location); f("first_step", r.firstStep); f("last_step", r.lastStep);
  f("first_use", r.firstUse); f("last_use", r.lastUse);
}
void fields(Is<VectorInstruction> auto &r, auto &&f) {
  f("text", r.text); f("location", r.location); f("depth", r.depth); f("port", r.port);
  f("issue_cycles", r.issueCycles); f("latency_cycles", r.latencyCycles); f("live", r.live);
  f("spill", r.spill);
}
void fields(Is<BankConflict> auto &r, auto &&f) {
  f("first", r.first); f("second", r.second); f("cycles", r.cycles);
}
void fields(Is<VectorFunction> auto &r, auto &&f) {
  f("name", r.name); f("kind", r.kind); f("subject", r.subject); f("location", r.location);
  f("vector_registers", r.vectorRegisters); f("mask_registers", r.maskRegisters);
  f("code", r.code); f("issued", r.issued); f("conflicts", r.conflicts);
}
void lineFields(auto &r, auto &&f) {
  f("file", r.file); f("line", r.line); f("function", r.function); f("text", r.text);
}
void fields(Is<SourceLine> auto &r, auto &&f) { lineFields(r, f); }
void fields(Is<FindingLocation> auto &r, auto &&f) {
  lineFields(r, f); f("note", r.note); f("callers", r.callers);
  f("core", r.core); f("pipe", r.pipe); f("block", r.block); f("iterations", r.iterations);
  f("sequence", r.sequence);
}
void fields(Is<Finding> auto &r, auto &&f) {
  f("kind", r.kind); f("severity", r.severity); f("message", r.message);
  f("locations", r.locations); f("fix", r.fix); f("count", r.count);
  f("buffer", r.buffer); f("first_byte", r.firstByte); f("end_byte", r.endByte);
}
void fields(Is<RunDescription> auto &r, auto &&f) {
  f("kernel", r.kernel); f("block_num", r.blockCount); f("cycles", r.cycles);
  f("finished", r.finished); f("unfinished", r.unfinished); f("chip", r.chip); f("cores", r.cores);
  f("sources", r.sources); f("locations", r.locations); f("buffers", r.buffers);
  f("operations", r.operations); f("subjects", r.subjects);
  f("vector_functions", r.vectorFunctions); f("findings", r.findings);
}
// clang-format on

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::same_as<T, std::string>;

template <class T> Json encode(const T &value) {
  if constexpr (Plain<T>) {
    return value;
  } else if constexpr (NamedEnum<T>) {
    return nameOf(value);
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto &element : value)
      list.push_back(encode(element));
    return list;
  } else {
    Json object = Json::object();
    fields(value, [&](const char *name, const auto &field) { object[name] = encode(field); });
    return object;
  }
}

/// A trace may lack these, which then keep their defaults.
bool isOptionalKey(std::string_view key) {
  return key == "first_step" || key == "last_step" || key == "first_use" || key == "last_use";
}

template <class T> void decode(const Json &json, const char *name, T &value) {
  if constexpr (Plain<T>) {
    if (std::is_integral_v<T> && json.is_number_float())
      throw InputError("'{}' must be an integer", name);
    json.get_to(value);
    if constexpr (std::signed_integral<T>)
      if (json.is_number_unsigned() ? std::cmp_not_equal(json.get<uint64_t>(), value)
                                    : json.get<int64_t>() != value)
        throw InputError("'{}' is out of range", name);
  } else if constexpr (NamedEnum<T>) {
    std::optional<T> known = parseEnum<T>(json.get<std::string>());
    if (!known)
      throw InputError("the {} {} is unknown to this release", name, dump(json));
    value = *known;
  } else if constexpr (std::ranges::range<T>) {
    for (const Json &element : json.get_ref<const Json::array_t &>())
      decode(element, name, value.emplace_back());
  } else {
    fields(value, [&](const char *key, auto &field) {
      if (json.contains(key) || !isOptionalKey(key))
        decode(json.at(key), key, field);
    });
  }
}

void requireIndex(int64_t index, int64_t least, size_t size, const char *what) {
  if (index < least || index >= static_cast<int64_t>(size))
    throw InputError("{} {} does not exist", what, index);
}

void validateNumbers(const RunDescription &run) {
  constexpr int64_t kMostCycles = int64_t{1} << 52;
  const ChipPeaks &chip = run.chip;
  auto isRate = [](double rate) { return rate >= 1 && rate <= 1e9; };
  bool hasRates = isRate(chip.clockMhz) && isRate(chip.l2GbPerSecond) &&
                  isRate(chip.hbmGbPerSecond) &&
                  std::ranges::all_of(chip.macsPerCycle, isRate, &ChipPeaks::Amount::value);
  if (!hasRates || chip.clusters < 1 || chip.clusters > UINT16_MAX)
    throw InputError("the chip has an impossible rate or number of clusters");
  if (run.cycles < 0 || run.cycles > kMostCycles || run.unfinished < 0 ||
      run.cycles > kMostSummedCycles / (std::ssize(run.cores) + 1))
    throw InputError("the run has {} cycles and {} unfinished events", run.cycles, run.unfinished);
  if (run.blockCount < 0 || run.blockCount > isa::kMaxBlocks)
    throw InputError("the run has {} blocks", run.blockCount);
  for (const VectorFunction &function : run.vectorFunctions)
    for (const BankConflict &conflict : function.conflicts)
      if (conflict.cycles < 0 || conflict.cycles > kMostCycles)
        throw InputError("a bank conflict takes {} cycles", conflict.cycles);
}

void validateIndices(const RunDescription &run) {
  auto requireLocation = [&](int64_t id) {
    requireIndex(id, -1, run.locations.size(), "location");
  };
  for (size_t i = 0; i < run.locations.size(); ++i) {
    requireIndex(run.locations[i].file, 0, run.sources.size(), "source");
    requireIndex(run.locations[i].caller, -1, i, "caller");
  }
  for (const TracedCore &core : run.cores) {
    requireIndex(core.cluster, 0, run.chip.clusters, "cluster");
    requireIndex(core.slot, 0, 3, "slot");
  }
  for (const Buffer &buffer : run.buffers)
    for (int64_t location : {buffer.location, buffer.firstUse, buffer.lastUse})
      requireLocation(location);
  for (const VectorFunction &function : run.vectorFunctions) {
    requireIndex(function.subject, 0, run.subjects.size(), "subject");
    requireLocation(function.location);
    for (const VectorInstruction &instruction : function.code)
      requireLocation(instruction.location);
    for (const BankConflict &conflict : function.conflicts)
      for (int64_t buffer : {conflict.first, conflict.second})
        requireIndex(buffer, 0, run.buffers.size(), "buffer");
  }
}

} // namespace

Json toJson(const RunDescription &run) { return encode(run); }

Json parseJson(std::string_view text) {
  // With a callback for this, the library's parser takes quadratic time over a list of objects.
  constexpr int64_t kMaxDepth = 16;
  int64_t depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '\\')
      ++at;
    else if (c == '"')
      isInString = !isInString;
    else if (!isInString && (c == ']' || c == '}'))
      --depth;
    else if (!isInString && (c == '[' || c == '{') && ++depth > kMaxDepth)
      throw InputError("it is nested too deeply");
  }
  return Json::parse(text);
}

int64_t integerOf(const Json &json, const char *name) {
  int64_t value = 0;
  decode(json, name, value);
  return value;
}

RunDescription parseDescription(std::string_view text) {
  RunDescription run;
  try {
    decode(parseJson(text), "run", run);
  } catch (const Json::exception &error) {
    throw InputError("{}", error.what());
  }
  validateNumbers(run);
  validateIndices(run);
  return run;
}

std::string dump(const Json &json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace tlasim::traces
