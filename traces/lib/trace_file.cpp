#include "deflate.h"
#include "hdf5_file.h"
#include "support/error.h"
#include "support/interrupt.h"
#include "support/memory.h"
#include "trace_description.h"
#include "trace_format.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace tlasim::traces {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kChunkRows = 8192;
constexpr int64_t kMaxEvents = int64_t{1} << 28;
/// The analysis keeps about as much again as the events.
constexpr int64_t kBytesPerReadEvent = 2 * sizeof(Event);
/// Shorter planes are not worth packing on their own.
constexpr size_t kLeastPieceBytes = 1024;

struct Column {
  const char *name;
  size_t offset, bytes;
  hid_t type;
};

template <class T> hid_t typeOf() {
  switch (sizeof(T)) {
  case 1:
    return H5T_STD_U8LE;
  case 2:
    return H5T_STD_U16LE;
  case 4:
    return std::is_signed_v<T> ? H5T_STD_I32LE : H5T_STD_U32LE;
  default:
    return H5T_STD_I64LE;
  }
}

std::vector<Column> listColumns() {
#define COLUMN(name, field)                                                                        \
  Column { name, offsetof(Event, field), sizeof(Event::field), typeOf<decltype(Event::field)>() }
  return {COLUMN("core", core),
          COLUMN("pipe", pipe),
          COLUMN("block", block),
          COLUMN("sequence", sequence),
          COLUMN("operation", operation),
          COLUMN("subject", subject),
          COLUMN("location", location),
          COLUMN("line", line),
          COLUMN("issue", issue),
          COLUMN("start", start),
          COLUMN("end", end),
          COLUMN("stall", stall),
          COLUMN("busy", busy),
          COLUMN("waited_for", waitedFor),
          COLUMN("scalar", scalar),
          COLUMN("scalar_location", scalarLocation),
          COLUMN("bytes", bytes),
          COLUMN("src", src),
          COLUMN("dst", dst),
          COLUMN("address", address),
          COLUMN("l2_bytes", l2Bytes),
          COLUMN("l2_miss_bytes", l2MissBytes),
          COLUMN("hbm_bytes", hbmBytes),
          COLUMN("macs", macs)};
#undef COLUMN
}

/// Shuffles and deflates each chunk itself, straight from the rows.
class ColumnWriter final : public EventSink {
public:
  explicit ColumnWriter(hdf5::Writer &file)
      : file(file), group(file.group(file.root(), "events")) {}

  Row add(const Event &event) override {
    if (rows.size() == kChunkRows) {
      flush();
      if (written == kMaxEvents)
        throw InputError("a trace may hold {} events, and this run has more", kMaxEvents);
    }
    rows.push_back(event);
    return written + std::ssize(rows) - 1;
  }

  void flush() {
    // A short trace is one chunk of its own length.
    size_t chunkRows = written == 0 ? std::max<size_t>(rows.size(), 1) : kChunkRows;
    for (size_t i = datasets.size(); i < columns.size(); ++i)
      datasets.push_back(file.column(group, columns[i].name, columns[i].type, chunkRows));
    if (rows.empty())
      return;
    shuffle(chunkRows);
    for (size_t i = 0; i < columns.size(); ++i) {
      auto own =
          std::span(planes).subspan(columns[i].offset * chunkRows, columns[i].bytes * chunkRows);
      file.appendChunk(datasets[i], written, rows.size(),
                       deflater.deflated(own, std::max(chunkRows, kLeastPieceBytes)));
    }
    written += std::ssize(rows);
    rows.clear();
  }

private:
  /// Plane p holds byte p of every row, which is HDF5's shuffle filter for all columns at once.
  void shuffle(size_t chunkRows) {
    constexpr size_t kRowsInCache = 128;
    planes.assign(sizeof(Event) * chunkRows, std::byte{});
    const auto *bytes = reinterpret_cast<const std::byte *>(rows.data());
    for (size_t first = 0; first < rows.size(); first += kRowsInCache) {
      size_t end = std::min(first + kRowsInCache, rows.size());
      for (size_t plane = 0; plane < sizeof(Event); ++plane) {
        std::byte *to = &planes[plane * chunkRows];
        for (size_t row = first; row < end; ++row)
          to[row] = bytes[row * sizeof(Event) + plane];
      }
    }
  }

  hdf5::Writer &file;
  hdf5::Handle group;
  std::vector<Column> columns = listColumns();
  std::vector<hdf5::Handle> datasets;
  std::vector<Event> rows;
  std::vector<std::byte> planes;
  Deflater deflater;
  Row written = 0;
};

std::vector<Event> readEvents(const hdf5::Reader &file, const std::filesystem::path &path) {
  hdf5::Handle group = file.group(file.root(), "events");
  std::vector<Column> columns = listColumns();
  size_t count = file.rowsOf(group, columns.front().name, columns.front().type);
  for (const Column &column : columns)
    if (file.rowsOf(group, column.name, column.type) != count)
      file.failDamaged(fmt::format("/events/{} has another length than /events/core", column.name));
  if (int64_t most = std::min(kMaxEvents, hostMemoryBytes() / kBytesPerReadEvent);
      std::cmp_greater(count, most))
    throw InputError("{}: has {} events, but this machine can read {} at most", path.string(),
                     count, most);
  std::vector<Event> events(count);
  for (const Column &column : columns) {
    if (isInterrupted())
      throw InputError("{}: reading was interrupted", path.string());
    std::vector<std::byte> values = file.column(group, column.name, column.type);
    for (size_t row = 0; row < events.size(); ++row)
      std::memcpy(reinterpret_cast<std::byte *>(&events[row]) + column.offset,
                  &values[row * column.bytes], column.bytes);
  }
  return events;
}

/// The first column whose value is impossible, or null.
const char *findImpossible(const Trace &trace, Row row) {
  const Event &event = trace.events[row];
  auto within = [](int64_t value, int64_t least, int64_t most) {
    return least <= value && value <= most;
  };
  auto indexes = [&](int64_t value, const auto &table, int64_t least = 0) {
    return within(value, least, std::ssize(table) - 1);
  };
  if (!within(event.start, 0, trace.cycles))
    return "start";
  const std::initializer_list<std::pair<const char *, bool>> checks{
      {"core", indexes(event.core, trace.cores)},
      {"pipe", event.pipe < isa::Pipe::ALL},
      {"operation", indexes(event.operation, trace.operations)},
      {"subject", indexes(event.subject, trace.subjects)},
      {"location", indexes(event.location, trace.locations, -1)},
      {"scalar_location", indexes(event.scalarLocation, trace.locations, -1)},
      {"src", indexes(event.src, trace.buffers)},
      {"dst", indexes(event.dst, trace.buffers)},
      {"waited_for", within(event.waitedFor, kNoRow, row - 1)},
      {"issue", within(event.issue, 0, event.start)},
      {"scalar", within(event.scalar, 0, event.issue)},
      {"stall", within(event.stall, 0, event.start)},
      {"end", within(event.end, event.start, trace.cycles)},
      {"busy", within(event.busy, 0, trace.cycles - event.start)}};
  for (auto [name, holds] : checks)
    if (!holds)
      return name;
  return nullptr;
}

} // namespace

void writeTrace(const std::filesystem::path &path,
                const std::function<RunDescription(EventSink &)> &run) {
  std::string description;
  hdf5::Writer::write(path, kTraceFormat, {}, [&](hdf5::Writer &file) {
    ColumnWriter events(file);
    description = dump(toJson(run(events)));
    events.flush();
    file.checkedBytes(file.root(), "run", std::as_bytes(std::span(description)));
  });
}

Trace readTrace(const std::filesystem::path &path) {
  hdf5::Reader file(path, kTraceFormat);
  TensorStorage storage;
  std::span<std::byte> text = file.bytes(file.root(), "run", storage);
  Trace trace{{}, path.filename().string(), readEvents(file, path)};
  try {
    static_cast<RunDescription &>(trace) =
        parseDescription({reinterpret_cast<const char *>(text.data()), text.size()});
  } catch (const InputError &error) {
    file.failDamaged(fmt::format("/run: {}", error.what()));
  }
  int64_t cycles = 0;
  for (Row row = 0; row < std::ssize(trace.events); ++row) {
    if (const char *column = findImpossible(trace, row))
      file.failDamaged(fmt::format("/events/{} is out of range in row {}", column, row));
    const Event &event = trace.events[row];
    cycles += event.scalar + std::max(event.end, event.released()) - event.ready();
    if (cycles > kMostSummedCycles)
      file.failDamaged(fmt::format("its events take more than {} cycles", kMostSummedCycles));
  }
  return trace;
}

} // namespace tlasim::traces
