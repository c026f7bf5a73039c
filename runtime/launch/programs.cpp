#include "runtime/launch/programs.h"

#include "core/base/diagnostic.h"

#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

namespace weft {
namespace {

bool isExecutable(const std::filesystem::path& path) {
    return ::access(path.c_str(), X_OK) == 0;
}

} // namespace

std::filesystem::path findOwnProgram(std::string_view name) {
    const std::filesystem::path folder =
        std::filesystem::read_symlink("/proc/self/exe").parent_path();
    if (isExecutable(folder / name)) {
        return folder / name;
    }
    throw InputError(fmt::format("{} is not in {}", name, folder.string()),
                     "Build or install Weft's programs together.");
}

std::filesystem::path findMpirun() {
    const char* searchPath = std::getenv("PATH");
    std::istringstream folders(searchPath != nullptr ? searchPath : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
        // Debian's plain `mpirun` is whichever MPI the administrator chose.
        for (const char* name : {"mpirun.openmpi", "mpirun"}) {
            if (const auto path = std::filesystem::path(folder) / name; isExecutable(path)) {
                return absolute(path);
            }
        }
    }
    throw InputError("mpirun is not on the PATH", "Install Open MPI: apt install openmpi-bin.");
}

} // namespace weft
