find_package(Boost REQUIRED COMPONENTS program_options GLOBAL)
find_package(fmt REQUIRED GLOBAL)

tlasim_library(support PUBLIC fmt::fmt Boost::program_options)
target_compile_definitions(tlasim_support PRIVATE TLASIM_VERSION="${PROJECT_VERSION}")
