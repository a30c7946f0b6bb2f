#include "views/page_template.h"

namespace tlasim::traces {

std::string_view pageTemplate() {
  return
#include "page.inc"
      ;
}

} // namespace tlasim::traces
