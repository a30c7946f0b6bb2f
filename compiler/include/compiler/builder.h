#pragma once

#include "compiler/compile.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

namespace tlasim::compiler {

/// What a front end needs to know of a value's type. Fields that its kind lacks stay empty.
struct TypeInfo {
  std::string kind;
  isa::DType dtype{};
  isa::Memory memory{};
  int64_t lanes = 0;
  isa::Layout layout;
  /// In the words of a kernel's author.
  std::string description;

  bool operator==(const TypeInfo &) const = default;
};

struct StagedValue {
  /// Which builder made it, and its place there.
  uint64_t builder = 0;
  size_t index = 0;
  std::shared_ptr<TypeInfo> type;
  std::optional<int64_t> constant;
};

using StagedValues = std::vector<StagedValue>;
/// A number becomes an Int32 constant, or an Int64 if it is too large.
using StagedOperand = std::variant<StagedValue, int64_t>;
using StagedOperands = std::vector<StagedOperand>;
using StagedAttribute = std::variant<bool, int64_t, std::string, std::vector<int64_t>>;
using StagedAttributes = std::map<std::string, StagedAttribute>;

struct CacheUse {
  /// No cache if empty.
  std::filesystem::path folder;
  bool read = true;
};

struct Compiled {
  isa::Kernel kernel;
  std::string cacheKey;
  /// Empty without a cache, or if it cannot be written.
  std::filesystem::path path;
  bool fromCache = false;
};

/// Appends operations to one tla.kernel, and checks each at once. Its methods throw CompileError.
/// python/tlasim/_native/compiler.pyi describes each of them.
class KernelBuilder {
public:
  KernelBuilder(const std::string &name, bool autoSync, const std::vector<Frame> &frames);
  ~KernelBuilder();

  void setLocation(const std::vector<Frame> &frames);
  StagedValue addArgument(const isa::Argument &argument, isa::Memory memory);
  StagedValue constant(isa::DType dtype, int64_t bits);
  StagedValues op(const std::string &name, const StagedOperands &operands,
                  const StagedAttributes &attributes);

  void beginRegion(const std::string &name, const StagedOperands &operands,
                   const StagedAttributes &attributes);
  void endRegion();

  void beginIf(const StagedValue &condition);
  void beginElse();
  StagedValues endIf(const StagedValues &thenValues, const StagedValues &elseValues);

  StagedValues beginFor(const StagedOperands &bounds, const StagedValues &initial);
  StagedValues beginLoop(const StagedValues &initial);
  void loopWhile(const StagedValue &condition);
  StagedValues endLoop(const StagedValues &carried);

  std::string text() const;
  /// `amend` may add to the kernel before it is cached; all that it adds must be among `sources`.
  Compiled compile(const Options &options, const Sources &sources, const CacheUse &cache,
                   const std::function<void(isa::Kernel &)> &amend = {}) const;
  PassDumps passDumps(const Options &options) const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace tlasim::compiler
