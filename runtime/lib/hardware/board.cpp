#include "hardware/board_state.h"
#include "runtime/relocate.h"
#include "sim/grid.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

namespace tlasim::runtime {
namespace {

constexpr double kMaxTimeoutSeconds = 2e6;
constexpr int kMaxRuns = 1000;

isa::Arch archOfBoard(std::string_view name) {
  if (name.starts_with("Ascend950") || name.starts_with("Ascend910_95"))
    return isa::Arch::dav3510;
  // Without a number after it, "Ascend910B" is a part of the first generation.
  if (name.starts_with("Ascend910_93") || (name.starts_with("Ascend910B") && name != "Ascend910B"))
    return isa::Arch::dav2201;
  throw DeviceError("the board is an '{}', but kernels need an Ascend 950, 910B or 910_93", name);
}

std::unique_ptr<Board::State> findCann() {
  std::vector<std::string> missing;
  std::optional<acl::Library> library;
  try {
    library.emplace();
  } catch (const DeviceError &error) {
    missing.emplace_back(error.what());
  }
  std::optional<std::filesystem::path> compiler = findBisheng();
  if (!compiler)
    missing.emplace_back("the compiler bisheng is neither on PATH nor under ASCEND_HOME_PATH");
  if (!library || !compiler)
    throw DeviceError("running on a board needs CANN: {}. Install it, and source its set_env.sh",
                      fmt::join(missing, "; "));
  return std::make_unique<Board::State>(*library, *compiler);
}

void startAcl(Board::State &state) {
  const acl::Library &library = state.library;
  acl::Status status = library.aclInit.call(nullptr);
  if (status == acl::kSuccess)
    state.releases.add([&library] { library.check(library.aclFinalize); });
  else if (status != acl::kAlreadyInitialized)
    library.fail(library.aclInit.name, status);
  status = library.aclrtGetDeviceCount.call(&state.deviceCount);
  if (status != acl::kSuccess)
    throw DeviceError("no Ascend board was found: aclrtGetDeviceCount failed with {}",
                      library.describe(status));
  if (state.deviceCount == 0)
    throw DeviceError("no Ascend board was found: CANN counts 0 devices");
}

void checkGeneration(const Board::State &board, const isa::Kernel &kernel) {
  if (kernel.arch != board.arch)
    throw DeviceError("kernel '{}' is for the {} (--npu-arch {}), but the board is an {} "
                      "(--npu-arch {})",
                      kernel.name, chipName(kernel.arch), isa::archNumber(kernel.arch), board.name,
                      isa::archNumber(board.arch));
}

class BoardDevice final : public Device {
public:
  BoardDevice(Board::State &board, BoardOptions options)
      : board(board), options(std::move(options)) {}

private:
  Result runChecked(const isa::Kernel &kernel, const Launch &launch) override {
    checkGeneration(board, kernel);
    // The order in which waiting blocks get their cores is not documented.
    if (int64_t resident = sim::residentBlocks(kernel, board.cubeCores);
        kernel.clusterBlocks() > 1 && launch.blockCount > resident)
      throw InputError("a board keeps clusters together only if all blocks are resident: the "
                       "launch has {}, and this {} runs {} at once",
                       launch.blockCount, board.name, resident);
    std::lock_guard lock(board.mutex);
    board.enter(options.device);
    return launchOnBoard(board, kernel, launch, options);
  }

  Board::State &board;
  BoardOptions options;
};

} // namespace

void checkBoardOptions(const BoardOptions &options) {
  if (options.runs < 1 || options.runs > kMaxRuns)
    throw InputError("the number of runs must be from 1 to {}, got {}", kMaxRuns, options.runs);
  if (!(options.timeoutSeconds > 0 && options.timeoutSeconds <= kMaxTimeoutSeconds))
    throw InputError("the timeout must be above 0 and at most {:.0f} seconds, got {}",
                     kMaxTimeoutSeconds, options.timeoutSeconds);
}

int32_t timeoutMilliseconds(const BoardOptions &options) {
  return static_cast<int32_t>(std::ceil(options.timeoutSeconds * 1000));
}

Board::State::State(const acl::Library &library, std::filesystem::path compiler)
    : library(library), compiler(std::move(compiler)), process(getpid()) {}

void Board::State::enter(int device) {
  if (isClosed)
    throw DeviceError("the board has been closed");
  if (process != getpid())
    throw DeviceError("CANN cannot be used after a fork; start processes with 'spawn'");
  if (device < 0 || static_cast<uint32_t>(device) >= deviceCount)
    throw DeviceError("there is no device {}: CANN counts {}", device, deviceCount);
  int32_t current = 0;
  acl::Status status = library.aclrtGetDevice.call(&current);
  if (status != acl::kSuccess && status != acl::kNoContext)
    library.fail(library.aclrtGetDevice.name, status);
  if (status == acl::kSuccess && current == device)
    return;
  library.check(library.aclrtSetDevice, device);
  releases.add([this, device] { library.check(library.aclrtResetDevice, device); });
}

const BuiltKernel &Board::State::build(const isa::Kernel &kernel) {
  std::string source = boardSource(kernel);
  return built.try_emplace(source, compiler, kernel, source).first->second;
}

Board::Board(int device) : state(findCann()) {
  const acl::Library &library = state->library;
  startAcl(*state);
  state->enter(device);
  const char *name = library.aclrtGetSocName.call();
  if (name == nullptr)
    throw DeviceError("aclrtGetSocName failed, so the kind of board is not known");
  state->name = name;
  state->arch = archOfBoard(name);
  library.check(library.aclrtGetDeviceInfo, static_cast<uint32_t>(device), acl::kCubeCores,
                &state->cubeCores);
}

Board::~Board() {
  // What a forked child sees is still its parent's.
  if (state->process != getpid())
    std::ignore = state.release();
}

void Board::close() {
  if (state->process != getpid())
    return;
  std::lock_guard lock(state->mutex);
  state->isClosed = true;
  state->built.clear();
  state->releases.finish();
}

const std::string &Board::name() const { return state->name; }
isa::Arch Board::arch() const { return state->arch; }
int64_t Board::cubeCores() const { return state->cubeCores; }

void Board::checkRuns(const isa::Kernel &kernel) const { checkGeneration(*state, kernel); }

std::unique_ptr<Device> Board::device(BoardOptions options) {
  checkBoardOptions(options);
  return std::make_unique<BoardDevice>(*state, std::move(options));
}

Launch Board::copyToHost(const Launch &launch, const BoardOptions &options,
                         traces::TensorStorage &storage) {
  checkBoardOptions(options);
  std::lock_guard lock(state->mutex);
  const acl::Library &library = state->library;
  state->enter(options.device);
  if (options.stream)
    library.check(library.aclrtSynchronizeStreamWithTimeout, callersStream(options),
                  timeoutMilliseconds(options));
  return relocate(
      launch, [&](size_t argument) { return isOnDevice(options, argument); },
      [&](std::span<std::byte> buffer) {
        std::span<std::byte> copy = storage.allocate(std::ssize(buffer), "a tensor of the board");
        library.check(library.aclrtMemcpy, copy.data(), copy.size(), buffer.data(), buffer.size(),
                      acl::kToHost);
        return copy.data();
      });
}

} // namespace tlasim::runtime
