#pragma once

namespace weft {

struct Interval {
    double start = 0;
    double end = 0;

    double length() const { return end - start; }
};

} // namespace weft
