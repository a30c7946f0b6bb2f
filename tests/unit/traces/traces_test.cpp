#include "support/error.h"
#include "support/file.h"
#include "traces/case.h"
#include "traces/finding.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace tlasim::traces {
namespace {

namespace fs = std::filesystem;

TEST(Finding, ReadsLikeACompilersError) {
  Finding finding{FindingKind::race, Severity::warning, "two writes meet"};
  finding.locations = {{{"k.py", 7, "store", "t.store(v)"}, "", {{"k.py", 20, "main", "store()"}}},
                       {{"other.py", 3}, "also writes here"}};
  finding.fix = "add a flag";
  finding.count = 4;
  EXPECT_EQ(formatFinding(finding), "k.py:7: warning: two writes meet [race] (4 times)\n"
                                    "     7 | t.store(v)\n"
                                    "k.py:20: note: called from main\n"
                                    "    20 | store()\n"
                                    "other.py:3: note: also writes here\n"
                                    "fix: add a flag");
  EXPECT_EQ(formatFinding({FindingKind::deadlock, Severity::error, "stuck"}),
            "error: stuck [deadlock]");
}

TEST(TensorData, GatherFollowsStridesAndCoord) {
  std::array<uint8_t, 12> strided{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  std::array<uint8_t, 6> dense{};
  isa::Layout layout{isa::LayoutTag::ColumnMajor, {2, 3}, {1, 4}, {2, 3}, {1, 0}};
  gather(layout, 1, std::as_bytes(std::span(strided)), std::as_writable_bytes(std::span(dense)));
  EXPECT_EQ(denseShape(layout), (std::vector<int64_t>{3, 2}));
  EXPECT_EQ(dense, (std::array<uint8_t, 6>{1, 2, 5, 6, 9, 10}));
}

class CaseFile : public testing::Test {
protected:
  CaseFile() {
    fs::create_directory(folder);
    for (size_t i = 0; i < memory.size(); ++i)
      memory[i] = static_cast<std::byte>(i);
  }
  ~CaseFile() override {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  LaunchArgument view(size_t offset, int64_t size) {
    return {.name = "t",
            .isTensor = true,
            .type = isa::DType::u8,
            .data = std::span(memory).subspan(offset, size),
            .layout = isa::packedLayout<int64_t>(isa::LayoutTag::RowMajor, isa::DType::u8, {size})};
  }

  /// Writing is deterministic, so this tells whether two cases are the same.
  std::string bytesOf(const Case &recorded) {
    fs::remove(path); // replacing a file waits for the disk
    writeCase(path, recorded);
    return readFile(path, 1 << 20);
  }

  fs::path folder = fs::temp_directory_path() / fmt::format("tlasim-traces-{}", getpid());
  fs::path path = folder / "case.h5";
  std::array<std::byte, 64> memory{};
  TensorStorage storage;
};

TEST_F(CaseFile, KeepsEverythingAndWhichTensorsOverlap) {
  Case written{"k", {{view(30, 10), view(0, 20), view(10, 25), view(40, 8), view(3, 0)}, 9, 512}};
  written.launch.arguments[1].writeProtected = true;
  written.launch.arguments[1].arrayShape = {4, 5};
  written.launch.arguments.push_back({"s", false, isa::DType::i16, -2});
  written.chipName = "mine";
  written.chipFile = "format = 1\n";
  writeCase(path, written);

  Case read = readCase(path, storage);
  EXPECT_EQ(std::tie(read.kernelName, read.chipName, read.chipFile),
            std::tie(written.kernelName, written.chipName, written.chipFile));
  EXPECT_EQ(read.launch.blockCount, 9);
  EXPECT_EQ(read.launch.dynamicUbBytes, 512);
  const auto &arguments = read.launch.arguments;
  ASSERT_EQ(arguments.size(), 6U);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const LaunchArgument &a = arguments[i], &b = written.launch.arguments[i];
    EXPECT_TRUE(std::ranges::equal(a.data, b.data)) << i;
    EXPECT_TRUE(std::tie(a.name, a.type, a.scalar, a.layout, a.arrayShape, a.writeProtected) ==
                std::tie(b.name, b.type, b.scalar, b.layout, b.arrayShape, b.writeProtected))
        << i;
  }
  EXPECT_EQ(arguments[0].data.data(), arguments[1].data.data() + 30);
  EXPECT_EQ(arguments[2].data.data(), arguments[1].data.data() + 10);
  EXPECT_NE(arguments[3].data.data(), arguments[1].data.data() + 40);
}

TEST_F(CaseFile, AnAlteredByteIsRefusedOrChangesNothing) {
  const std::string whole = bytesOf({"k", {{view(0, 64), {"s", false, isa::DType::i8, 1}}}, "c"});
  int refused = 0;
  for (size_t at = 0; at < whole.size(); at += 5) {
    std::string altered = whole;
    altered[at] = static_cast<char>(~altered[at]);
    fs::remove(path);
    writeFile(path, altered);
    std::optional<Case> read;
    try {
      read = readCase(path, storage);
    } catch (const InputError &error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with(path.string())) << error.what();
      ++refused;
    }
    EXPECT_TRUE(!read || bytesOf(*read) == whole) << "byte " << at;
  }
  EXPECT_GT(refused, 200);
}

TEST_F(CaseFile, AnInterruptedWriteLeavesNothing) {
  Poll interrupt = [] { throw std::domain_error("stop"); };
  EXPECT_THROW(writeCase(path, {"k", {{view(0, 8)}}}, interrupt), std::domain_error);
  EXPECT_THROW(writeOutputs(path, {{view(0, 8)}}, interrupt), std::domain_error);
  EXPECT_TRUE(fs::is_empty(folder));
}

} // namespace
} // namespace tlasim::traces
