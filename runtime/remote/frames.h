#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

// What `weft relay` on the head says to a mirror: a line of JSON, and then `bytes` bytes.

namespace weft::remote {

enum class FrameKind : std::uint8_t {
    Part,       ///< Of the file `name`, from `number` bytes on. Whatever lay past that is void.
    Whole,      ///< All of the file `name`.
    Queue,      ///< The job, its state and the reason, a line each.
    Closing,    ///< The last line of a log that its supervisor never closed.
    CaughtUp,   ///< Also the sign of life, every second.
    Checkpoint, ///< Parts of its files follow, `number` bytes in all. `name` is its step.
};

struct Frame {
    FrameKind kind = FrameKind::CaughtUp;
    std::string name;
    std::int64_t number = 0;
    std::string bytes;
};

std::string toBytes(const Frame& frame);
/// To standard output. Throws std::system_error once nobody listens.
void sendFrame(const Frame& frame);

inline constexpr std::int64_t kMostFrameHeaderBytes = 4 << 10;
inline constexpr std::int64_t kMostFrameBytes = 64 << 20;

/// Cuts a stream into frames, however its pieces come.
class FrameParser {
public:
    explicit FrameParser(std::function<void(const Frame&)> onFrame)
        : m_onFrame(std::move(onFrame)) {}

    /// Throws ScriptFailed over what is no frame.
    void add(std::string_view piece);
    /// Throws ScriptFailed if the stream has ended within one.
    void finish() const;

private:
    /// Each returns what it has left of the piece.
    std::string_view addToHeader(std::string_view piece);
    std::string_view addToBytes(std::string_view piece);

    std::function<void(const Frame&)> m_onFrame;
    std::string m_header;
    std::optional<Frame> m_frame; ///< Once its header is whole.
    std::size_t m_frameBytes = 0;
};

class Session;

/// To the end of the session's output. Throws as Session::finish does.
void receiveFrames(Session& session, const std::function<void(const Frame&)>& onFrame);

} // namespace weft::remote
