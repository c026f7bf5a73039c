#include "tests/readers/trial.h"

#include "core/base/check.h"
#include "core/base/diagnostic.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <ctime>

namespace weft::readers {
namespace {

constexpr std::string_view kRefused = "refused: ";
constexpr unsigned kMostSeconds = 60;

std::int64_t peakBytes() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

/// What the child leaves in a page that it shares with its parent.
struct Answer {
    bool hasReturned = false;
    double processorSeconds = 0;
    std::int64_t addedBytes = 0;
    std::array<char, 2048> result{};
};

[[noreturn]] void answerAndExit(const std::function<std::string()>& work, Answer& answer) noexcept {
    ::alarm(kMostSeconds);
    const std::int64_t startBytes = peakBytes();
    work().copy(answer.result.data(), answer.result.size() - 1);
    answer.processorSeconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
    answer.addedBytes = peakBytes() - startBytes;
    answer.hasReturned = true;
    ::_exit(0);
}

} // namespace

TrialFile::TrialFile(const Format& format) : m_format(format) {
    std::string folder = std::filesystem::temp_directory_path() / "weft-reader-XXXXXX";
    WEFT_CHECK(::mkdtemp(folder.data()) != nullptr);
    m_path = std::filesystem::path(folder) / format.fileName;
}

TrialFile::~TrialFile() {
    std::filesystem::remove_all(m_path.parent_path());
}

std::string TrialFile::read() const {
    try {
        return m_format.read(m_path);
    } catch (const InputError& refusal) {
        return std::string(kRefused) + refusal.what() + "\n" + refusal.remedy();
    }
}

std::string TrialFile::read(std::string_view bytes) const {
    writeFile(m_path, bytes);
    return read();
}

bool isRefusal(std::string_view reading) {
    return reading.starts_with(kRefused);
}

Usage measured(const std::function<std::string()>& work) {
    void* page =
        ::mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    WEFT_CHECK(page != MAP_FAILED);
    Answer& answer = *new (page) Answer;
    // Or the child would reuse resident memory that was freed here, and seem to need none.
    ::malloc_trim(0);
    const pid_t child = ::fork();
    WEFT_CHECK(child >= 0);
    if (child == 0) {
        answerAndExit(work, answer);
    }
    ::waitpid(child, nullptr, 0);
    Usage usage{.hasReturned = answer.hasReturned,
                .result = answer.result.data(),
                .processorSeconds = answer.processorSeconds,
                .addedBytes = answer.addedBytes};
    ::munmap(page, sizeof(Answer));
    return usage;
}

} // namespace weft::readers
