#include "isa/native_sources.h"

#include "isa/ascendc.h"
#include "isa/limits.h"
#include "support/error.h"
#include "support/file.h"

#include <algorithm>
#include <map>
#include <set>

namespace tlasim::isa {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxIncludeDepth = 200;

const std::vector<SourceFile> &pyptoHeaders() {
  static const std::vector<SourceFile> headers{
#include "pypto_headers.inc"
  };
  return headers;
}

struct Directive {
  std::string_view word, rest;
};

std::string_view withoutIndent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

Directive directiveOf(std::string_view line) {
  line = withoutIndent(line);
  if (!line.starts_with('#'))
    return {};
  line = withoutIndent(line.substr(1));
  size_t end = std::min(line.find_first_not_of("abcdefghijklmnopqrstuvwxyz"), line.size());
  return {line.substr(0, end), withoutIndent(line.substr(end))};
}

/// Whether a block comment is open after the line.
bool endsInComment(std::string_view line, bool inComment) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    std::string_view rest = line.substr(i);
    if (quote != 0) {
      i += rest[0] == '\\' ? 1 : 0;
      quote = rest[0] == quote ? '\0' : quote;
    } else if (rest.starts_with(inComment ? "*/" : "/*")) {
      inComment = !inComment;
      ++i;
    } else if (!inComment && rest.starts_with("//")) {
      break;
    } else if (!inComment && (rest[0] == '"' || rest[0] == '\'')) {
      quote = rest[0];
    }
  }
  return inComment;
}

struct SourceLine {
  std::string_view text;
  Directive directive;
  bool opensComment;
};

std::vector<SourceLine> linesOf(std::string_view text) {
  std::vector<SourceLine> lines;
  text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (bool inComment = false; !text.empty();) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    Directive directive = inComment ? Directive{} : directiveOf(line);
    inComment = endsInComment(line, inComment);
    lines.push_back({line, directive, inComment});
  }
  return lines;
}

/// Empty unless the directive includes a file by name.
std::string_view includedName(const Directive &directive) {
  std::string_view rest = directive.rest;
  if (directive.word != "include" || !(rest.starts_with('"') || rest.starts_with('<')))
    return {};
  size_t end = rest.find(rest[0] == '"' ? '"' : '>', 1);
  return end == std::string_view::npos ? "" : rest.substr(1, end - 1);
}

std::vector<std::string> candidatePaths(const Directive &directive, const fs::path &includer,
                                        const std::vector<std::string> &includeDirs) {
  std::vector<std::string> paths;
  std::string_view name = includedName(directive);
  if (name.empty())
    return paths;
  if (directive.rest.starts_with('"'))
    paths.push_back((includer.parent_path() / name).lexically_normal());
  for (const std::string &folder : includeDirs)
    paths.push_back((fs::path(folder) / name).lexically_normal());
  return paths;
}

class Bundler {
public:
  Bundler(const Kernel &kernel, const NativeCode &native) : native(native) {
    for (const SourceFile &source : kernel.sources)
      carried[source.path] = &source;
  }

  void add(const SourceFile &file) {
    std::vector<SourceLine> lines = linesOf(file.text);
    auto isOnce = [](const SourceLine &line) {
      return line.directive.word == "pragma" && line.directive.rest.starts_with("once");
    };
    bool once = std::ranges::any_of(lines, isOnce);
    if (once && unconditional.contains(&file))
      return;
    if (open.size() > kMaxIncludeDepth || text.size() > kMaxCppFileBytes)
      throw InputError("{}: its includes nest too deeply", file.path);
    if (conditions == 0)
      unconditional.insert(&file);
    open.push_back(&file);
    if (once)
      text += fmt::format("#ifndef TLA_ONCE_{0:x}\n#define TLA_ONCE_{0:x}\n",
                          std::hash<std::string>()(file.path));
    text += fmt::format("#line 1 {}\n", quoteForC(file.path));
    for (size_t i = 0; i < lines.size(); ++i)
      addLine(file, isOnce(lines[i]) ? SourceLine{} : lines[i], i + 1);
    text += once ? "\n#endif\n" : "\n";
    open.pop_back();
  }

  std::string text;

private:
  void addLine(const SourceFile &file, const SourceLine &line, size_t number) {
    std::string_view word = line.directive.word;
    conditions += word.starts_with("if") ? 1 : word == "endif" ? -1 : 0;
    const SourceFile *header = find(line.directive, file);
    if (header != nullptr && std::ranges::count(open, header) == 0)
      add(*header);
    if (header == nullptr)
      text += line.text;
    else if (line.opensComment)
      text += "/*";
    text += '\n';
    // A branch that is skipped takes the `#line`s of its headers with it.
    bool endsBranch = word == "endif" || word.starts_with("el");
    if ((header != nullptr || endsBranch) && !line.opensComment && !line.text.ends_with('\\'))
      text += fmt::format("#line {} {}\n", number + 1, quoteForC(file.path));
  }

  const SourceFile *find(const Directive &directive, const SourceFile &includer) const {
    for (const std::string &path : candidatePaths(directive, includer.path, native.includeDirs))
      if (auto found = carried.find(path); found != carried.end())
        return found->second;
    auto ours = std::ranges::find(pyptoHeaders(), includedName(directive), &SourceFile::path);
    return ours == pyptoHeaders().end() ? nullptr : &*ours;
  }

  const NativeCode &native;
  std::map<std::string, const SourceFile *> carried;
  std::vector<const SourceFile *> open;
  std::set<const SourceFile *> unconditional;
  int conditions = 0;
};

} // namespace

NativeFiles gatherNativeFiles(const SourceFile &source,
                              const std::vector<std::string> &includeDirs) {
  NativeFiles files;
  std::set<std::string> seen{source.path};
  std::vector<std::pair<SourceFile, bool>> pending{{source, false}};
  while (!pending.empty()) {
    auto [file, inLibrary] = std::move(pending.back());
    pending.pop_back();
    for (const SourceLine &line : linesOf(file.text)) {
      std::vector<std::string> paths = candidatePaths(line.directive, file.path, includeDirs);
      auto found = std::ranges::find_if(paths, [](const std::string &path) {
        std::error_code ignored;
        return fs::is_regular_file(path, ignored);
      });
      if (found != paths.end() && seen.insert(*found).second)
        pending.emplace_back(SourceFile{*found, readFile(*found, kMaxCppFileBytes)},
                             inLibrary || includedName(line.directive).starts_with("pto/"));
    }
    (inLibrary ? files.library : files.carried).push_back(std::move(file));
  }
  return files;
}

void addNativeCode(Kernel &kernel, NativeCode native, const std::vector<SourceFile> &files) {
  for (const SourceFile &file : files) {
    auto known = std::ranges::find(kernel.sources, file.path, &SourceFile::path);
    if (&file == files.data())
      native.source = static_cast<int32_t>(known - kernel.sources.begin());
    if (known == kernel.sources.end())
      kernel.sources.push_back(file);
  }
  if (native.symbol.empty()) {
    if (kernel.natives.empty())
      kernel.functions.clear();
    kernel.functions.push_back(
        {fmt::format("{}.{}", kernel.name, nameOf(native.core)), native.core});
    for (Argument &argument : kernel.arguments)
      argument.readOnly = false;
  }
  kernel.natives.push_back(std::move(native));
}

std::string bundleNativeCode(const Kernel &kernel, const NativeCode &native) {
  Bundler bundler(kernel, native);
  bundler.add(kernel.sources[native.source]);
  return std::move(bundler.text);
}

} // namespace tlasim::isa
