#include "isa/binary.h"

#include "fields.h"
#include "isa/limits.h"
#include "support/error.h"
#include "support/file.h"

#include <zlib.h>

#include <map>
#include <utility>

namespace tlasim::isa {
namespace {

// The line ends and the 0x1A show a transfer in text mode, as in PNG.
constexpr std::string_view kMagic = "\x89TLA\r\n\x1A\n";
constexpr size_t kVersionAt = 8, kSizeAt = 12, kChecksumAt = 16, kHeaderBytes = 20;

uint32_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef *>(bytes.data()), bytes.size());
}

void appendWord(std::string &bytes, uint32_t word) {
  for (int shift = 0; shift < 32; shift += 8)
    bytes += static_cast<char>(word >> shift);
}

uint32_t wordAt(std::string_view bytes, size_t offset) {
  uint32_t word = 0;
  for (size_t i = 0; i < 4; ++i)
    word |= uint32_t{static_cast<uint8_t>(bytes[offset + i])} << (8 * i);
  return word;
}

template <class T>
concept Number = std::integral<T> || NamedEnum<T>;

template <class Record> size_t fieldCount(const Record &record) {
  size_t count = 0;
  visitFields(record, [&](std::string_view, const auto &) { ++count; });
  return count;
}

class Writer {
public:
  std::string write(const Kernel &kernel) && {
    std::vector<std::string> mnemonics;
    for (const Function &function : kernel.functions)
      for (const Instruction &instruction : function.code)
        if (codes.try_emplace(instruction.opcode, mnemonics.size()).second)
          mnemonics.emplace_back(infoOf(instruction.opcode).mnemonic);
    put(mnemonics);
    putRecord(kernel);
    visitTables(kernel, [&](std::string_view, const auto &table) {
      put(table.size());
      for (const auto &record : table)
        putRecord(record);
    });
    return std::move(bytes);
  }

private:
  /// Zigzag LEB128.
  template <Number T> void put(T number) {
    auto value = static_cast<int64_t>(number);
    uint64_t rest = static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
    for (; rest >= 0x80; rest >>= 7)
      bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }

  void put(const std::string &text) {
    put(text.size());
    bytes += text;
  }

  void put(const Operand &operand) {
    put(operand.isRegister);
    put(operand.value);
  }

  void put(const Instruction &instruction) {
    put(codes.at(instruction.opcode));
    put(instruction.location);
    put(instruction.operands);
  }

  template <class T> void put(const std::vector<T> &items) {
    put(items.size());
    for (const T &item : items)
      put(item);
  }

  template <class Record> void putRecord(const Record &record) {
    put(fieldCount(record));
    visitFields(record, [&](std::string_view, const auto &field) { put(field); });
    if constexpr (std::same_as<Record, Function>)
      put(record.code);
  }

  std::string bytes;
  std::map<Opcode, size_t> codes;
};

class Reader {
public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}

  Kernel read() {
    std::vector<std::string> mnemonics;
    take(mnemonics);
    for (const std::string &mnemonic : mnemonics) {
      std::optional<Opcode> opcode = findOpcode(mnemonic);
      if (!opcode)
        needsNewer(fmt::format("the instruction '{}'", mnemonic));
      opcodes.push_back(*opcode);
    }
    Kernel kernel;
    takeRecord(kernel);
    visitTables(kernel, [&](std::string_view, auto &table) {
      for (size_t left = rest.empty() ? 0 : count(); left > 0; --left)
        takeRecord(table.emplace_back());
    });
    if (!rest.empty())
      malformed();
    return kernel;
  }

private:
  [[noreturn]] static void malformed() { throw InputError("the content is malformed"); }

  [[noreturn]] static void needsNewer(const std::string &what) {
    throw InputError("it uses {}, which needs a newer tla-sim", what);
  }

  int64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
      auto byte = static_cast<uint8_t>(rest.front());
      rest.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80)
        return static_cast<int64_t>(value >> 1 ^ -(value & 1));
    }
    malformed();
  }

  /// Every item takes a byte at least, which bounds what a false count can allocate.
  size_t count() {
    auto value = static_cast<size_t>(number());
    if (value > rest.size())
      malformed();
    return value;
  }

  template <std::integral T> void take(T &field) {
    int64_t value = number();
    field = static_cast<T>(value);
    if (static_cast<int64_t>(field) != value)
      malformed();
  }

  template <NamedEnum E> void take(E &field) {
    int64_t value = number();
    if (static_cast<size_t>(value) >= enumInfo(field).values.size())
      needsNewer(fmt::format("{} {}", enumInfo(field).name, value));
    field = static_cast<E>(value);
  }

  void take(std::string &text) {
    size_t size = count();
    text = rest.substr(0, size);
    rest.remove_prefix(size);
  }

  void take(Operand &operand) {
    take(operand.isRegister);
    take(operand.value);
  }

  void take(Instruction &instruction) {
    auto code = static_cast<size_t>(number());
    if (code >= opcodes.size())
      malformed();
    instruction.opcode = opcodes[code];
    take(instruction.location);
    take(instruction.operands);
    const OpcodeInfo &info = infoOf(instruction.opcode);
    for (size_t i = instruction.operands.size(); i < info.requiredOperands(); ++i)
      instruction.operands.push_back(defaultOperand(info.operands[i]));
  }

  template <class T> void take(std::vector<T> &items) {
    for (size_t left = count(); left > 0; --left)
      take(items.emplace_back());
  }

  template <class Record> void takeRecord(Record &record) {
    size_t stored = count();
    if (stored > fieldCount(record))
      needsNewer("an unknown field");
    size_t index = 0;
    visitFields(record, [&](std::string_view, auto &field) {
      if (index++ < stored)
        take(field);
    });
    if constexpr (std::same_as<Record, Function>)
      take(record.code);
  }

  std::string_view rest;
  std::vector<Opcode> opcodes;
};

std::string_view checkedPayload(std::string_view bytes) {
  if (bytes.empty())
    throw InputError("the file is empty");
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size())))
    throw InputError("not a kernel.bin: it does not start with the magic bytes");
  if (bytes.size() < kHeaderBytes)
    throw InputError("truncated: it ends inside the header");
  uint32_t version = wordAt(bytes, kVersionAt);
  if (version > kBinaryVersion)
    throw InputError("format version {} is newer than this tla-sim, which reads up to version {}",
                     version, kBinaryVersion);
  if (version == 0)
    throw InputError("altered: there is no format version 0");
  size_t expected = kHeaderBytes + wordAt(bytes, kSizeAt);
  if (bytes.size() != expected)
    throw InputError("{}: it has {} bytes, and its header says {}",
                     bytes.size() < expected ? "truncated" : "altered", bytes.size(), expected);
  std::string_view payload = bytes.substr(kHeaderBytes);
  if (checksum(payload) != wordAt(bytes, kChecksumAt))
    throw InputError("altered or damaged: the checksum does not match");
  return payload;
}

} // namespace

std::string encodeKernel(const Kernel &kernel) {
  std::string payload = Writer().write(kernel);
  if (payload.size() > kMaxKernelFileBytes - kHeaderBytes)
    throw InputError("kernel '{}' is larger than the limit of {} bytes", kernel.name,
                     kMaxKernelFileBytes);
  std::string bytes(kMagic);
  appendWord(bytes, kBinaryVersion);
  appendWord(bytes, payload.size());
  appendWord(bytes, checksum(payload));
  return bytes + payload;
}

Kernel decodeKernel(std::string_view bytes, std::string_view fileName) {
  try {
    Kernel kernel = Reader(checkedPayload(bytes)).read();
    validate(kernel);
    return kernel;
  } catch (const InputError &error) {
    throw InputError("{}: {}", fileName, error.what());
  }
}

Kernel loadKernel(const std::filesystem::path &path) {
  return decodeKernel(readFile(path, kMaxKernelFileBytes), path.string());
}

void saveKernel(const Kernel &kernel, const std::filesystem::path &path) {
  writeFile(path, encodeKernel(kernel));
}

} // namespace tlasim::isa
