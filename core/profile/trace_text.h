#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib's.

namespace weft {

/// The text of a file that may be gzipped, a chunk at a time. Throws InputError.
class TraceText {
public:
    /// Gets the number of the file's own bytes that each chunk took.
    using OnChunk = std::function<void(std::int64_t fileBytes)>;

    explicit TraceText(const std::filesystem::path& path, OnChunk onChunk = {});

    /// Valid until the next call. Empty at the end, wherever the file breaks off.
    std::string_view nextChunk();

    const std::filesystem::path& path() const { return m_path; }
    /// Whether the gzip stream ended before its checksum.
    bool isCutOff() const { return m_isCutOff; }

private:
    std::filesystem::path m_path;
    OnChunk m_onChunk;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> m_file;
    std::vector<char> m_chunk;
    std::int64_t m_fileBytes = 0;
    std::int64_t m_textBytes = 0;
    bool m_isAtStart = true;
    bool m_isCutOff = false;
};

} // namespace weft
