#pragma once

#include "runtime/cpu/kernels/kernels.h"

#include <QTest>

#include <hwy/targets.h>

namespace weft::test {

/// Calls `body(name)` with the kernels on each Highway target that they and this processor have.
template <class Body>
void forEachTarget(const Body& body) {
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        const std::string paths = cpu::Kernels::describe();
        if (paths.ends_with(hwy::TargetName(target)) && !QTest::currentTestFailed()) {
            body(QString::fromStdString(paths));
        }
        hwy::SetSupportedTargetsForTest(0);
    }
}

} // namespace weft::test
