#pragma once

#include <filesystem>
#include <string_view>

namespace weft {

/// One of Weft's programs, beside the running one. Throws InputError.
std::filesystem::path findOwnProgram(std::string_view name);

/// Open MPI's launcher, on the PATH. Throws InputError.
std::filesystem::path findMpirun();

} // namespace weft
