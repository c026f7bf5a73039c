#include "runtime/launch/process.h"

#include "core/base/files.h"
#include "runtime/clock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <thread>

namespace weft {
namespace {

constexpr int kCannotExecute = 127;

/// A command made ready before the fork: after it, a threaded program may not even allocate.
class PreparedCommand {
public:
    explicit PreparedCommand(const Command& command) {
        m_arguments.push_back(command.program.c_str());
        for (const std::string& argument : command.arguments) {
            m_arguments.push_back(argument.c_str());
        }
        m_arguments.push_back(nullptr);
        for (const std::string& setting : command.environment) {
            m_environment.push_back(setting.c_str());
        }
        for (char** inherited = environ; *inherited != nullptr; ++inherited) {
            const std::string_view setting = *inherited;
            const auto sameName = [name = setting.substr(0, setting.find('=') + 1)](
                                      const std::string& ours) { return ours.starts_with(name); };
            if (std::ranges::none_of(command.environment, sameName)) {
                m_environment.push_back(*inherited);
            }
        }
        m_environment.push_back(nullptr);
    }

    [[noreturn]] void execute(const AppendFile& log) const {
        execute(::open("/dev/null", O_RDONLY | O_CLOEXEC), log.descriptor(), log.descriptor());
    }

    [[noreturn]] void execute(int input, int output, int errors) const {
        ::dup2(input, STDIN_FILENO);
        ::dup2(output, STDOUT_FILENO);
        ::dup2(errors, STDERR_FILENO);
        ::execve(m_arguments.front(), const_cast<char* const*>(m_arguments.data()),
                 const_cast<char* const*>(m_environment.data()));
        ::_exit(kCannotExecute);
    }

private:
    std::vector<const char*> m_arguments;
    std::vector<const char*> m_environment;
};

pid_t forkIntoSession(const Command& command) {
    // Until it executes, a child has this process's handlers, which would swallow a request to end.
    sigset_t requests;
    sigset_t mask;
    ::sigemptyset(&requests);
    ::sigaddset(&requests, SIGTERM);
    ::sigaddset(&requests, SIGINT);
    ::pthread_sigmask(SIG_BLOCK, &requests, &mask);
    const pid_t child = ::fork();
    const int cause = errno;
    if (child == 0) {
        ::setsid();
        std::signal(SIGTERM, SIG_DFL);
        std::signal(SIGINT, SIG_DFL);
        if (command.outlastsTermination) {
            // It stays blocked whatever handler the program installs.
            ::sigaddset(&mask, SIGTERM);
        }
    }
    ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    if (child < 0) {
        throw std::system_error(cause, std::generic_category(), "cannot start a process");
    }
    return child;
}

std::vector<pid_t> membersOfSession(pid_t session) {
    std::vector<pid_t> members;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
        const auto process = static_cast<pid_t>(std::atol(entry.path().filename().c_str()));
        if (process > 0 && ::getsid(process) == session) {
            members.push_back(process);
        }
    }
    return members;
}

std::optional<int> reap(pid_t child) {
    constexpr int kKilledBase = 128;
    int status = 0;
    if (::waitpid(child, &status, WNOHANG) != child) {
        return std::nullopt;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : kKilledBase + WTERMSIG(status);
}

/// Unlike a pipe's, its writer can refuse SIGPIPE.
std::pair<FileHandle, FileHandle> makeChannel() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    }
    return {FileHandle(ends[0]), FileHandle(ends[1])};
}

bool becomesReady(const FileHandle& handle, short event, std::chrono::milliseconds patience) {
    pollfd wanted{handle.descriptor(), event, 0};
    return ::poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

/// Where the kernel has no descriptors for processes, it only looks now and then.
std::optional<int> reapWithin(pid_t child, std::chrono::milliseconds patience) {
    constexpr auto kLongestWait = std::chrono::milliseconds(10);
    const FileHandle process(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
    const double deadline = nowSeconds() + std::chrono::duration<double>(patience).count();
    std::optional<int> status = reap(child);
    for (; !status && nowSeconds() < deadline; status = reap(child)) {
        becomesReady(process, POLLIN, std::min(patience, kLongestWait));
    }
    return status;
}

} // namespace

ProcessTree::ProcessTree(const Command& command)
    : m_endingSignal(command.outlastsTermination ? SIGINT : SIGTERM) {
    const PreparedCommand prepared(command);
    const AppendFile log(command.output);
    // Orphans of the child then come to this process, which can wait for them.
    ::prctl(PR_GET_CHILD_SUBREAPER, &m_wasSubreaper);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    m_child = forkIntoSession(command);
    if (m_child == 0) {
        ::prctl(PR_SET_PDEATHSIG, m_endingSignal);
        prepared.execute(log);
    }
}

ProcessTree::~ProcessTree() {
    if (!exitStatus()) {
        ::kill(m_child, SIGKILL);
        ::waitpid(m_child, nullptr, 0);
    }
    for (auto left = membersOfSession(m_child); !left.empty(); left = membersOfSession(m_child)) {
        for (const pid_t process : left) {
            ::kill(process, SIGKILL);
            ::waitpid(process, nullptr, WNOHANG);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    ::prctl(PR_SET_CHILD_SUBREAPER, m_wasSubreaper);
}

std::optional<int> ProcessTree::exitStatus() {
    m_exitStatus = m_exitStatus ? m_exitStatus : reap(m_child);
    return m_exitStatus;
}

std::optional<int> ProcessTree::awaitExit(std::chrono::milliseconds patience) {
    m_exitStatus = m_exitStatus ? m_exitStatus : reapWithin(m_child, patience);
    return m_exitStatus;
}

void ProcessTree::terminate() {
    if (!exitStatus()) {
        ::kill(m_child, m_endingSignal);
    }
}

PipedProcess::PipedProcess(const Command& command)
    : m_errors(::memfd_create("errors", MFD_CLOEXEC)) {
    const PreparedCommand prepared(command);
    FileHandle childInput;
    FileHandle childOutput;
    std::tie(m_input, childInput) = makeChannel();
    std::tie(m_output, childOutput) = makeChannel();
    m_child = ::fork();
    if (m_child < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    }
    if (m_child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        prepared.execute(childInput.descriptor(), childOutput.descriptor(), m_errors.descriptor());
    }
}

PipedProcess::~PipedProcess() {
    // Asked first, so that an ssh which is prompting can give the terminal its echo back.
    constexpr double kSecondsToEnd = 0.2;
    const double deadline = nowSeconds() + kSecondsToEnd;
    while (!exitStatus() && nowSeconds() < deadline) {
        ::kill(m_child, SIGTERM);
        awaitExit(std::chrono::milliseconds(5));
    }
    if (!exitStatus()) {
        ::kill(m_child, SIGKILL);
        ::waitpid(m_child, nullptr, 0);
    }
}

std::optional<std::string> PipedProcess::read(std::chrono::milliseconds patience) {
    constexpr std::size_t kMostBytes = 1 << 18;
    if (!becomesReady(m_output, POLLIN, patience)) {
        return "";
    }
    std::string bytes(kMostBytes, '\0');
    const ssize_t got = ::read(m_output.descriptor(), bytes.data(), bytes.size());
    if (got == 0 || (got < 0 && errno != EINTR)) {
        return std::nullopt;
    }
    bytes.resize(std::max<ssize_t>(got, 0));
    return bytes;
}

std::optional<std::size_t> PipedProcess::write(std::string_view bytes,
                                               std::chrono::milliseconds patience) {
    if (!m_input || exitStatus()) {
        return std::nullopt;
    }
    becomesReady(m_input, POLLOUT, patience);
    const ssize_t sent =
        ::send(m_input.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        return std::nullopt;
    }
    return std::max<ssize_t>(sent, 0);
}

std::optional<int> PipedProcess::exitStatus() {
    m_exitStatus = m_exitStatus ? m_exitStatus : reap(m_child);
    return m_exitStatus;
}

std::optional<int> PipedProcess::awaitExit(std::chrono::milliseconds patience) {
    m_exitStatus = m_exitStatus ? m_exitStatus : reapWithin(m_child, patience);
    return m_exitStatus;
}

std::string PipedProcess::errors() const {
    constexpr std::int64_t kMostBytes = 1 << 14;
    const InputFile file(fmt::format("/proc/self/fd/{}", m_errors.descriptor()));
    std::string text(std::min(file.sizeBytes(), kMostBytes), '\0');
    file.read(file.sizeBytes() - std::ssize(text), text.data(), std::ssize(text));
    return text;
}

std::string outputOf(Command command, double timeoutSeconds) {
    constexpr std::int64_t kMostBytes = 1 << 20;
    const FileHandle unnamed(::memfd_create("output", MFD_CLOEXEC));
    command.output = fmt::format("/proc/self/fd/{}", unnamed.descriptor());
    const std::string name = command.program.filename();
    ProcessTree process(command);
    if (!process.awaitExit(std::chrono::milliseconds(std::lround(1e3 * timeoutSeconds)))) {
        throw std::runtime_error(fmt::format("{} gave no answer in {} s", name, timeoutSeconds));
    }
    std::string output = readText(command.output, kMostBytes);
    if (process.exitStatus() != 0) {
        throw std::runtime_error(fmt::format("{} ended with status {}{}{}", name,
                                             *process.exitStatus(), output.empty() ? "" : ": ",
                                             output.substr(0, output.find('\n'))));
    }
    return output;
}

void spawnDetached(const Command& command) {
    const PreparedCommand prepared(command);
    const AppendFile log(command.output);
    const pid_t intermediate = forkIntoSession(command);
    if (intermediate == 0) {
        if (::fork() == 0) {
            prepared.execute(log);
        }
        ::_exit(0);
    }
    ::waitpid(intermediate, nullptr, 0);
}

} // namespace weft
