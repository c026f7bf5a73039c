#include "core/base/check.h"
#include "core/base/files.h"
#include "core/trace/run_event.h"
#include "runtime/remote/checkpoint_receiver.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/mirror_files.h"
#include "tests/readers/format.h"

#include <fmt/core.h>

namespace weft::readers::relay_stream {
namespace {

using remote::Frame;
using remote::FrameKind;

/// As a mirror's follower does, and from the first checkpoint on as a fetch does.
void receive(const InputFile& stream, const RunFolder& mirror) {
    constexpr std::int64_t kPieceBytes = 1000;
    const remote::Caller caller;
    remote::CheckpointReceiver receiver(mirror, caller);
    bool isFetching = false;
    remote::FrameParser parser([&](const Frame& frame) {
        isFetching = isFetching || frame.kind == FrameKind::Checkpoint;
        isFetching ? receiver.take(frame) : addToMirror(mirror, frame);
    });
    for (std::int64_t done = 0; done < stream.sizeBytes(); done += kPieceBytes) {
        std::string piece(std::min(kPieceBytes, stream.sizeBytes() - done), '\0');
        stream.read(done, piece.data(), std::ssize(piece));
        parser.add(piece);
    }
    parser.finish();
}

std::string read(const std::filesystem::path& file) {
    const std::filesystem::path around = file.parent_path() / "around";
    const RunFolder mirror{around / "mirror"};
    remove_all(around);
    create_directories(mirror.path);
    std::optional<InputError> refusal;
    try {
        receive(InputFile(file), mirror);
    } catch (const remote::ScriptFailed& error) {
        refusal.emplace(error.what(), "Check the Weft on the head.");
    }
    // No name has led out of the mirror.
    WEFT_CHECK(std::distance(std::filesystem::directory_iterator(around), {}) == 1);
    if (refusal) {
        throw InputError(*refusal);
    }
    std::error_code absent;
    return fmt::format("{} {}", file_size(mirror.events(), absent),
                       file_size(mirror.summary(), absent));
}

std::string sample(std::int64_t steps) {
    std::string stream = toBytes(Frame{FrameKind::Queue, "", 0, "42\nPENDING\nResources"});
    std::int64_t logBytes = 0;
    for (std::int64_t step = 0; step <= steps; ++step) {
        const std::string line =
            step == 0 ? toJsonLine(RunStarted{.ranks = 1}) : toJsonLine(StepFinished{step});
        stream += toBytes(Frame{FrameKind::Part, "events.jsonl", logBytes, line});
        stream += toBytes(Frame{FrameKind::CaughtUp});
        logBytes += std::ssize(line);
    }
    for (const Frame& frame :
         {Frame{FrameKind::Part, "../output.log", 0, "not the mirror's"},
          Frame{FrameKind::Whole, "../summary.json", 0, "{}"},
          Frame{FrameKind::Closing, "", 0, toJsonLine(RunEnded{})},
          Frame{FrameKind::Checkpoint, "3", 2}, Frame{FrameKind::Part, "manifest.json", 0, "{}"}}) {
        stream += toBytes(frame);
    }
    return stream;
}

Format describe() {
    return {.name = "relay_stream",
            .fileName = "stream",
            .read = read,
            .sample = sample,
            .usualCount = 2000,
            .excesses = {
                {"an endless header",
                 [](const std::filesystem::path& file) {
                     writeFile(file, "[");
                     resize_file(file, std::uintmax_t{8} << 30);
                 },
                 "limit of 4.00 KiB"},
                {"a frame",
                 [](const std::filesystem::path& file) {
                     writeFile(file, "[0,\"events.jsonl\",0,8589934592]\n");
                 },
                 "limit of 64.0 MiB"},
                {"a name that leaves the checkpoint",
                 [](const std::filesystem::path& file) {
                     writeFile(file, toBytes(Frame{FrameKind::Checkpoint, "3", 1}) +
                                         toBytes(Frame{FrameKind::Part, "../../../out", 0, "x"}));
                 },
                 "as a checkpoint's file"},
                {"a step that is a path",
                 [](const std::filesystem::path& file) {
                     writeFile(file, toBytes(Frame{FrameKind::Checkpoint, "3/../../..", 1}));
                 },
                 "names a checkpoint"},
                {"a part past its file's end",
                 [](const std::filesystem::path& file) {
                     writeFile(file, toBytes(Frame{FrameKind::Part, "output.log", 1 << 30, "x"}));
                 },
                 "the mirror has 0"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::relay_stream
