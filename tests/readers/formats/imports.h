#pragma once

#include "core/interchange/import.h"
#include "core/plan/plan_file.h"
#include "tests/readers/formats/refusals.h"

namespace weft::readers {

/// The plan that the file gives on top of any other sources, and what it leaves out.
inline std::string planImportedFrom(const std::filesystem::path& file,
                                    std::vector<Source> others = {}) {
    others.push_back(loadSource(file));
    const Imported imported = importSources(std::move(others), {});
    throwFirstErrorOf(imported.diagnostics);
    return toJson(imported.plan.value()) + toText(imported.dropped, {}) +
           toText(imported.routine, {});
}

} // namespace weft::readers
