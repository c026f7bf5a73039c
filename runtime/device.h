#pragma once

#include "core/base/interval.h"
#include "core/program/program.h"
#include "runtime/kernel_arguments.h"

namespace weft {

/// What the host hands to one step. It must stay as it is until the step has ended.
struct StepInput {
    StepValues values;
    /// This replica's samples, one microbatch after another.
    std::vector<std::int32_t> samples;
    int microbatches = 1;

    /// None for a call that belongs to no microbatch.
    std::span<const std::int32_t> samplesOf(int microbatch) const {
        const std::size_t each = samples.size() / microbatches;
        return microbatch < 0 ? std::span<const std::int32_t>()
                              : std::span(samples).subspan(microbatch * each, each);
    }
};

/// A kernel, collective or transfer of one call.
struct Task {
    const Call* call = nullptr;
    const Instruction* instruction = nullptr;
    const StepInput* input = nullptr;
    int timer = 0; ///< Where Device::times will hold when it ran.
};

/// The most that one step asks of a device, so that it can take all it needs beforehand.
struct StepExtent {
    EnumArray<Stream, std::size_t> submissions; ///< Tasks and waits.
    int events = 0;
    int timers = 0;
};

/// One rank's arena and streams. Work is queued in order on each stream, and nothing need have
/// run before `synchronize` returns.
class Device {
public:
    virtual ~Device() = default;

    virtual std::int64_t arenaBytes() const = 0;
    // Copies between the host and the arena, while no work is queued.
    virtual void upload(std::int64_t offsetBytes, std::span<const std::byte> bytes) = 0;
    virtual void download(std::int64_t offsetBytes, std::span<std::byte> bytes) const = 0;

    virtual void prepare(const StepExtent& extent) = 0;
    virtual void submit(const Task& task) = 0;
    virtual void record(Stream stream, int event) = 0;
    /// Holds the stream until the event's latest record so far has been reached.
    virtual void wait(Stream stream, int event) = 0;
    virtual void synchronize() = 0;

    /// By timer, on the clock of `nowSeconds`. Good until the next submission.
    virtual std::span<const Interval> times() const = 0;
};

} // namespace weft
