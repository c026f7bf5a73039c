#include "runtime/remote/connection.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "runtime/clock.h"
#include "runtime/launch/programs.h"
#include "runtime/remote/shell_text.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <thread>
#include <utility>

namespace weft::remote {
namespace {

constexpr std::string_view kOutputMark = "<weft-output>";
constexpr int kSshFailed = 255;
constexpr auto kWaitSlice = std::chrono::milliseconds(50);
constexpr std::int64_t kMostAnswerBytes = 64 << 20;
/// sshd allows ten sessions on a connection, and followers may have some.
constexpr std::size_t kSessionsAtOnce = 6;

void throwIfCancelled(const Caller& caller) {
    if (caller.isCancelled()) {
        throw Cancelled();
    }
}

/// The last few lines, as one.
std::string gistOf(const std::string& errors, int status) {
    constexpr std::size_t kLines = 3;
    std::vector<std::string> lines;
    for (const std::string& line : splitAtAny(errors, "\r\n")) {
        lines.push_back(trimmed(line));
    }
    std::string gist =
        fmt::format("{}", fmt::join(std::span(lines).last(std::min(kLines, lines.size())), " "));
    while (gist.ends_with('.')) {
        gist.pop_back();
    }
    return gist.empty() ? fmt::format("it ended with status {}", status) : gist;
}

bool isRefusal(const std::string& errors) {
    return std::ranges::any_of(
        std::array{"Permission denied", "Host key verification failed",
                   "Too many authentication failures"},
        [&](const char* words) { return errors.find(words) != errors.npos; });
}

/// Whoever can reach a socket in it can use the user's connections.
std::filesystem::path socketFolder() {
    // A socket's whole path has about a hundred bytes, and ssh adds sixty.
    constexpr std::size_t kLongestRuntimeFolder = 36;
    const char* given = std::getenv("XDG_RUNTIME_DIR");
    const std::string runtime = given != nullptr ? given : "";
    const bool isUsable = runtime.size() <= kLongestRuntimeFolder && isMadeOf(runtime, "/._-") &&
                          ::access(runtime.c_str(), W_OK) == 0;
    std::string folder = isUsable ? runtime + "/weft" : fmt::format("/tmp/weft-{}", ::getuid());
    ::mkdir(folder.c_str(), S_IRWXU);
    struct stat status{};
    if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != ::getuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        throw InputError(folder + " is not a folder that only you can use",
                         "Remove it, or set XDG_RUNTIME_DIR to a folder of your own.");
    }
    return folder;
}

std::string markedScript(const std::string& text) {
    return fmt::format("echo '{}'\n{}", kOutputMark, text);
}

} // namespace

Session::Session(const Command& command, const Caller& caller, std::string login)
    : m_caller(caller),
      m_login(std::move(login)),
      m_process(std::make_unique<PipedProcess>(command)) {}

/// False at the end of the output.
bool Session::receive() {
    const double startSeconds = nowSeconds();
    std::optional<std::string> bytes;
    do {
        throwIfCancelled(m_caller);
        onSilence(nowSeconds() - startSeconds);
        bytes = m_process->read(kWaitSlice);
    } while (bytes && bytes->empty());
    m_unread += bytes.value_or("");
    if (std::ssize(m_unread) > kMostAnswerBytes) {
        throw ScriptFailed("it printed more than the limit of " + formatBytes(kMostAnswerBytes));
    }
    if (const std::size_t mark =
            m_hasBegun ? m_unread.npos : m_unread.find(std::string(kOutputMark) + "\n");
        mark != m_unread.npos) {
        m_unread.erase(0, mark + kOutputMark.size() + 1);
        m_hasBegun = true;
    }
    return bytes.has_value();
}

std::optional<std::string> Session::readLine() {
    while (!m_hasBegun || m_unread.find('\n') == m_unread.npos) {
        if (!receive()) {
            return std::nullopt;
        }
    }
    std::string line = m_unread.substr(0, m_unread.find('\n'));
    m_unread.erase(0, line.size() + 1);
    return line;
}

std::optional<std::string> Session::readSome() {
    while (!m_hasBegun || m_unread.empty()) {
        if (!receive()) {
            return std::nullopt;
        }
    }
    return std::exchange(m_unread, {});
}

void Session::write(std::string_view bytes) {
    while (!bytes.empty()) {
        throwIfCancelled(m_caller);
        const std::optional<std::size_t> written = m_process->write(bytes, kWaitSlice);
        if (!written) {
            finish();
            // tar does not read the padding after an archive's end.
            return;
        }
        bytes.remove_prefix(*written);
    }
}

std::string Session::finish() {
    m_process->closeInput();
    while (receive()) {
    }
    while (!m_process->awaitExit(kWaitSlice)) {
        throwIfCancelled(m_caller);
    }
    const int status = *m_process->exitStatus();
    const std::string errors = m_process->errors();
    if (status != 0) {
        // Ctrl-C reaches ssh too.
        throwIfCancelled(m_caller);
    }
    if (status == kSshFailed && !m_login.empty()) {
        throw Unreachable(
            fmt::format("cannot reach {}: {}", m_login,
                        m_hasBegun ? "the connection was lost" : gistOf(errors, status)),
            !m_hasBegun && isRefusal(errors));
    }
    if (status != 0) {
        throw ScriptFailed(gistOf(errors, status));
    }
    if (!m_hasBegun) {
        throw ScriptFailed("the shell ended before it ran Weft's command");
    }
    return std::exchange(m_unread, {});
}

Connection::Connection(Target target, const Caller& caller)
    : m_target(std::move(target)), m_caller(caller), m_login(m_target.login) {
    if (m_login.empty() && m_target.kind == TargetKind::Ssh) {
        m_login = hostsOf(m_target).at(0).name;
    }
}

Command Connection::ssh(const std::vector<std::string>& options,
                        const std::string& remoteCommand) const {
    Command command{findOnPath({"ssh"}, "Install OpenSSH: apt install openssh-client."), m_options,
                    m_caller.environment};
    command.arguments.insert(command.arguments.end(), options.begin(), options.end());
    command.arguments.insert(command.arguments.end(), {"--", m_login});
    if (!remoteCommand.empty()) {
        command.arguments.push_back(remoteCommand);
    }
    if (!m_caller.askpass.empty()) {
        command.environment.push_back("SSH_ASKPASS=" + m_caller.askpass.string());
        command.environment.emplace_back("SSH_ASKPASS_REQUIRE=force");
    }
    return command;
}

/// Whatever the user's config says of sharing and of patience stands.
void Connection::chooseOptions() {
    m_options = {"-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes"};
    std::string printed;
    try {
        runHere(ssh({"-G"}, {}), m_caller, [&](std::string_view bytes) { printed += bytes; });
    } catch (const ScriptFailed& error) {
        throw Unreachable(fmt::format("cannot reach {}: {}", m_login, error.what()), true);
    }
    const auto has = [&](const char* setting) {
        return printed.find(fmt::format("\n{}", setting)) != printed.npos;
    };
    if (!has("controlpath ")) {
        // Not ssh's own %C, which is the same for namesakes behind different jump hosts.
        m_options.push_back(fmt::format("-oControlPath={}/{:x}", socketFolder().string(),
                                        std::hash<std::string>()(printed)));
    }
    m_options.emplace_back("-oControlMaster=auto");
    if (has("controlpersist no")) {
        m_options.emplace_back("-oControlPersist=600");
    }
    if (has("serveraliveinterval 0")) {
        m_options.emplace_back("-oServerAliveInterval=15");
    }
    // The timeout would also count the time that a person takes over a jump host's prompt.
    if (has("connecttimeout none") && !has("proxyjump ") && !has("proxycommand ")) {
        m_options.emplace_back("-oConnectTimeout=20");
    }
}

/// One at a time, or each of those who found no shared connection would prompt for its own.
void Connection::logIn() {
    chooseOptions();
    const AppendFile lock(socketFolder() /
                          fmt::format("{:x}.lock", std::hash<std::string>()(m_login)));
    while (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throwIfCancelled(m_caller);
        std::this_thread::sleep_for(kWaitSlice);
    }
    try {
        runHere(ssh({"-O", "check"}, {}), m_caller, [](std::string_view) {});
    } catch (const ScriptFailed&) {
        m_caller.onProgress({"connecting to " + m_login});
        Session(ssh({}, forAnyLoginShell(markedScript({}))), m_caller, m_login).finish();
    }
    m_isLoggedIn = true;
}

Session Connection::start(const Script& script) {
    std::string text = markedScript(script.text);
    if (script.isSetUp) {
        text = preambleOf(m_target) + text;
        // `module` and its like are functions, which a login shell defines.
        text = m_target.setup.empty() ? text : "exec bash -l -c " + shellWord(text);
    }
    if (!script.host.empty()) {
        // Only the desktop's own ssh may end with 255.
        text = fromHeadTo(script.host, text) + " || exit 1";
    }
    if (!m_login.empty() && !m_isLoggedIn) {
        logIn();
    }
    Session session(m_login.empty() ? Command{"/bin/sh", {"-c", text}}
                                    : ssh({}, forAnyLoginShell(text)),
                    m_caller, m_login);
    session.write(script.input);
    return session;
}

std::vector<Connection::Reply> Connection::runAll(const std::vector<Script>& scripts) {
    std::vector<Reply> replies;
    std::vector<std::optional<Session>> sessions(scripts.size());
    for (std::size_t started = 0; replies.size() < scripts.size();) {
        for (; started < std::min(scripts.size(), replies.size() + kSessionsAtOnce); ++started) {
            sessions[started].emplace(start(scripts[started]));
        }
        std::optional<Session>& oldest = sessions[replies.size()];
        try {
            replies.push_back({.output = oldest->finish()});
        } catch (const ScriptFailed& error) {
            replies.push_back({.failure = error.what()});
        }
        oldest.reset();
    }
    return replies;
}

std::string fromHeadTo(const std::string& host, const std::string& script) {
    return fmt::format("ssh -T -oBatchMode=yes -oConnectTimeout=20 -- {} {}", shellWord(host),
                       shellWord(forAnyLoginShell(script)));
}

std::string preambleOf(const Target& target) {
    std::string text;
    if (!target.setup.empty()) {
        text = fmt::format(R"sh(trap 'echo "{} $BASH_COMMAND" >&2' ERR
set -e
{{ :
{}
}} </dev/null
set +e
trap - ERR
)sh",
                           kFailedSetUp, fmt::join(target.setup, "\n"));
    }
    std::vector<std::string> ofOpenMpi;
    for (const std::string& setting : target.environment) {
        const std::string name = setting.substr(0, setting.find('='));
        text += fmt::format("export {}={}\n", name, shellWord(setting.substr(name.size() + 1)));
        if (name.starts_with("OMPI_") || name.starts_with("PMIX_") || name.starts_with("OPAL_")) {
            ofOpenMpi.push_back(name);
        }
    }
    // A bundle drops any others, as made for another Open MPI.
    if (!ofOpenMpi.empty()) {
        text += fmt::format("export WEFT_KEEP='{}'\n", fmt::join(ofOpenMpi, " "));
    }
    return text;
}

void runHere(const Command& command, const Caller& caller,
             const std::function<void(std::string_view)>& onOutput) {
    PipedProcess process(command);
    process.closeInput();
    while (const std::optional<std::string> bytes = process.read(kWaitSlice)) {
        throwIfCancelled(caller);
        onOutput(*bytes);
    }
    while (!process.awaitExit(kWaitSlice)) {
        throwIfCancelled(caller);
    }
    if (process.exitStatus() != 0) {
        throwIfCancelled(caller);
        throw ScriptFailed(gistOf(process.errors(), *process.exitStatus()));
    }
}

} // namespace weft::remote
