#include "support/interrupt.h"

#include <utility>

namespace tlasim {
namespace {

thread_local const std::function<bool()> *innermostScope = nullptr;

} // namespace

InterruptScope::InterruptScope(std::function<bool()> given)
    : asked(std::move(given)), outer(std::exchange(innermostScope, &asked)) {}

InterruptScope::~InterruptScope() { innermostScope = outer; }

bool isInterrupted() { return innermostScope != nullptr && (*innermostScope)(); }

} // namespace tlasim
