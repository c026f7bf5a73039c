#include "core/model/hub_cache.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>

namespace weft {
namespace {

std::optional<std::filesystem::path> folderInVariable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? std::optional(value) : std::nullopt;
}

} // namespace

std::filesystem::path hubHomeFolder() {
    const auto caches = folderInVariable("XDG_CACHE_HOME")
                            .value_or(folderInVariable("HOME").value_or(".") / ".cache");
    return folderInVariable("HF_HOME").value_or(caches / "huggingface");
}

bool isHubWord(std::string_view word) {
    constexpr std::size_t kLongestWord = 96;
    const auto isAllowed = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    };
    return !word.empty() && word.size() <= kLongestWord && word.front() != '.' &&
           std::ranges::all_of(word, isAllowed);
}

std::filesystem::path HubModel::folder() const {
    const auto cache = folderInVariable("HF_HUB_CACHE").value_or(hubHomeFolder() / "hub");
    return absolute(cache) / ("models--" + std::string(id).replace(id.find('/'), 1, "--"));
}

std::optional<std::filesystem::path> HubModel::cachedSnapshot() const {
    std::string commit = revision;
    if (!isCommitHash(commit)) {
        std::ifstream(referenceFile()) >> commit;
    }
    std::error_code absent;
    const bool isThere = isCommitHash(commit) && is_directory(snapshotOf(commit), absent);
    return isThere ? std::optional(snapshotOf(commit)) : std::nullopt;
}

bool isCommitHash(std::string_view text) {
    constexpr std::size_t kDigits = 40;
    return text.size() == kDigits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::optional<HubModel> hubModelOf(const Plan& plan, const std::filesystem::path& name) {
    const std::string_view text = name.native();
    const std::string_view id = text.substr(0, text.find('@'));
    const std::string_view revision = id == text ? "main" : text.substr(id.size() + 1);
    const std::size_t slash = id.find('/');
    std::error_code absent;
    const bool isId = slash != id.npos && isHubWord(id.substr(0, slash)) &&
                      isHubWord(id.substr(slash + 1)) && isHubWord(revision) &&
                      !id.ends_with(".json") && !exists(plan.locate(name), absent);
    return isId ? std::optional(HubModel{std::string(id), std::string(revision)}) : std::nullopt;
}

std::filesystem::path locateModel(const Plan& plan, const std::filesystem::path& name) {
    const std::optional<HubModel> model = hubModelOf(plan, name);
    return (model ? model->cachedSnapshot() : std::nullopt).value_or(plan.locate(name));
}

std::optional<std::filesystem::path> weightsFolderOf(const Plan& plan,
                                                     const std::filesystem::path& name) {
    const std::filesystem::path located = locateModel(plan, name);
    std::error_code absent;
    return is_directory(located, absent) ? std::optional(located) : std::nullopt;
}

} // namespace weft
