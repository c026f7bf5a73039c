#pragma once

#include "core/plan/plan.h"

// The cache that Hugging Face's own tools keep, and that Weft shares with them.

namespace weft {

struct HubModel {
    std::string id; ///< "openai-community/gpt2"
    std::string revision = "main";

    /// Its folder in the cache, which need not exist.
    std::filesystem::path folder() const;
    /// Holds the commit that the revision named when it was last fetched.
    std::filesystem::path referenceFile() const { return folder() / "refs" / revision; }
    std::filesystem::path snapshotOf(std::string_view commit) const {
        return folder() / "snapshots" / commit;
    }
    /// Empty unless some of the revision has been fetched.
    std::optional<std::filesystem::path> cachedSnapshot() const;
};

/// Where the cache and the user's token lie by default.
std::filesystem::path hubHomeFolder();

/// A name of an owner, a model or a file, as the hub allows them. None leads to another folder.
bool isHubWord(std::string_view word);
bool isCommitHash(std::string_view text);

/// For "OWNER/NAME" or "OWNER/NAME@REVISION", unless the plan's folder holds something of that
/// name.
std::optional<HubModel> hubModelOf(const Plan& plan, const std::filesystem::path& name);

/// Plan::locate, for a path that may also be the hub id of a model in the cache.
std::filesystem::path locateModel(const Plan& plan, const std::filesystem::path& name);

/// The same if that is a folder. Empty for a config alone, whose model starts from the seed.
std::optional<std::filesystem::path> weightsFolderOf(const Plan& plan,
                                                     const std::filesystem::path& name);

} // namespace weft
