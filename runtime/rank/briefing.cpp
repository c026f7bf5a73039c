#include "runtime/rank/briefing.h"

#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/shelf.h"
#include "core/plan/job.h"
#include "core/plan/plan_file.h"
#include "core/trace/run_follower.h"
#include "runtime/mpi/gather.h"

#include <fmt/core.h>
#include <sys/mman.h>

namespace weft {
namespace {

std::string bytesIn(const std::filesystem::path& path) {
    if (std::error_code absent; !exists(path, absent)) {
        return {};
    }
    const InputFile file(path);
    std::string bytes(file.sizeBytes(), '\0');
    file.read(0, bytes.data(), file.sizeBytes());
    return bytes;
}

double secondsBeforeRestart(const RunFolder& folder) {
    double seconds = 0;
    replayLog(folder, [&seconds](const RunEvent& event) {
        if (const auto* restart = std::get_if<RunRestarted>(&event)) {
            seconds = restart->elapsedSeconds;
        }
    });
    return seconds;
}

} // namespace

Briefing::Briefing(const mpi::Session& session, RunFolder folder)
    : m_hasFolder(session.rank() == 0),
      m_folder(std::move(folder)),
      m_plan(sharePlan()),
      m_options(readRuntimeOptions(share(m_folder.options()))) {
    const bool resumes = m_hasFolder && latestCheckpoint(m_folder);
    const std::filesystem::path manifest =
        share(resumes ? Checkpoint(m_folder.path).folder() / kManifestFile : "");
    if (!manifest.empty()) {
        m_start = readManifest(manifest).progress;
    }
    if (m_options.restarts > 0) {
        m_earlierSeconds = std::stod(
            mpi::broadcastText(m_hasFolder ? std::to_string(secondsBeforeRestart(m_folder)) : ""));
    }
}

double Briefing::hangSeconds() const {
    return m_options.hangSecondsFor(m_plan.cluster.timeoutSeconds.value_or(kDefaultTimeoutSeconds));
}

std::filesystem::path Briefing::share(const std::filesystem::path& file) {
    const std::string bytes = mpi::broadcastText(m_hasFolder ? bytesIn(file) : "");
    if (m_hasFolder || bytes.empty()) {
        return m_hasFolder ? file : "";
    }
    const FileHandle& copy = m_copies.emplace_back(::memfd_create("briefing", MFD_CLOEXEC));
    std::filesystem::path path = fmt::format("/proc/self/fd/{}", copy.descriptor());
    AppendFile(path).append(bytes);
    return path;
}

Plan Briefing::sharePlan() {
    Diagnostics diagnostics;
    std::optional<Plan> plan = loadPlan(share(m_folder.plan()), diagnostics);
    if (!plan || diagnostics.hasErrors()) {
        mpi::Session::abort(toText(diagnostics.firstError()));
    }
    if (!m_hasFolder) {
        plan->folder = m_folder.path;
    }
    if (plan->data.path == m_folder.manual().filename()) {
        plan->data.path = share(plan->locate(*plan->data.path));
    }
    if (plan->pipeline.orderFile == m_folder.order().filename()) {
        plan->pipeline.orderFile = share(plan->locate(*plan->pipeline.orderFile));
    }
    return *plan;
}

} // namespace weft
