#pragma once

#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/kernel_arguments.h"

#include <algorithm>
#include <cstdint>

namespace weft::cpu {

/// A pass over fewer elements than this is done before a sleeping thread would wake.
inline constexpr std::int64_t kGrainElements = 16 * 1024;

inline constexpr std::int64_t kCacheLineFloats = 16;

/// Consecutive elements of one row.
struct Segment {
    std::int64_t row = 0;
    std::int64_t column = 0;
    std::int64_t size = 0;

    template <class Element = float>
    Element* in(const TensorView& view) const {
        return view.row<Element>(row) + column;
    }
};

/// Calls `body(row)` for each row of `view`, in parallel.
template <class Body>
void parallelRows(ThreadPool& pool, const TensorView& view, const Body& body) {
    const std::int64_t grain =
        divideRoundingUp(kGrainElements, std::max<std::int64_t>(view.columns, 1));
    pool.parallelFor(view.rows, grain, [&](Share rows) {
        for (std::int64_t row = rows.begin; row < rows.end; ++row) {
            body(row);
        }
    });
}

/// Calls `body(Share)` on ranges of the columns of `view`, in parallel. A kernel that adds rows
/// together divides its work this way, so that no two threads add to the same element.
template <class Body>
void parallelColumns(ThreadPool& pool, const TensorView& view, const Body& body) {
    const std::int64_t stripElements = std::max<std::int64_t>(view.rows, 1) * kCacheLineFloats;
    const std::int64_t strips = divideRoundingUp(kGrainElements, stripElements);
    pool.parallelFor(view.columns, strips * kCacheLineFloats, body);
}

/// Calls `body(Segment)` over a range of the elements of `view`, counted row by row.
template <class Body>
void forEachSegment(const TensorView& view, Share elements, const Body& body) {
    Segment segment{.row = elements.begin / view.columns, .column = elements.begin % view.columns};
    for (std::int64_t left = elements.size(); left > 0; left -= segment.size) {
        segment.size = std::min(left, view.columns - segment.column);
        body(segment);
        ++segment.row;
        segment.column = 0;
    }
}

/// Calls `body(Segment)` over all of `view`, in parallel even if it is one long row.
template <class Body>
void parallelSegments(ThreadPool& pool, const TensorView& view, const Body& body) {
    pool.parallelFor(view.rows * view.columns, kGrainElements,
                     [&](Share elements) { forEachSegment(view, elements, body); });
}

} // namespace weft::cpu
