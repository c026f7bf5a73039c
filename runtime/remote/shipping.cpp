#include "runtime/remote/shipping.h"

#include "core/base/words.h"
#include "runtime/launch/programs.h"
#include "runtime/launch/scratch_folder.h"
#include "runtime/remote/shell_text.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

namespace weft::remote {
namespace {

/// The last member of every archive, since tar may take one that was cut short for whole.
constexpr const char* kEndOfArchive = "whole";

std::string testOfSameFiles(const Shipment& shipment) {
    std::string test = "true";
    for (const auto& [name, source] : shipment.files) {
        struct stat status{};
        ::stat(source.c_str(), &status);
        test += fmt::format(R"sh( && [ "$(stat -L -c %s.%Y {})" = {}.{} ])sh",
                            shellWord(source.string()), status.st_size, status.st_mtime);
    }
    return test;
}

/// A site may purge old files from a folder, and leave the rest.
std::string testOfStored(const Shipment& shipment, const std::filesystem::path& store) {
    std::string test = "[ -d " + shellWord((store / shipment.key).string()) + " ]";
    for (const auto& [name, source] : shipment.files) {
        std::error_code unknown;
        test += fmt::format(R"sh( && [ "$(stat -L -c %s {} 2>/dev/null)" = {} ])sh",
                            shellWord((store / shipment.key / name).string()),
                            file_size(source, unknown));
    }
    return test;
}

bool hasLine(const std::string& output, const std::string& line) {
    return ("\n" + output).find("\n" + line + "\n") != std::string::npos;
}

} // namespace

Shipping::Shipping(std::vector<std::string> hosts, std::filesystem::path store)
    : m_hosts(std::move(hosts)), m_store(std::move(store)) {}

void Shipping::add(Shipment shipment, Need need) {
    m_items.push_back({std::move(shipment), need});
}

void Shipping::expect(std::string field, std::filesystem::path path) {
    m_expected.emplace_back(std::move(field), std::move(path));
}

std::string Shipping::stockScript() const {
    std::string script;
    for (const Item& item : m_items) {
        const std::string& key = item.shipment.key;
        script += fmt::format("{} && echo stored {}\n", testOfStored(item.shipment, m_store), key);
        if (item.need == Need::UnlessInPlace) {
            script += fmt::format("{} && echo same {}\n", testOfSameFiles(item.shipment), key);
        }
    }
    for (std::size_t index = 0; index < m_expected.size(); ++index) {
        script += fmt::format("{{ [ -r {0} ] || [ -r {0}.bin ]; }} && echo has {1}\n",
                              shellWord(m_expected[index].second.string()), index);
    }
    return script + "exit 0\n";
}

void Shipping::takeStock(Connection& connection, Diagnostics& diagnostics) {
    // A plan may name more files than fit in a command, so the script comes as input.
    std::vector<Script> scripts;
    scripts.reserve(m_hosts.size());
    for (const std::string& host : m_hosts) {
        scripts.push_back(
            {.text = "exec sh -s", .host = scripts.empty() ? "" : host, .input = stockScript()});
    }
    const std::vector<Connection::Reply> replies = connection.runAll(scripts);
    const auto hostsWithout = [&](const std::string& line) {
        std::set<std::size_t> hosts;
        for (std::size_t host = 0; host < replies.size(); ++host) {
            if (!replies[host].failure.empty()) {
                throw ScriptFailed(fmt::format("on {}: {}", m_hosts[host], replies[host].failure));
            }
            if (!hasLine(replies[host].output, line)) {
                hosts.insert(host);
            }
        }
        return hosts;
    };
    std::erase_if(m_items, [&](const Item& item) {
        return item.need == Need::UnlessInPlace &&
               hostsWithout("same " + item.shipment.key).empty();
    });
    for (Item& item : m_items) {
        item.lackedBy = hostsWithout("stored " + item.shipment.key);
        std::erase_if(item.lackedBy,
                      [&](std::size_t host) { return host > 0 && item.need == Need::OnHead; });
    }
    for (std::size_t index = 0; index < m_expected.size(); ++index) {
        std::vector<std::string> names{"this machine"};
        for (const std::size_t host : hostsWithout(fmt::format("has {}", index))) {
            names.push_back(m_hosts[host]);
        }
        if (const auto& [field, path] = m_expected[index]; names.size() > 1) {
            diagnostics.error(field, fmt::format("{} is not on {}", path.string(), listOf(names)),
                              "Name a file on this machine, which Weft then copies, or one that "
                              "every host has.");
        }
    }
}

std::vector<Shipment> Shipping::stored() const {
    std::vector<Shipment> shipments;
    shipments.reserve(m_items.size());
    for (const Item& item : m_items) {
        shipments.push_back(item.shipment);
    }
    return shipments;
}

std::int64_t Shipping::bytesLackedBy(std::size_t host) const {
    std::int64_t bytes = 0;
    for (const Item& item : m_items) {
        bytes += item.lackedBy.contains(host) ? item.shipment.bytes : 0;
    }
    return bytes;
}

std::int64_t Shipping::bytesLacked() const {
    std::int64_t bytes = 0;
    for (std::size_t host = 0; host < m_hosts.size(); ++host) {
        bytes += bytesLackedBy(host);
    }
    return bytes;
}

/// It prints the KiB that have come, every second.
std::string Shipping::receivingScript(const Shipment& shipment) const {
    return fmt::format(R"sh(store={0} key={1}
mkdir -p "$store" && cd "$store" || exit
draft=$store/draft-$(uname -n)-$$
trap 'cd "$store"; rm -rf "$draft"' EXIT
trap 'exit 1' HUP INT PIPE TERM
mkdir "$draft" && cd "$draft" || exit
while sleep 1 >/dev/null && du -sk "$draft"; do :; done 2>/dev/null &
tar -xof -
status=$?
kill $! 2>/dev/null
[ $status = 0 ] && [ -e {2} ] || exit 1
[ -d "$store/$key" ] || {{ mv "$key" "$store"; exit; }}
# It is repaired a file at a time, since a run may be using it.
find "$key" ! -type d -exec sh -c \
  'for file; do mkdir -p "$0/${{file%/*}}" && mv -f "$file" "$0/$file" || exit; done' "$store" {{}} +
)sh",
                       shellWord(m_store.string()), shipment.key, kEndOfArchive);
}

void Shipping::sendToHead(const Shipment& shipment, Connection& connection,
                          Progress& progress) const {
    // tar is given none of the user's names, in which it would read escapes.
    const ScratchFolder links("weft-shipment");
    for (const auto& [name, source] : shipment.files) {
        const std::filesystem::path link = links.path() / shipment.key / name;
        create_directories(link.parent_path());
        create_symlink(absolute(source), link);
    }
    writeAtomically(links.path() / kEndOfArchive, {});
    const std::int64_t earlierBytes = progress.doneBytes;
    Session session = connection.start({"exec >/dev/null\n" + receivingScript(shipment)});
    sendArchive(links.path(), {shipment.key, kEndOfArchive}, session, connection.caller(),
                [&](std::int64_t sentBytes) {
                    progress.doneBytes = earlierBytes + std::min(sentBytes, shipment.bytes);
                    connection.caller().onProgress(progress);
                });
}

void Shipping::passOn(const Shipment& shipment, const std::string& host, Connection& connection,
                      Progress& progress) const {
    // A host that shares its disk with an earlier one has it by now.
    const std::string test = testOfStored(shipment, m_store) + " && echo stored\nexit 0\n";
    if (!connection.run({.text = "exec sh -s", .host = host, .input = test}).empty()) {
        return;
    }
    connection.caller().onProgress(progress);
    const std::int64_t earlierBytes = progress.doneBytes;
    Session session = connection.start({fmt::format(
        "cd {0} && : >{1} && tar -cf - {2} {1} | {3} || exit 1", shellWord(m_store.string()),
        kEndOfArchive, shipment.key, fromHeadTo(host, receivingScript(shipment)))});
    while (const std::optional<std::string> line = session.readLine()) {
        const std::int64_t bytes = countIn(*line, shipment.bytes) << 10;
        progress.doneBytes =
            std::max(progress.doneBytes, earlierBytes + std::min(bytes, shipment.bytes));
        connection.caller().onProgress(progress);
    }
    session.finish();
}

void Shipping::deliver(Connection& connection) const {
    Progress progress{.totalBytes = bytesLacked()};
    for (const Item& item : m_items) {
        const Shipment& shipment = item.shipment;
        for (const std::size_t host : item.lackedBy) {
            const std::int64_t bytesAfter = progress.doneBytes + shipment.bytes;
            progress.activity = fmt::format("copying {} to {}", shipment.label, m_hosts[host]);
            try {
                if (host == 0) {
                    sendToHead(shipment, connection, progress);
                } else {
                    passOn(shipment, m_hosts[host], connection, progress);
                }
            } catch (const ScriptFailed& error) {
                throw ScriptFailed(fmt::format("{} failed: {}", progress.activity, error.what()));
            }
            progress.doneBytes = bytesAfter;
        }
    }
}

void sendArchive(const std::filesystem::path& folder, const std::vector<std::string>& names,
                 Session& session, const Caller& caller,
                 const std::function<void(std::int64_t)>& onSent) {
    Command tar{findOnPath({"tar"}, "Install it."), {"-chf", "-", "-C", folder}};
    tar.arguments.insert(tar.arguments.end(), names.begin(), names.end());
    std::int64_t sentBytes = 0;
    runHere(tar, caller, [&](std::string_view bytes) {
        session.write(bytes);
        sentBytes += std::ssize(bytes);
        onSent(sentBytes);
    });
    session.finish();
}

} // namespace weft::remote
