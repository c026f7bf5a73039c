#pragma once

#include "core/base/diagnostic.h"
#include "tests/readers/format.h"

namespace weft::readers {

inline void throwFirstErrorOf(const Diagnostics& diagnostics) {
    if (diagnostics.hasErrors()) {
        const Diagnostic& first = diagnostics.firstError();
        throw InputError(first.field + ": " + first.message, first.remedy);
    }
}

/// As an Excess writes it: a gibibyte of zeros, which take no room.
inline void writeGibibyteHole(const std::filesystem::path& file) {
    writeFile(file, {});
    resize_file(file, 1 << 30);
}

} // namespace weft::readers
