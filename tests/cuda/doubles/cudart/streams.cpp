#include "runtime/clock.h"
#include "tests/cuda/doubles/cudart/scheduler.h"
#include "tests/cuda/doubles/live_objects.h"

namespace weft::doubles {
namespace {

constexpr int kGreatestPriority = -5;

struct Event {
    static constexpr const char* kName = "an event";

    bool isTimed = false;
    std::shared_ptr<Marker> latest; ///< A wait holds on to the record that was latest then.
};

Event& eventAt(cudaEvent_t handle) {
    return *LiveObjects<Event>::find(handle);
}

/// The planted fault skip-wait:N removes every wait of the Nth stream created.
bool skipsWaitsOf(const Stream& stream) {
    const auto chosen = plantedFault("skip-wait");
    return chosen && std::stoi(*chosen) == stream.number;
}

} // namespace
} // namespace weft::doubles

using namespace weft::doubles;

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
    *leastPriority = 0;
    *greatestPriority = kGreatestPriority;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int /*priority*/) {
    trace(__func__);
    if (flags != cudaStreamNonBlocking) {
        fail("streams that wait for the default stream are not modelled");
    }
    const Lock lock = lockRuntime();
    *pStream = scheduler().addStream();
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    const Lock lock = lockRuntime();
    scheduler().find(stream).isDestroyed = true;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    trace(__func__);
    Lock lock = lockRuntime();
    scheduler().finish(scheduler().find(stream), lock);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    trace(__func__);
    const Lock lock = lockRuntime();
    const std::shared_ptr<Marker> latest = eventAt(event).latest;
    if (latest == nullptr) {
        fail("a stream waits for an event that was never recorded, which CUDA would ignore");
    }
    if (Stream& waiter = scheduler().find(stream); !skipsWaitsOf(waiter)) {
        scheduler().push(waiter, {nullptr, latest, scheduler().takeTicket()});
    }
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    trace(__func__);
    *event = LiveObjects<Event>::add<cudaEvent_t>({(flags & cudaEventDisableTiming) == 0});
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    LiveObjects<Event>::remove(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    const Lock lock = lockRuntime();
    const auto marker = std::make_shared<Marker>(Marker{&scheduler().find(stream)});
    eventAt(event).latest = marker;
    enqueue(stream, __func__, [marker] { marker->reachedMs = 1e3 * weft::nowSeconds(); });
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    const Lock lock = lockRuntime();
    const std::shared_ptr<Marker> latest = eventAt(event).latest;
    const auto isReached = [&] { return latest->reachedMs.has_value(); };
    const bool isReady = latest == nullptr || scheduler().runUntil(*latest->stream, isReached);
    return isReady ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
    trace(__func__);
    const Lock lock = lockRuntime();
    for (const Event& event : {eventAt(start), eventAt(end)}) {
        if (!event.isTimed || event.latest == nullptr) {
            return cudaErrorInvalidResourceHandle;
        }
        if (!event.latest->reachedMs) {
            return cudaErrorNotReady;
        }
    }
    *ms = static_cast<float>(*eventAt(end).latest->reachedMs - *eventAt(start).latest->reachedMs);
    return cudaSuccess;
}

// cuDNN's front end links these three for timing its engines, which Weft does not ask for.

cudaError_t cudaEventCreate(cudaEvent_t* /*event*/) {
    fail("cudaEventCreate is not modelled");
}

cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) {
    fail("cudaEventSynchronize is not modelled");
}

cudaError_t cudaDeviceSynchronize() {
    fail("cudaDeviceSynchronize is not modelled");
}
