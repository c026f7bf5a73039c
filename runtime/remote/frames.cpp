#include "runtime/remote/frames.h"

#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "runtime/remote/connection.h"

#include <fmt/core.h>

#include <cstdio>

namespace weft::remote {
namespace {

/// The frame without its bytes, and how many those are.
std::pair<Frame, std::int64_t> parseFrameHeader(const std::string& line) {
    const Json header = Json::parse(line, nullptr, false);
    const auto countAt = [&](std::size_t place) { return asInteger(header[place]).value_or(-1); };
    if (!header.is_array() || header.size() != 4 || !header[1].is_string() || countAt(0) < 0 ||
        countAt(0) > std::numeric_limits<std::uint8_t>::max() || countAt(2) < 0 || countAt(3) < 0) {
        throw ScriptFailed("the head answered with " + quote(line));
    }
    if (countAt(3) > kMostFrameBytes) {
        throw ScriptFailed(fmt::format("the head sends {} at once, over the limit of {}",
                                       formatBytes(countAt(3)), formatBytes(kMostFrameBytes)));
    }
    return {Frame{static_cast<FrameKind>(countAt(0)), header[1].get<std::string>(), countAt(2)},
            countAt(3)};
}

} // namespace

std::string toBytes(const Frame& frame) {
    return weft::toText(OrderedJson{frame.kind, frame.name, frame.number, frame.bytes.size()}) +
           "\n" + frame.bytes;
}

void sendFrame(const Frame& frame) {
    const std::string text = toBytes(frame);
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
        std::fflush(stdout) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot write to the mirror");
    }
}

void FrameParser::add(std::string_view piece) {
    while (!piece.empty()) {
        piece = m_frame ? addToBytes(piece) : addToHeader(piece);
        if (m_frame && m_frame->bytes.size() == m_frameBytes) {
            m_onFrame(*m_frame);
            m_frame.reset();
        }
    }
}

void FrameParser::finish() const {
    if (m_frame || !m_header.empty()) {
        throw ScriptFailed("its output was cut short");
    }
}

std::string_view FrameParser::addToHeader(std::string_view piece) {
    const std::size_t end = piece.find('\n');
    m_header += piece.substr(0, end);
    if (std::ssize(m_header) > kMostFrameHeaderBytes) {
        throw ScriptFailed(fmt::format("the head answered with a line over the limit of {}: {}",
                                       formatBytes(kMostFrameHeaderBytes), quote(m_header)));
    }
    if (end == std::string_view::npos) {
        return {};
    }
    std::tie(m_frame, m_frameBytes) = parseFrameHeader(m_header);
    m_header.clear();
    return piece.substr(end + 1);
}

std::string_view FrameParser::addToBytes(std::string_view piece) {
    const std::string_view own = piece.substr(0, m_frameBytes - m_frame->bytes.size());
    m_frame->bytes += own;
    return piece.substr(own.size());
}

void receiveFrames(Session& session, const std::function<void(const Frame&)>& onFrame) {
    FrameParser parser(onFrame);
    while (const std::optional<std::string> piece = session.readSome()) {
        parser.add(*piece);
    }
    // If the link was lost, that is the better cause.
    session.finish();
    parser.finish();
}

} // namespace weft::remote
