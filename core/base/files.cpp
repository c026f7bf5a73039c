#include "core/base/files.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <system_error>
#include <utility>

namespace weft {
namespace {

constexpr mode_t kNewFileMode = 0666;

std::string lastError() {
    return std::generic_category().message(errno);
}

[[noreturn]] void failToWrite(const std::filesystem::path& path) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

void writeAll(int descriptor, std::string_view bytes, const std::filesystem::path& path) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(written);
        } else if (errno != EINTR) {
            failToWrite(path);
        }
    }
}

/// From a regular file, or from a pipe such as the shell's <(command).
std::string readUpTo(const std::filesystem::path& path, std::int64_t maxBytes) {
    if (std::error_code reportedOnOpening; is_fifo(path, reportedOnOpening)) {
        std::ifstream pipe(path);
        std::string bytes(maxBytes, '\0');
        bytes.resize(pipe.read(bytes.data(), maxBytes).gcount());
        return bytes;
    }
    const InputFile file(path);
    std::string bytes(std::min(file.sizeBytes(), maxBytes), '\0');
    file.read(0, bytes.data(), std::ssize(bytes));
    return bytes;
}

std::string utf16ToUtf8(std::string text, const std::filesystem::path& path) {
    std::string converted(2 * text.size(), '\0');
    char* from = text.data();
    char* to = converted.data();
    std::size_t fromLeft = text.size();
    std::size_t toLeft = converted.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    iconv(converter, &from, &fromLeft, &to, &toLeft);
    iconv_close(converter);
    if (fromLeft != 0) {
        throw InputError(fmt::format("{} starts as UTF-16 but breaks off at byte {}", path.string(),
                                     text.size() - fromLeft),
                         "Save it as UTF-8.");
    }
    converted.resize(converted.size() - toLeft);
    return converted;
}

} // namespace

FileHandle::FileHandle(FileHandle&& other) noexcept
    : m_descriptor(std::exchange(other.m_descriptor, -1)) {}

FileHandle& FileHandle::operator=(FileHandle&& other) noexcept {
    std::swap(m_descriptor, other.m_descriptor);
    return *this;
}

FileHandle::~FileHandle() {
    if (m_descriptor >= 0) {
        ::close(m_descriptor);
    }
}

// O_NONBLOCK keeps a named pipe from hanging the open; it means nothing to a regular file.
InputFile::InputFile(std::filesystem::path path)
    : m_path(std::move(path)), m_handle(::open(m_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat status{};
    if (!m_handle || ::fstat(m_handle.descriptor(), &status) != 0) {
        throw InputError(fmt::format("cannot open {}: {}", m_path.string(), lastError()),
                         "Check the path and its permissions.");
    }
    if (!S_ISREG(status.st_mode)) {
        throw InputError(fmt::format("{} is {}", m_path.string(),
                                     S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"),
                         "Name a file.");
    }
    m_sizeBytes = status.st_size;
}

void InputFile::read(std::int64_t offset, void* destination, std::int64_t bytes) const {
    auto* next = static_cast<char*>(destination);
    while (bytes > 0) {
        const ssize_t got = ::pread(m_handle.descriptor(), next, bytes, offset);
        if (got > 0) {
            next += got;
            offset += got;
            bytes -= got;
        } else if (got == 0 || errno != EINTR) {
            throw InputError(fmt::format("cannot read {} at byte {}: {}", m_path.string(), offset,
                                         got == 0 ? "the file ends there" : lastError()),
                             "Check that the file is whole and is not being changed.");
        }
    }
}

AppendFile::AppendFile(std::filesystem::path path)
    : m_path(std::move(path)),
      m_handle(::open(m_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kNewFileMode)) {
    if (!m_handle) {
        failToWrite(m_path);
    }
}

void AppendFile::append(std::string_view bytes) {
    writeAll(m_handle.descriptor(), bytes, m_path);
}

std::string readText(const std::filesystem::path& path, std::int64_t maxBytes) {
    std::string text = readUpTo(path, maxBytes + 1);
    if (std::ssize(text) > maxBytes) {
        throw InputError(fmt::format("{} is over the limit of {} for this kind of file",
                                     path.string(), formatBytes(maxBytes)),
                         "Check that this is the right file.");
    }
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        return utf16ToUtf8(std::move(text), path);
    }
    constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
    return text.starts_with(kUtf8Mark) ? text.substr(kUtf8Mark.size()) : text;
}

void writeAtomically(const std::filesystem::path& path, std::string_view contents) {
    // Renaming onto a symbolic link would replace the link and leave its target stale.
    const std::filesystem::path target = std::filesystem::weakly_canonical(path);
    static std::atomic<int> serial;
    const std::filesystem::path temporary =
        target.parent_path() / fmt::format(".weft-{}-{}.tmp", ::getpid(), serial++);
    const FileHandle file(
        ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kNewFileMode));
    if (!file) {
        failToWrite(path);
    }
    try {
        if (struct stat old{}; ::stat(target.c_str(), &old) == 0) {
            ::fchmod(file.descriptor(), old.st_mode);
        }
        writeAll(file.descriptor(), contents, path);
        if (::fsync(file.descriptor()) != 0 || ::rename(temporary.c_str(), target.c_str()) != 0) {
            failToWrite(path);
        }
    } catch (const std::system_error&) {
        ::unlink(temporary.c_str());
        throw;
    }
}

} // namespace weft
