#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace weft {

/// Owns an open file descriptor.
class FileHandle {
public:
    FileHandle() = default;
    explicit FileHandle(int descriptor) : m_descriptor(descriptor) {}
    FileHandle(FileHandle&& other) noexcept;
    FileHandle& operator=(FileHandle&& other) noexcept;
    ~FileHandle();

    int descriptor() const { return m_descriptor; }
    explicit operator bool() const { return m_descriptor >= 0; }

private:
    int m_descriptor = -1;
};

/// A regular file, read at any offset. Throws InputError.
class InputFile {
public:
    explicit InputFile(std::filesystem::path path);

    const std::filesystem::path& path() const { return m_path; }
    std::int64_t sizeBytes() const { return m_sizeBytes; }
    void read(std::int64_t offset, void* destination, std::int64_t bytes) const;

private:
    std::filesystem::path m_path;
    FileHandle m_handle;
    std::int64_t m_sizeBytes = 0;
};

/// A file that is only added to. Throws std::system_error.
class AppendFile {
public:
    explicit AppendFile(std::filesystem::path path);

    void append(std::string_view bytes);
    int descriptor() const { return m_handle.descriptor(); }

private:
    std::filesystem::path m_path;
    FileHandle m_handle;
};

/// A file, or a pipe such as the shell's <(command), as UTF-8 without a byte-order mark; UTF-16 is
/// converted. Throws InputError.
std::string readText(const std::filesystem::path& path, std::int64_t maxBytes);

/// Whether a name from an index or a manifest stays inside the folder.
bool isPlainFileName(std::string_view name);

/// A reader sees the old contents or the new, never a part. Throws std::system_error.
void writeAtomically(const std::filesystem::path& path, std::string_view contents);

} // namespace weft
