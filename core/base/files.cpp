#include "core/base/files.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <system_error>
#include <utility>

namespace weft {
namespace {

constexpr mode_t kNewFileMode = 0666;
constexpr int kMillisecondsForWriter = 500;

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

/// A checkpoint has two shards for each rank that wrote it, which is soon past the usual 1,024.
bool allowMoreOpenFiles() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max) {
        return false;
    }
    limit.rlim_cur = limit.rlim_max;
    return ::setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/// O_NONBLOCK keeps a named pipe from hanging the open; it means nothing to a regular file.
FileHandle openToRead(const std::filesystem::path& path) {
    int descriptor = -1;
    do {
        descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    } while (descriptor < 0 && errno == EMFILE && allowMoreOpenFiles());
    if (descriptor < 0) {
        throw InputError(fmt::format("cannot open {}: {}", path.string(), lastError()),
                         "Check the path and its permissions.");
    }
    return FileHandle(descriptor);
}

void checkFileSize(const std::filesystem::path& path, std::int64_t bytes, std::int64_t maxBytes) {
    if (bytes > maxBytes) {
        throw InputError(fmt::format("{} is over the limit of {} for this kind of file",
                                     path.string(), formatBytes(maxBytes)),
                         "Check that this is the right file.");
    }
}

/// A pipe that has a writer may take as long as it likes. One that has none reads as empty.
std::string readPipe(const std::filesystem::path& path, std::int64_t maxBytes) {
    const FileHandle pipe = openToRead(path);
    pollfd awaited{.fd = pipe.descriptor(), .events = POLLIN};
    ::poll(&awaited, 1, kMillisecondsForWriter);
    ::fcntl(pipe.descriptor(), F_SETFL, 0);
    std::string bytes;
    std::array<char, 1 << 14> stretch{};
    while (const ssize_t got = ::read(pipe.descriptor(), stretch.data(), stretch.size())) {
        if (got > 0) {
            bytes.append(stretch.data(), got);
            checkFileSize(path, std::ssize(bytes), maxBytes);
        } else if (errno != EINTR) {
            throw InputError(fmt::format("cannot read {}: {}", path.string(), lastError()),
                             "Name a file.");
        }
    }
    if (bytes.empty() && awaited.revents == 0) {
        throw InputError(path.string() + " is a pipe that nothing writes to",
                         "Name a file, or start the pipe's writer first.");
    }
    return bytes;
}

std::string readBytes(const std::filesystem::path& path, std::int64_t maxBytes) {
    if (std::error_code reportedOnOpening; is_fifo(path, reportedOnOpening)) {
        return readPipe(path, maxBytes);
    }
    const InputFile file(path);
    checkFileSize(path, file.sizeBytes(), maxBytes);
    std::string bytes(file.sizeBytes(), '\0');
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

InputFile::InputFile(std::filesystem::path path)
    : m_path(std::move(path)), m_handle(openToRead(m_path)) {
    struct stat status{};
    if (::fstat(m_handle.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) {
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
    std::string text = readBytes(path, maxBytes);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        return utf16ToUtf8(std::move(text), path);
    }
    constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
    text.erase(0, text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0);
    return text;
}

bool isPlainFileName(std::string_view name) {
    constexpr std::string_view kSeparators("/\0", 2);
    return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
           name.find_first_of(kSeparators) == name.npos;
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
