#pragma once

#include "core/base/files.h"

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// No shell reads any of this.
struct Command {
    std::filesystem::path program;
    std::vector<std::string> arguments;
    std::vector<std::string> environment; ///< NAME=value, over the caller's own.
    std::filesystem::path output;         ///< Standard output and error are added to this file.
    /// SIGTERM then has no effect on it, and SIGINT asks it to end.
    bool outlastsTermination = false;
};

/// A child in a session of its own, out of reach of the terminal's Ctrl-C, with everything that
/// it starts. None of them outlives this object, and the child is told if its parent is killed.
class ProcessTree {
public:
    explicit ProcessTree(const Command& command);
    ProcessTree(const ProcessTree&) = delete;
    ProcessTree& operator=(const ProcessTree&) = delete;
    ~ProcessTree();

    /// As a shell reports it, 128 and the signal for a child that was killed. Empty while it runs.
    std::optional<int> exitStatus();
    /// The same, once the child has ended or `patience` has.
    std::optional<int> awaitExit(std::chrono::milliseconds patience);
    /// Asks the child to end.
    void terminate();

private:
    int m_wasSubreaper = 0;
    int m_endingSignal;
    pid_t m_child;
    std::optional<int> m_exitStatus;
};

/// A child that is written to and read from, and that is killed with this object. It stays in the
/// caller's session, so that it can prompt on the terminal. `command.output` is not used.
class PipedProcess {
public:
    explicit PipedProcess(const Command& command);
    PipedProcess(const PipedProcess&) = delete;
    PipedProcess& operator=(const PipedProcess&) = delete;
    ~PipedProcess();

    /// What comes within `patience`, which may be nothing. Empty at the end of the output.
    std::optional<std::string> read(std::chrono::milliseconds patience);
    /// How many bytes it took within `patience`. Empty once it has stopped reading.
    std::optional<std::size_t> write(std::string_view bytes, std::chrono::milliseconds patience);
    void closeInput() { m_input = {}; }
    /// As ProcessTree's.
    std::optional<int> exitStatus();
    std::optional<int> awaitExit(std::chrono::milliseconds patience);
    /// The end of what it has printed to standard error.
    std::string errors() const;

private:
    FileHandle m_input;
    FileHandle m_output;
    FileHandle m_errors;
    pid_t m_child;
    std::optional<int> m_exitStatus;
};

/// All that a short program prints; `command.output` is not used. Throws std::runtime_error if it
/// fails, or has not ended in time.
std::string outputOf(Command command, double timeoutSeconds);

/// Starts a program that is no child of the caller and outlives it.
void spawnDetached(const Command& command);

} // namespace weft
