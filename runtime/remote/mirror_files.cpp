#include "runtime/remote/mirror_files.h"

#include "core/trace/run_outline.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/log_ends.h"
#include "runtime/remote/mirror.h"
#include "runtime/remote/relay.h"
#include "runtime/remote/shell_text.h"

#include <fmt/core.h>

namespace weft::remote {
namespace {

void requireAbsentOr(std::filesystem::file_type type, const std::filesystem::path& path) {
    std::error_code absent;
    const std::filesystem::file_status status = symlink_status(path, absent);
    if (is_symlink(status)) {
        throw InputError(path.string() + " is a link, which a mirror does not write through",
                         "Remove it.");
    }
    if (exists(status) && status.type() != type) {
        throw InputError(path.string() + " is not the kind of file that a mirror has there",
                         "Remove it.");
    }
}

void writePart(const std::filesystem::path& file, const Frame& part) {
    AppendFile growing(file);
    if (const auto bytes = static_cast<std::int64_t>(file_size(file)); part.number > bytes) {
        throw ScriptFailed(fmt::format("the head sent {} from byte {}, and the mirror has {}",
                                       part.name, part.number, bytes));
    }
    resize_file(file, part.number);
    growing.append(part.bytes);
}

void noteQueue(const RunFolder& mirror, std::string_view text) {
    constexpr std::size_t kMostBytes = 4 << 10;
    std::vector<std::string> lines = splitAtAny(text.substr(0, kMostBytes), "\n");
    lines.resize(3);
    if (const QueueState queue{lines[0], lines[1], lines[2]}; queue != queueStateOf(mirror)) {
        recordQueueState(mirror, queue);
    }
}

void closeMirror(const RunFolder& mirror, const std::string& lastLine) {
    AppendFile log(mirror.events());
    log.append((endsMidLine(InputFile(mirror.events())) ? "\n" : "") + lastLine);
    writeAtomically(mirror.summary(), toSummaryJson(readOutline(mirror)));
}

} // namespace

void requireOwnFiles(const RunFolder& mirror) {
    for (const std::filesystem::path& file :
         {mirror.events(), mirror.metrics(), mirror.output(), mirror.summary(), mirror.manual(),
          queueFileOf(mirror)}) {
        requireAbsentOr(std::filesystem::file_type::regular, file);
    }
    requireAbsentOr(std::filesystem::file_type::directory, mirror.checkpoints());
}

void addToMirror(const RunFolder& mirror, const Frame& frame) {
    if (frame.kind == FrameKind::Part) {
        for (const std::filesystem::path& file : growingFilesOf(mirror)) {
            if (frame.name == file.filename()) {
                writePart(file, frame);
            }
        }
    } else if (frame.kind == FrameKind::Whole && frame.name == mirror.summary().filename()) {
        writeAtomically(mirror.summary(), frame.bytes);
    } else if (frame.kind == FrameKind::Queue) {
        noteQueue(mirror, frame.bytes);
    } else if (frame.kind == FrameKind::Closing) {
        closeMirror(mirror, frame.bytes);
    }
}

} // namespace weft::remote
