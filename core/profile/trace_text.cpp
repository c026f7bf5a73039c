#include "core/profile/trace_text.h"

#include "core/base/diagnostic.h"
#include "core/base/files.h"

#include <fmt/core.h>
#include <zlib.h>

#include <utility>

namespace weft {
namespace {

constexpr int kChunkBytes = 64 << 10;
/// Real traces come to a few dozen. So time and memory follow the size on the disk.
constexpr std::int64_t kMostUnpackingRatio = 200;
constexpr std::int64_t kAlwaysUnpackedBytes = 32 << 20;

gzFile openTrace(const std::filesystem::path& path) {
    // zlib would wait on a pipe, and would not say why it cannot open a file.
    const InputFile checked(path);
    gzFile file = gzopen(path.c_str(), "rbe");
    if (file == nullptr) {
        throw InputError("cannot open " + path.string(), "Check the path and its permissions.");
    }
    gzbuffer(file, kChunkBytes / 2);
    return file;
}

} // namespace

TraceText::TraceText(const std::filesystem::path& path, OnChunk onChunk)
    : m_path(path),
      m_onChunk(std::move(onChunk)),
      m_file(openTrace(path), gzclose),
      m_chunk(kChunkBytes) {}

std::string_view TraceText::nextChunk() {
    const int bytes = gzread(m_file.get(), m_chunk.data(), kChunkBytes);
    int status = Z_OK;
    const char* reason = gzerror(m_file.get(), &status);
    if (bytes < 0) {
        // zlib's reason starts with the path.
        throw InputError(std::string("cannot unpack ") + reason,
                         "The file is damaged. Copy it again, or profile again.");
    }
    m_isCutOff = m_isCutOff || status == Z_BUF_ERROR;
    const std::int64_t earlierBytes = std::exchange(m_fileBytes, gzoffset(m_file.get()));
    m_textBytes += bytes;
    if (m_textBytes > kAlwaysUnpackedBytes + kMostUnpackingRatio * m_fileBytes) {
        throw InputError(fmt::format("{} unpacks to more than the limit of {} times its size",
                                     m_path.string(), kMostUnpackingRatio),
                         "If it is a profiler's trace, unpack it with gunzip first.");
    }
    if (m_onChunk) {
        m_onChunk(m_fileBytes - earlierBytes);
    }

    std::string_view chunk(m_chunk.data(), bytes);
    if (std::exchange(m_isAtStart, false)) {
        if (chunk.starts_with("\xFF\xFE") || chunk.starts_with("\xFE\xFF")) {
            throw InputError(m_path.string() + " is UTF-16", "Save it as UTF-8, as profilers do.");
        }
        constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
        chunk.remove_prefix(chunk.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    }
    return chunk;
}

} // namespace weft
