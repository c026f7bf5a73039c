#include "tests/runtime/kernels/allocation_counter.h"
#include "tests/runtime/kernels/op_suite.h"
#include "tests/runtime/kernels/targets.h"

#include <algorithm>

using namespace weft;
using namespace weft::selftest;
using namespace weft::test;

namespace {

RunCase runOn(cpu::Kernels& kernels) {
    return [&kernels](const PlacedCase& placed) {
        const Op op = placed.op();
        const long mallocCallsBefore = mallocCalls;
        kernels.run(op.kind, op.arguments);
        QVERIFY(mallocCalls == mallocCallsBefore);
    };
}

template <class Check>
void verifyOnEachTarget(const Check& check) {
    forEachTarget([&](const QString& paths) {
        const Fault fault = check();
        QVERIFY2(!fault, qPrintable(paths + ": " + fault.value_or("").c_str()));
    });
}

} // namespace

class CpuKernelsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() { m_cases.addStorageTypes(); }

    void everyKernelHasACase() {
        for (const OpKind kind : allValues<OpKind>()) {
            const bool hasCase = std::ranges::count(m_cases.all(), kind, &OpCase::kind) > 0;
            QVERIFY2(hasCase == hasKernel(kind), std::string(nameOf(kind)).c_str());
        }
    }

    void triesTheTargetThatRunsByDefault() {
        QStringList paths;
        forEachTarget([&](const QString& path) { paths << path; });
        qInfo() << paths;
        QVERIFY(paths.contains(QString::fromStdString(cpu::Kernels::describe())));
    }

    void matchesReference_data() { m_cases.add(isAny); }

    void matchesReference() {
        const OpCase& opCase = m_cases.current();
        const std::vector<Matrix> expected = runReference(opCase);
        verifyOnEachTarget([&] { return checkResults(opCase, expected, runOn(m_oneThread)); });
        verifyOnEachTarget([&] { return checkResults(opCase, expected, runOn(m_threeThreads)); });
        verifyOnEachTarget(
            [&] { return checkRepeatable(opCase, runOn(m_threeThreads), runOn(m_threeThreads)); });
    }

    void matchesFiniteDifferences_data() { m_cases.add(isSmallGradient); }

    void matchesFiniteDifferences() {
        WEFT_VERIFY_NO_FAULT(checkFiniteDifferences(m_cases.current()));
        WEFT_VERIFY_NO_FAULT(checkFiniteDifferences(m_cases.current(), runOn(m_oneThread)));
    }

    void propagatesNaNAndOverflow_data() { m_cases.add(isSmall); }

    void propagatesNaNAndOverflow() {
        verifyOnEachTarget([&] { return checkPropagation(m_cases.current(), runOn(m_oneThread)); });
    }

    void leavesTheCallersDenormalsAlone() {
        resultsOf(m_cases.all().front(), runOn(m_oneThread));
        const volatile float smallest = std::numeric_limits<float>::min();
        QVERIFY(smallest / 2 > 0);
    }

private:
    CaseRows m_cases;
    cpu::Kernels m_oneThread{1};
    cpu::Kernels m_threeThreads{3};
};

QTEST_APPLESS_MAIN(CpuKernelsTest)
#include "cpu_kernels_test.moc"
