#include "runtime/data/fingerprint.h"

#include "core/base/files.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace weft {
namespace {

/// `read(offset, part)` fills the part.
std::string fingerprintOfParts(std::int64_t sizeBytes, const auto& read) {
    constexpr std::int64_t kParts = 16;
    constexpr std::int64_t kMostPartBytes = 1 << 16;
    std::string part(std::min((sizeBytes + kParts - 1) / kParts, kMostPartBytes), '\0');
    const std::int64_t lastStart = sizeBytes - std::ssize(part);
    std::uint64_t hash = 0;
    for (std::int64_t index = 0; index < kParts; ++index) {
        read(lastStart * index / (kParts - 1), part);
        hash = XXH64(part.data(), part.size(), hash);
    }
    return fmt::format("{:016x}", hash);
}

} // namespace

std::string fingerprintOfFile(const std::filesystem::path& path) {
    const InputFile file(path);
    return fingerprintOfParts(file.sizeBytes(), [&](std::int64_t offset, std::string& part) {
        file.read(offset, part.data(), std::ssize(part));
    });
}

std::string fingerprintOfText(std::string_view text) {
    return fingerprintOfParts(std::ssize(text), [&](std::int64_t offset, std::string& part) {
        text.copy(part.data(), part.size(), offset);
    });
}

std::string fingerprintOf(const Tokenizer& tokenizer) {
    std::vector<std::int32_t> ids(tokenizer.opening().begin(), tokenizer.opening().end());
    ids.push_back(tokenizer.endOfText().value_or(-1));
    tokenizer.encode("It'S 1234567 looms'  weft,\r\n\n\tfor the cafe\u0301 \uFB01 \u7EC7\u5E03. ",
                     ids);
    std::uint64_t hash = XXH64(ids.data(), ids.size() * sizeof ids[0], 0);
    for (std::int32_t id = 0; id < tokenizer.size(); ++id) {
        const std::string_view token = tokenizer.decode(id);
        hash = XXH64(token.data(), token.size(), hash);
    }
    return fmt::format("{:016x}", hash);
}

} // namespace weft
