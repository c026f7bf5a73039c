// The op harness on the CUDA module's kernels, run by the emulator over the doubles.

#include "runtime/gpu/loader.h"
#include "runtime/selftest/fusion_check.h"
#include "tests/runtime/kernels/op_suite.h"
#include "tests/support/plans.h"

#include <fstream>

using namespace weft;
using namespace weft::selftest;
using namespace weft::test;

namespace {

class PlantedFault {
public:
    explicit PlantedFault(const std::string& fault) { qputenv("WEFT_DOUBLE_FAULT", fault.c_str()); }
    ~PlantedFault() { qunsetenv("WEFT_DOUBLE_FAULT"); }
};

std::unique_ptr<gpu::OpRunner> makeRunner(gpu::AttentionPath path = gpu::AttentionPath::Portable) {
    return gpu::loadModule().makeOpRunner(0, path);
}

RunCase reversed(const RunCase& run) {
    return [run](const PlacedCase& placed) {
        const PlantedFault order("reverse");
        run(placed);
    };
}

bool isAttention(const OpCase& opCase) {
    return std::holds_alternative<AttentionAttributes>(opCase.attributes);
}

bool isExpertProduct(const OpCase& opCase) {
    return std::holds_alternative<ExpertAttributes>(opCase.attributes);
}

bool suitsCudnn(const OpCase& opCase) {
    const auto* shape = std::get_if<AttentionAttributes>(&opCase.attributes);
    return shape != nullptr && shape->headDim % 8 == 0 && shape->headDim <= 256 &&
           shape->queryLength == shape->keyLength && shape->mask != AttentionMask::Logarithmic;
}

std::string notesOf(const gpu::OpRunner& runner) {
    std::string text;
    for (const std::string& note : runner.notes()) {
        text += note + "\n";
    }
    return text;
}

struct Barrier {
    std::string place; ///< FILE:LINE
    bool isInAttention = false;
};

std::vector<Barrier> barriersInTheSources() {
    std::vector<Barrier> barriers;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(WEFT_CUDA_SOURCES)) {
        std::ifstream source(entry.path());
        int number = 1;
        for (std::string line; std::getline(source, line); ++number) {
            if (line.find("__syncthreads()") != std::string::npos) {
                barriers.push_back({entry.path().filename().string() + ":" + std::to_string(number),
                                    entry.path().parent_path().filename() == "attention"});
            }
        }
    }
    return barriers;
}

} // namespace

class CudaKernelsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() { m_cases.addStorageTypes(); }

    void initTestCase() {
        qputenv("WEFT_CUDA_MODULE", WEFT_EMULATED_MODULE);
        m_runner = makeRunner();
    }

    void matchesReference_data() { m_cases.add(isAny); }

    void matchesReference() {
        const OpCase& opCase = m_cases.current();
        WEFT_VERIFY_NO_FAULT(checkResults(opCase, runReference(opCase), runOn(*m_runner)));
        // A race, or a sum across blocks, would give other bits in the other order.
        WEFT_VERIFY_NO_FAULT(checkRepeatable(opCase, runOn(*m_runner), reversed(runOn(*m_runner))));
    }

    void matchesFiniteDifferences_data() { m_cases.add(isSmallGradient); }

    void matchesFiniteDifferences() {
        WEFT_VERIFY_NO_FAULT(checkFiniteDifferences(m_cases.current(), runOn(*m_runner)));
    }

    void propagatesNaNAndOverflow_data() { m_cases.add(isSmall); }

    void propagatesNaNAndOverflow() {
        WEFT_VERIFY_NO_FAULT(checkPropagation(m_cases.current(), runOn(*m_runner)));
    }

    void adamWSkipsAStepThatOverflowed() {
        OpCase update = *std::ranges::find(m_cases.all(), OpKind::AdamW, &OpCase::kind);
        for (const double squaredNorm : {kInfinity, kNaN}) {
            update.inputs[1](0, 0) = squaredNorm;
            const PlacedCase placed(update, Gaps::None, {});
            runOn (*m_runner)(placed);
            QVERIFY(placed.wroteNothing());
        }
    }

    void epiloguesAreFused() {
        QFETCH_GLOBAL(const DataType, storage);
        const FusionFindings findings = checkFusions(*makeRunner(), storage);
        WEFT_VERIFY_NO_FAULT(findings.fault);
        QCOMPARE(findings.fused, findings.pairs);
    }

    void epiloguesThatCublasDeclinesRunApart() {
        QFETCH_GLOBAL(const DataType, storage);
        const PlantedFault declined("cublas-no-epilogue");
        const auto runner = makeRunner();
        const FusionFindings findings = checkFusions(*runner, storage);
        WEFT_VERIFY_NO_FAULT(findings.fault);
        QCOMPARE(findings.fused, 1); // A residual without a bias needs no epilogue.
        WEFT_VERIFY_CONTAINS(notesOf(*runner), "has no kernel for a 24x48x40 linear");
    }

    void expertProductsThatCublasDeclinesRunPlainly_data() { m_cases.add(isExpertProduct); }

    void expertProductsThatCublasDeclinesRunPlainly() {
        const PlantedFault declined("cublas-unsupported");
        const auto runner = makeRunner();
        const OpCase& opCase = m_cases.current();
        WEFT_VERIFY_NO_FAULT(checkResults(opCase, runReference(opCase), runOn(*runner)));
        WEFT_VERIFY_CONTAINS(notesOf(*runner), "so it runs on a slow one");
    }

    void cudnnRunsOnceItHasMatched_data() { m_cases.add(suitsCudnn); }

    void cudnnRunsOnceItHasMatched() {
        QFETCH_GLOBAL(const DataType, storage);
        const auto runner = makeRunner(gpu::AttentionPath::Fastest);
        const OpCase opCase = withSixteenBitWeights(m_cases.current());
        WEFT_VERIFY_NO_FAULT(checkResults(opCase, runReference(opCase), runOn(*runner)));
        // The notes are of dense operands, of odd gaps, and of aligned ones.
        const std::vector<std::string> notes = runner->notes();
        QCOMPARE(notes.size(), 3);
        const bool isNarrow = storage != DataType::Float32;
        WEFT_VERIFY_CONTAINS(notes[0], isNarrow ? "runs on cuDNN" : "needs bf16 or fp16");
        WEFT_VERIFY_CONTAINS(notes[1], "runs on Weft's own kernels");
        WEFT_VERIFY_CONTAINS(notes[2], isNarrow ? "runs on cuDNN" : "needs bf16 or fp16");
    }

    void aCudnnThatIsWrongOrUnwillingIsNotUsed() {
        QFETCH_GLOBAL(const DataType, storage);
        const auto forward = std::ranges::find_if(m_cases.all(), suitsCudnn);
        for (const auto& [fault, reason] : {std::pair{"cudnn-wrong", "differs from theirs"},
                                            {"cudnn-unsupported", "cuDNN has no kernel"}}) {
            const PlantedFault planted(fault);
            for (const OpCase& opCase : {forward[0], forward[1]}) {
                const auto runner = makeRunner(gpu::AttentionPath::Fastest);
                WEFT_VERIFY_NO_FAULT(checkResults(opCase, runReference(opCase), runOn(*runner)));
                WEFT_VERIFY_CONTAINS(runner->notes().at(0),
                                     storage == DataType::Float32 ? "needs bf16" : reason);
            }
        }
    }

    void aWrongTransposeFails() {
        const PlantedFault planted("flip-transpose");
        for (const OpKind kind :
             {OpKind::Linear, OpKind::LinearInputGradient, OpKind::LinearWeightGradient,
              OpKind::ExpertLinear, OpKind::ExpertLinearInputGradient,
              OpKind::ExpertLinearWeightGradient}) {
            QVERIFY(failsSomeCase([&](const OpCase& opCase) { return opCase.kind == kind; }));
        }
    }

    void anyBarrierRemovedFails() {
        QFETCH_GLOBAL(const DataType, storage);
        if (storage != DataType::Float32) {
            return; // The kernels of every type have the same barriers.
        }
        const std::vector<Barrier> barriers = barriersInTheSources();
        QVERIFY(!barriers.empty());
        for (const Barrier& barrier : barriers) {
            const PlantedFault planted("skip-barrier:" + barrier.place);
            const auto mayReachIt = [&](const OpCase& opCase) {
                return isAttention(opCase) == barrier.isInAttention;
            };
            QVERIFY2(failsSomeCase(mayReachIt), barrier.place.c_str());
        }
    }

private:
    template <class Filter>
    bool failsSomeCase(const Filter& isWanted) {
        std::vector<const OpCase*> cheapestFirst;
        for (const OpCase& opCase : m_cases.all()) {
            if (isWanted(opCase)) {
                cheapestFirst.push_back(&opCase);
            }
        }
        std::ranges::stable_partition(cheapestFirst,
                                      [](const OpCase* opCase) { return isSmall(*opCase); });
        return std::ranges::any_of(cheapestFirst, [&](const OpCase* opCase) {
            return checkResults(*opCase, runReference(*opCase), runOn(*m_runner)).has_value();
        });
    }

    CaseRows m_cases;
    std::unique_ptr<gpu::OpRunner> m_runner;
};

QTEST_APPLESS_MAIN(CudaKernelsTest)
#include "cuda_kernels_test.moc"
