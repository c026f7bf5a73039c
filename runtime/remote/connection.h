#pragma once

#include "runtime/launch/process.h"
#include "runtime/remote/caller.h"
#include "runtime/remote/target.h"

#include <memory>

namespace weft::remote {

/// For a POSIX shell on one of a target's hosts.
struct Script {
    std::string text;
    std::string host;     ///< Empty for the head. Any other is reached from there, as by mpirun.
    bool isSetUp = false; ///< After the target's set-up lines, and with its variables.
    std::string input;    ///< Its standard input starts with this.
};

/// A script ended with another status than 0.
class ScriptFailed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A script that is running, and which ends with this object. What start-up files print is not
/// taken for its output. Each function that waits throws Cancelled once the caller is.
class Session {
public:
    Session(const Command& command, const Caller& caller, std::string login);

    /// Told how long nothing has come, several times a second while that lasts.
    std::function<void(double seconds)> onSilence = [](double) {};

    /// Without its newline. Empty at the end of the output.
    std::optional<std::string> readLine();
    /// Waits for a byte or more. Empty at the end of the output.
    std::optional<std::string> readSome();
    /// Throws as `finish` does if the script has stopped reading.
    void write(std::string_view bytes);
    /// The rest of the output. Throws ScriptFailed or Unreachable.
    std::string finish();

private:
    bool receive();

    const Caller& m_caller;
    std::string m_login;
    std::unique_ptr<PipedProcess> m_process;
    std::string m_unread;
    bool m_hasBegun = false;
};

/// The way to a target's head: the user's own ssh, over a connection that all of Weft's processes
/// share, so that it prompts once. Or no ssh at all, where the head is this machine.
class Connection {
public:
    Connection(Target target, const Caller& caller);

    Session start(const Script& script);
    std::string run(const Script& script) { return start(script).finish(); }

    struct Reply {
        std::string output;
        std::string failure; ///< Empty if the script succeeded.
    };
    /// Several at a time.
    std::vector<Reply> runAll(const std::vector<Script>& scripts);

    const Caller& caller() const { return m_caller; }

private:
    Command ssh(const std::vector<std::string>& options, const std::string& remoteCommand) const;
    void chooseOptions();
    void logIn();

    Target m_target;
    const Caller& m_caller;
    std::string m_login;
    std::vector<std::string> m_options;
    bool m_isLoggedIn = false;
};

/// For the head's shell: has another host run `script`.
std::string fromHeadTo(const std::string& host, const std::string& script);

/// Comes before the set-up command that a script failed at.
inline constexpr std::string_view kFailedSetUp = "the set-up failed at:";

/// The target's set-up lines, of which the first to fail ends the script, and its variables.
std::string preambleOf(const Target& target);

/// Runs a program of this machine's, and hands over its output in pieces. Throws ScriptFailed.
void runHere(const Command& command, const Caller& caller,
             const std::function<void(std::string_view)>& onOutput);

} // namespace weft::remote
