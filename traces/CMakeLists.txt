find_package(HDF5 REQUIRED COMPONENTS C GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)

tlasim_library(traces PUBLIC tlasim_isa nlohmann_json::nlohmann_json PRIVATE HDF5::HDF5 ZLIB::ZLIB)
