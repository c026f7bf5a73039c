#pragma once

#include "core/base/interval.h"
#include "core/program/program.h"

#include <map>
#include <span>

namespace weft {

/// Turns the times of a rank's calls into its timeline. The simulator gives it predicted times
/// and the runtime measured ones, which is why their spans can be paired.
class TimelineBuilder {
public:
    TimelineBuilder(const Program& program, int rank);

    struct Slices {
        int first = 0;
        int count = 0;
    };
    /// `times` has an entry for each of the routine's instructions, on the clock of `callStart`.
    Slices addSlices(int routine, std::span<const Interval> times, double callStart);
    /// Calls come in the order of the program.
    void addCall(Interval time, Slices slices);

    /// Adds the memory curve: a buffer is live from when its first call starts until its last
    /// call ends, at the times given.
    RankTimeline finish();

private:
    int nameIndex(const std::string& name);

    const Program& m_program;
    const RankProgram& m_rank;
    RankTimeline m_timeline;
    std::map<std::string_view, int> m_nameIndices;
};

} // namespace weft
