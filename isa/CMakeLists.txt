find_package(ZLIB REQUIRED GLOBAL)

tlasim_library(isa PUBLIC tlasim_support PRIVATE ZLIB::ZLIB)
tlasim_tool(tla-objdump tlasim_isa)
