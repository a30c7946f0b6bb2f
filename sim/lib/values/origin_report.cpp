#include "values/origin_report.h"

#include "values/finite.h"

#include <fmt/format.h>

namespace tlasim::sim {

void OriginReport::add(int64_t argument, const Position &position, int64_t byte, uint32_t bits,
                       Tag tag) {
  isa::DType type = kernel.arguments[argument].type;
  double value = isa::decodeFloat(type, bits);
  auto [entry, isNew] =
      origins.try_emplace({tag != 0 ? births.placeOf(tag) : Birthplace(), std::isnan(value)});
  Spoilt &spoilt = entry->second;
  if (isNew || tag < spoilt.example.tag)
    spoilt.example = {value, tag};
  spoilt.elements.try_emplace(argument, launch.arguments[argument].layout)
      .first->second.add(position, byte, isa::bytesOf(type));
}

bool OriginReport::isDescribed(std::set<Tag> &wanted) const {
  bool isComplete = true;
  auto want = [&](Tag tag) {
    wanted.insert(tag);
    const Birth *birth = births.find(tag);
    isComplete &= birth != nullptr || tag == 0 || !arrivalOf(tag).empty();
    return birth;
  };
  for (const auto &[origin, spoilt] : origins)
    if (const Birth *birth = want(spoilt.example.tag))
      for (const Tagged &cause : birth->causes)
        want(cause.tag);
  return isComplete;
}

std::string OriginReport::arrivalOf(Tag tag) const {
  int64_t argument = tag != 0 ? births.placeOf(tag).argument : Birthplace::kNoArgument;
  if (argument == Birthplace::kNoArgument)
    return {};
  const isa::Argument &declared = kernel.arguments[argument];
  return fmt::format(
      "came in with the input '{}'{}", declared.name,
      declared.isTensor
          ? fmt::format(
                " at [{}]",
                fmt::join(positionOf(launch.arguments[argument].layout, births.turnOf(tag)), ", "))
          : "");
}

double OriginReport::valueGiven(Tag tag) const {
  int64_t argument = births.placeOf(tag).argument;
  const ArgumentValue &given = launch.arguments[argument];
  isa::DType type = kernel.arguments[argument].type;
  if (!kernel.arguments[argument].isTensor)
    return isa::decodeFloat(type, given.scalar);
  Position position = positionOf(given.layout, births.turnOf(tag));
  for (size_t axis = 0; axis < position.size(); ++axis)
    position[axis] += given.layout.coord[axis];
  return numberAt(
      type, &given.data[isa::elementOffset(given.layout, type, position) * isa::bytesOf(type)]);
}

void OriginReport::describe(const Spoilt &spoilt, const TensorUse &use, const FindingLog &log,
                            traces::Finding &finding) const {
  std::vector<std::string> reached;
  reached.reserve(spoilt.elements.size());
  for (const auto &[argument, elements] : spoilt.elements)
    reached.push_back(elements.describe(kernel.arguments[argument].name));
  const auto &[output, elements] = *spoilt.elements.begin();
  finding.buffer = kernel.arguments[output].name;
  finding.firstByte = elements.firstByte;
  finding.endByte = elements.endByte;

  auto [value, tag] = spoilt.example;
  const Birth *birth = births.find(tag);
  std::string arrival = arrivalOf(tag), arrivals;
  if (!arrival.empty())
    value = valueGiven(tag);
  else if (birth != nullptr && birth->value != 0)
    value = birth->value;
  std::string number = formatNumber(value);
  if (birth == nullptr) {
    finding.message =
        fmt::format("{} that {} reaches {}", number,
                    arrival.empty() ? "could not be traced" : arrival, fmt::join(reached, " and "));
    for (const Happening &write : use.writersOf(output))
      finding.locations.push_back(
          log.locate(write.location, fmt::format("writes '{}'", finding.buffer)));
    return;
  }
  finding.locations.push_back(
      log.locate(births.placeOf(tag).location, "first makes it" + birth->place, birth->occasion));
  for (const Tagged &cause : birth->causes)
    if (const Birth *earlier = births.find(cause.tag))
      finding.locations.push_back(log.locate(
          births.placeOf(cause.tag).location,
          fmt::format("an operand's infinity comes from {}{}", earlier->formula, earlier->place),
          earlier->occasion));
    else if (std::string input = arrivalOf(cause.tag); !input.empty() && !arrivals.ends_with(input))
      arrivals += fmt::format("; an operand's infinity {}", input);
  finding.message = fmt::format("{} from {} reaches {}{}", number, birth->formula,
                                fmt::join(reached, " and "), arrivals);
}

void OriginReport::report(const TensorUse &use, FindingLog &log) const {
  std::vector<const Spoilt *> byAge;
  byAge.reserve(origins.size());
  for (const auto &[origin, spoilt] : origins)
    byAge.push_back(&spoilt);
  std::ranges::sort(byAge, {}, [](const Spoilt *each) { return each->example.tag; });
  for (size_t i = 0; i < byAge.size(); ++i) {
    const Spoilt &spoilt = *byAge[i];
    const std::vector<Happening> &writers = use.writersOf(spoilt.elements.begin()->first);
    Tag tag = spoilt.example.tag;
    if (traces::Finding *finding =
            log.report({traces::FindingKind::non_finite, traces::Severity::warning,
                        tag != 0 ? births.placeOf(tag).location : isa::kNoLocation,
                        writers.empty() ? isa::kNoLocation : writers.front().location,
                        static_cast<int64_t>(i)}))
      describe(spoilt, use, log, *finding);
  }
}

} // namespace tlasim::sim
