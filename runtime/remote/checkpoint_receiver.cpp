#include "runtime/remote/checkpoint_receiver.h"

#include "core/base/words.h"
#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/shelf.h"
#include "core/plan/plan_file.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/shell_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft::remote {
namespace {

/// An export and inference find the tokenizer by the checkpoint's paths, which are the hosts'.
Manifest withPathsOf(const RunFolder& mirror, const Checkpoint& received) {
    Manifest manifest = received.manifest();
    Diagnostics unread;
    const std::optional<Plan> ofMirror = loadPlan(mirror.plan(), unread);
    if (!ofMirror) {
        return manifest;
    }
    const Plan here = withAbsolutePaths(*ofMirror);
    Plan plan = received.plan();
    plan.data = here.data;
    plan.cluster.deviceFile = here.cluster.deviceFile;
    plan.pipeline.orderFile = here.pipeline.orderFile;
    remove(received.folder() / kPlanFile);
    ListedFileWriter writer(received.folder() / kPlanFile);
    writer.append(weft::toJson(plan));
    std::erase_if(manifest.files, [](const ListedFile& file) { return file.name == kPlanFile; });
    manifest.files.push_back(writer.finish());
    if (const auto& from = here.model.from) {
        manifest.modelSource = is_directory(*from) ? *from : from->parent_path();
    }
    return manifest;
}

} // namespace

CheckpointReceiver::~CheckpointReceiver() {
    discardDrafts(m_mirror);
}

void CheckpointReceiver::take(const Frame& frame) {
    if (frame.kind == FrameKind::Whole && frame.name == m_mirror.manual().filename()) {
        writeAtomically(m_mirror.manual(), frame.bytes);
    } else if (frame.kind == FrameKind::Checkpoint) {
        begin(frame);
    } else if (m_steps.empty()) {
        throw ScriptFailed("the head sent no checkpoint's name");
    } else if (frame.kind == FrameKind::Part) {
        append(frame);
    } else if (frame.kind == FrameKind::CaughtUp) {
        publish();
    }
}

std::vector<std::int64_t> CheckpointReceiver::steps() const {
    std::vector<std::int64_t> steps = m_steps;
    std::ranges::sort(steps);
    return steps;
}

void CheckpointReceiver::begin(const Frame& announcement) {
    const std::int64_t step = countIn(announcement.name, std::int64_t{1} << 53);
    if (std::to_string(step) != announcement.name) {
        throw ScriptFailed("the head names a checkpoint " + quote(announcement.name));
    }
    m_steps.push_back(step);
    m_progress = {fmt::format("fetching the checkpoint of step {}", step), 0, announcement.number};
    discardDrafts(m_mirror);
}

void CheckpointReceiver::append(const Frame& part) {
    constexpr std::size_t kLongestName = 255;
    if (!isMadeOf(part.name, "._-") || part.name.starts_with('.') ||
        part.name.size() > kLongestName) {
        throw ScriptFailed("the head sent " + quote(part.name) + " as a checkpoint's file");
    }
    create_directories(draft());
    AppendFile(draft() / part.name).append(part.bytes);
    m_progress.doneBytes =
        std::min(m_progress.totalBytes, m_progress.doneBytes + std::ssize(part.bytes));
    m_caller.onProgress(m_progress);
}

void CheckpointReceiver::publish() const {
    const Checkpoint received(draft());
    if (received.step() != m_steps.back()) {
        throw ScriptFailed(fmt::format("the head sent the checkpoint of step {} as that of step {}",
                                       received.step(), m_steps.back()));
    }
    received.verify(Contents::Everything);
    for (const ListedFile& file : received.manifest().files) {
        flushToDisk(draft() / file.name);
    }
    // One that is here already was asked for again because it is damaged.
    remove_all(m_mirror.checkpoint(m_steps.back()));
    publishCheckpoint(m_mirror, withPathsOf(m_mirror, received));
}

std::filesystem::path CheckpointReceiver::draft() const {
    return draftOf(m_mirror, m_steps.back());
}

} // namespace weft::remote
