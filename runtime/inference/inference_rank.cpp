#include "runtime/inference/inference_rank.h"

#include "core/base/files.h"
#include "core/plan/plan_file.h"
#include "core/trace/run_folder.h"
#include "runtime/clock.h"
#include "runtime/inference/evaluator.h"
#include "runtime/inference/generator.h"
#include "runtime/rank/equipment.h"
#include "runtime/rank/rank_state.h"

#include <fmt/core.h>

namespace weft {
namespace {

Job jobOfErrand(const InferenceFolder& folder, const InferenceErrand& errand) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan = loadPlan(RunFolder{folder.path}.plan(), diagnostics);
    std::optional<Job> job = plan ? resolve(*plan, Host::detect(), diagnostics) : std::nullopt;
    if (!job) {
        mpi::Session::abort(toText(diagnostics.firstError()));
    }
    job->weightsFolder = errand.weightsFolder;
    return *job;
}

class InferenceRank {
public:
    InferenceRank(const mpi::Session& session, const InferenceFolder& folder, Venue venue)
        : m_rank(session.rank()),
          m_folder(folder),
          m_errand(folder.readErrand()),
          m_job(jobOfErrand(folder, m_errand)),
          m_program(compileFor(m_errand, m_job)),
          m_equipment(equip(session, m_job, m_program, venue)),
          m_executor(m_program, m_rank, *m_equipment.device,
                     std::max(Evaluator::sampleWords(m_job), Generator::sampleWords(m_program))),
          m_results(folder.results()) {}

    void run() {
        refusingBadInput([&] { initialiseState(m_job, m_program, m_rank, *m_equipment.device); });
        std::visit([&](const auto& work) { perform(work); }, m_errand.work);
    }

private:
    /// Leaves the launcher a user's fault to report as one. `work` must own no communicator, whose
    /// end would wait for the other ranks.
    void refusingBadInput(const auto& work) const {
        try {
            work();
        } catch (const InputError& error) {
            writeAtomically(m_folder.refusal(),
                            fmt::format("{}\n{}", error.remedy(), error.what()));
            mpi::Session::abort(error.what());
        }
    }

    template <class Record>
    void report(std::span<const Record> records) {
        if (m_rank == 0) {
            m_results.append(asBytes(records));
        }
    }

    void perform(const LossErrand& errand) {
        Evaluator evaluator(m_job, m_program, m_rank, m_executor);
        refusingBadInput([&] {
            SampleFeed feed = SampleFeed::forValidation(m_job, m_rank);
            evaluator.measure(feed, errand.mostBatches,
                              [&](const LossSum& sum) { report(std::span(&sum, 1)); });
        });
    }

    void perform(const ScoringErrand& errand) {
        Evaluator evaluator(m_job, m_program, m_rank, m_executor);
        const InputFile file(m_folder.sequences());
        const std::int64_t batch = m_job.plan.training.globalBatch;
        for (std::int64_t first = 0; first < errand.sequences; first += batch) {
            loadSequences(file, first, errand.sequences, evaluator.samples());
            report(evaluator.run().first(std::min(batch, errand.sequences - first)));
        }
    }

    /// The last sequence stands in for any that the batch has beyond it.
    void loadSequences(const InputFile& file, std::int64_t first, std::int64_t count,
                       std::span<std::int32_t> words) const {
        constexpr std::int64_t kWordBytes = sizeof(std::int32_t);
        const Mesh& mesh = m_job.mesh;
        const std::int64_t windowWords = windowLength(m_job) + 1;
        const std::vector windows = windowsOf(m_job, mesh.coordinate(m_rank, Axis::Context));
        std::int64_t sequence = first + mesh.coordinate(m_rank, Axis::Data);
        for (; !words.empty(); sequence += mesh.size(Axis::Data)) {
            const std::int64_t start =
                std::min(sequence, count - 1) * (m_job.plan.training.sequenceLength + 1);
            for (const TokenWindow& window : windows) {
                file.read((start + window.firstPosition) * kWordBytes, words.data(),
                          windowWords * kWordBytes);
                words = words.subspan(windowWords);
            }
        }
    }

    void perform(const GenerationErrand& continuation) {
        Generator generator(m_job, m_program, m_rank, m_executor);
        const double startSeconds = nowSeconds();
        generator.generate(continuation, [&](std::int32_t id) {
            const TimedToken token{id, nowSeconds() - startSeconds};
            report(std::span(&token, 1));
        });
    }

    int m_rank;
    InferenceFolder m_folder;
    InferenceErrand m_errand;
    Job m_job;
    Program m_program;
    Equipment m_equipment;
    Executor m_executor;
    AppendFile m_results;
};

} // namespace

void runInferenceRank(const mpi::Session& session, const InferenceFolder& folder, Venue venue) {
    InferenceRank(session, folder, venue).run();
}

} // namespace weft
