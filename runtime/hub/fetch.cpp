#include "runtime/hub/fetch.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/model/safetensors.h"
#include "runtime/hub/http.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <charconv>
#include <fstream>
#include <thread>

namespace weft::hub {
namespace {

namespace fs = std::filesystem;

constexpr int kMostMoves = 5;
constexpr auto kPauseForLock = std::chrono::milliseconds(200);

std::string variableOr(const char* name, const char* fallback) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : fallback;
}

std::string endpoint() {
    std::string url = variableOr("HF_ENDPOINT", "https://huggingface.co");
    return url.erase(url.find_last_not_of('/') + 1);
}

std::string accessToken() {
    std::string token = variableOr("HF_TOKEN", "");
    if (token.empty()) {
        std::ifstream(hubHomeFolder() / "token") >> token;
    }
    return token;
}

bool isOffline() {
    const std::string setting = normalised(variableOr("HF_HUB_OFFLINE", ""));
    return setting == "1" || setting == "true" || setting == "yes" || setting == "on";
}

struct RemoteFile {
    std::string url;
    std::string commit;
    std::string tag; ///< Of its contents, and its name among the cache's blobs.
    std::int64_t bytes = -1;
};

RemoteFile describedBy(const Reply& reply, const std::string& url) {
    // A large file lies elsewhere, and the plain headers are then the redirect's own.
    const bool isLinked = reply.headers.contains("x-linked-etag");
    RemoteFile file{url, reply.header("x-repo-commit"),
                    reply.header(isLinked ? "x-linked-etag" : "etag")};
    file.tag.erase(0, file.tag.starts_with("W/") ? 2 : 0);
    std::erase(file.tag, '"');
    const std::string size = reply.header(
        reply.headers.contains("x-linked-size") || !reply.redirect.empty() ? "x-linked-size"
                                                                           : "content-length");
    std::from_chars(size.data(), size.data() + size.size(), file.bytes);
    if (!isCommitHash(file.commit) || !isHubWord(file.tag) || file.bytes < 0) {
        throw InputError(fmt::format("{} does not answer as the hub does", url),
                         "Check HF_ENDPOINT, and any proxy on the way.");
    }
    return file;
}

/// Lays files out as huggingface_hub does, and takes its locks.
class Fetcher {
public:
    Fetcher(const HubModel& model, const Watcher& watcher) : m_model(model), m_watcher(watcher) {
        if (const std::optional<fs::path> snapshot = model.cachedSnapshot()) {
            m_commit = snapshot->filename();
        }
    }

    void fetch(Part part) {
        if (part == Part::Config) {
            require("config.json", "Name a model that transformers can load.");
        } else if (part == Part::Tokenizer) {
            // The file by which the part counts as cached comes last.
            obtain("tokenizer_config.json");
            obtain("special_tokens_map.json");
            require("tokenizer.json", "Name another tokenizer, or tokenise the data beforehand.");
        } else {
            obtain("generation_config.json");
            fetchWeights();
        }
    }

private:
    void fetchWeights() {
        const char* remedy = "Convert its weights to safetensors, and name that folder.";
        if (!obtain(kModelIndexFile)) {
            return require(kModelWeightsFile, remedy);
        }
        for (const std::string& shard : shardsIn(m_model.snapshotOf(m_commit) / kModelIndexFile)) {
            require(shard, remedy);
        }
    }

    void require(const std::string& name, const char* remedy) {
        if (obtain(name)) {
            return;
        }
        if (m_commit.empty()) {
            throw absence(fmt::format("the hub has no {} for it at {}", name, m_model.revision),
                          "Correct the path or the id.");
        }
        throw InputError(fmt::format("{} has no {}", m_model.id, name), remedy);
    }

    InputError absence(const std::string& cause, const char* remedy) const {
        return {fmt::format("{} is no folder here, and {}", quote(m_model.id), cause), remedy};
    }

    /// False if the model has no such file.
    bool obtain(const std::string& name) {
        if (!m_commit.empty() && exists(m_model.snapshotOf(m_commit) / name)) {
            return true;
        }
        const std::optional<RemoteFile> file = lookUp(name);
        if (!file) {
            return false;
        }
        m_commit = m_commit.empty() ? file->commit : m_commit;
        const AppendFile lock = lockOn(file->tag);
        const fs::path blob = m_model.folder() / "blobs" / file->tag;
        if (!exists(blob)) {
            store(*file, name, blob);
        }
        const fs::path link = m_model.snapshotOf(m_commit) / name;
        create_directories(link.parent_path());
        fs::remove(link);
        create_symlink(blob.lexically_relative(link.parent_path()), link);
        if (!m_model.cachedSnapshot()) {
            create_directories(m_model.referenceFile().parent_path());
            writeAtomically(m_model.referenceFile(), m_commit);
        }
        return true;
    }

    Request requestFor(const std::string& url) const {
        return {url, accessToken(), m_watcher.isStopped};
    }

    std::optional<RemoteFile> lookUp(const std::string& name) const {
        if (isOffline()) {
            throw absence(fmt::format("the cache lacks its {} while HF_HUB_OFFLINE is set", name),
                          "Correct the path, or unset the variable.");
        }
        std::string url = fmt::format("{}/{}/resolve/{}/{}", endpoint(), m_model.id,
                                      m_commit.empty() ? m_model.revision : m_commit, name);
        Reply reply = head(requestFor(url));
        // A model that was renamed has moved within the hub.
        for (int moves = 0; moves < kMostMoves && reply.redirect.starts_with(endpoint() + "/") &&
                            !reply.headers.contains("x-linked-size");
             ++moves) {
            url = reply.redirect;
            reply = head(requestFor(url));
        }
        if (reply.status == 404) {
            return std::nullopt;
        }
        if (reply.status >= 400) {
            const bool isDenied = reply.status == 401 || reply.status == 403;
            throw absence(fmt::format("the hub answers {} for its {}", reply.status, name),
                          isDenied ? "Correct the path or the id. For a gated or private model, "
                                     "accept its terms and set HF_TOKEN."
                                   : "Try again later.");
        }
        return describedBy(reply, url);
    }

    AppendFile lockOn(const std::string& tag) const {
        const fs::path folder =
            m_model.folder().parent_path() / ".locks" / m_model.folder().filename();
        create_directories(folder);
        AppendFile lock(folder / (tag + ".lock"));
        while (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            if (m_watcher.isStopped()) {
                throw Stopped();
            }
            std::this_thread::sleep_for(kPauseForLock);
        }
        return lock;
    }

    void store(const RemoteFile& file, const std::string& name, const fs::path& blob) const {
        const fs::path partial = blob.string() + ".incomplete";
        create_directories(blob.parent_path());
        AppendFile output(partial);
        Progress progress{m_model.id + ": " + name, static_cast<std::int64_t>(file_size(partial)),
                          file.bytes};
        const auto take = [&](std::string_view bytes) {
            if (std::ssize(bytes) > file.bytes - progress.doneBytes) {
                fs::remove(partial);
                throw InputError(fmt::format("{} goes on past the {} that it should have",
                                             progress.file, counted(file.bytes, "byte")),
                                 "Check HF_ENDPOINT, and any proxy on the way.");
            }
            output.append(bytes);
            progress.doneBytes += std::ssize(bytes);
            m_watcher.onProgress(progress);
        };
        const Request request = requestFor(file.url);
        if (progress.doneBytes < file.bytes && !download(request, progress.doneBytes, take)) {
            resize_file(partial, progress.doneBytes = 0);
            download(request, 0, take);
        }
        if (progress.doneBytes != file.bytes) {
            fs::remove(partial);
            throw InputError(fmt::format("{} came as {}, and should have {}", progress.file,
                                         counted(progress.doneBytes, "byte"),
                                         formatCount(file.bytes)),
                             "Try again.");
        }
        fs::rename(partial, blob);
    }

    const HubModel& m_model;
    const Watcher& m_watcher;
    std::string m_commit; ///< Empty until the hub or the cache has named it.
};

} // namespace

bool fetch(std::span<const Need> needs, const Watcher& watcher, Diagnostics& diagnostics) {
    bool isWhole = true;
    for (const Need& need : needs) {
        if (!isWhole && diagnostics.hasErrorIn(need.field)) {
            continue;
        }
        try {
            Fetcher(need.model, watcher).fetch(need.part);
            continue;
        } catch (const Stopped&) {
            return false;
        } catch (const InputError& error) {
            diagnostics.error(need.field, error);
        } catch (const std::system_error& error) {
            diagnostics.error(need.field,
                              fmt::format("cannot write to {}: {}", need.model.folder().string(),
                                          error.code().message()),
                              "Make room there, or set HF_HUB_CACHE to another folder.");
        }
        isWhole = false;
    }
    return isWhole;
}

} // namespace weft::hub
