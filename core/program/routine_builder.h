#pragma once

#include "core/program/routine.h"

#include <fmt/core.h>

namespace weft {

inline void appendKernel(Routine& routine, Kernel kernel, std::string_view subject) {
    std::string name = fmt::format("{} {}", nameOf(kernel.kind), subject);
    routine.instructions.push_back({routine.stream, std::move(kernel), std::move(name)});
}

inline void appendCollective(Routine& routine, Stream stream, const Collective& collective,
                             std::string_view subject) {
    routine.instructions.push_back({stream, collective,
                                    fmt::format("{} over {}: {}", nameOf(collective.kind),
                                                nameOf(collective.group), subject)});
}

/// Starts a collective on another stream, once the routine's own has come this far. Returns the
/// event to `join` before its operands are used.
inline int fork(Routine& routine, Stream stream, const Collective& collective,
                std::string_view subject) {
    const int ready = routine.eventCount++;
    const int done = routine.eventCount++;
    routine.instructions.push_back({routine.stream, Record{ready}});
    routine.instructions.push_back({stream, Wait{ready}});
    appendCollective(routine, stream, collective, subject);
    routine.instructions.push_back({stream, Record{done}});
    return done;
}

inline void join(Routine& routine, int event) {
    routine.instructions.push_back({routine.stream, Wait{event}});
}

/// `elements` in one row, from `offsetBytes` into a region.
inline Operand flatOperand(Region region, DataType element, std::int64_t elements,
                           std::int64_t offsetBytes = 0) {
    return {region, offsetBytes, element, {1, elements}, elements};
}

} // namespace weft
