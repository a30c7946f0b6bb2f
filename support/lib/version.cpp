#include "support/version.h"

namespace tlasim {

std::string_view version() { return TLASIM_VERSION; }

} // namespace tlasim
