#include "runtime/remote/bundle.h"

#include "runtime/launch/programs.h"
#include "runtime/launch/run_index.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/shell_text.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

namespace weft::remote {
namespace {

constexpr const char* kBundleRemedy =
    "Name an unpacked bundle in the target, or the site's own weft.";

bool isBundle(const std::filesystem::path& folder) {
    std::error_code absent;
    return is_regular_file(folder / "weft", absent) &&
           is_regular_file(folder / "libexec/weft-rank", absent);
}

void requireOwnVersion(const std::filesystem::path& bundle, const Caller& caller) {
    std::string version;
    runHere({bundle / "weft", {"--version"}}, caller,
            [&](std::string_view bytes) { version += bytes; });
    if (trimmed(version) != WEFT_VERSION) {
        throw InputError(fmt::format("{} is a bundle of Weft {}, and this is {}", bundle.string(),
                                     trimmed(version), WEFT_VERSION),
                         "Make a new one with weft bundle --unpacked DIR.");
    }
}

std::filesystem::path packedBundle(const std::filesystem::path& programs, const Caller& caller) {
    const std::filesystem::path shelf = userFolder("XDG_CACHE_HOME", ".cache") / "bundles";
    std::filesystem::path bundle =
        shelf / shipmentOf({}, programs, {"weft", "weft-rank", "libweft-cuda.so"}).key;
    create_directories(shelf);
    const FileHandle lock(::open(shelf.c_str(), O_RDONLY | O_CLOEXEC));
    ::flock(lock.descriptor(), LOCK_EX);
    if (isBundle(bundle)) {
        return bundle;
    }
    for (const auto& ofEarlierBuild : std::filesystem::directory_iterator(shelf)) {
        remove_all(ofEarlierBuild.path());
    }
    caller.onProgress({"packing Weft's runtime"});
    const std::filesystem::path draft = shelf / "draft";
    runHere({programs / "weft", {"bundle", "--unpacked", draft}}, caller, [](std::string_view) {});
    rename(draft, bundle);
    return bundle;
}

std::filesystem::path findBundle(const Target& target, const Caller& caller) {
    if (!target.bundle.empty()) {
        if (!isBundle(target.bundle)) {
            throw InputError(target.bundle.string() + " is not an unpacked bundle",
                             "Make one with weft bundle --unpacked DIR, and name that folder.");
        }
        requireOwnVersion(target.bundle, caller);
        return target.bundle;
    }
    const std::filesystem::path programs = canonical(findOwnProgram("weft")).parent_path();
    return isBundle(programs.parent_path()) ? programs.parent_path()
                                            : packedBundle(programs, caller);
}

} // namespace

Shipment bundleFor(const Target& target, const Caller& caller) {
    try {
        // Runs may have been left in it too.
        return shipmentOf("Weft", findBundle(target, caller),
                          {"weft", "libexec", "lib", "share", "licences"});
    } catch (const ScriptFailed& error) {
        throw InputError(fmt::format("cannot make or run a bundle here: {}", error.what()),
                         kBundleRemedy);
    }
}

} // namespace weft::remote
