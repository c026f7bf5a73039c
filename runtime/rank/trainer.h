#pragma once

#include "runtime/checkpoint/checkpointer.h"
#include "runtime/data/sample_feed.h"
#include "runtime/executor.h"
#include "runtime/inference/validator.h"
#include "runtime/mpi/common_clock.h"
#include "runtime/preference/preparer.h"
#include "runtime/rank/briefing.h"
#include "runtime/rank/equipment.h"
#include "runtime/rank/stop_request.h"
#include "runtime/rank/tally.h"
#include "runtime/rank/update_ledger.h"
#include "runtime/telemetry/step_chooser.h"

namespace weft {

/// For the first step, with room for its samples.
StepInput makeStepInput(const Job& job, const Program& program, const SampleFeed& feed);

/// One rank's training loop. Every rank of the session makes one, and they keep in step.
class Trainer {
public:
    Trainer(const mpi::Session& session, const Briefing& briefing, const Job& job,
            const Program& program, Venue venue);

    /// From the checkpoint in the run's folder, if it has one, until the plan's last step, a
    /// request to stop, or a loss that is no number. With `takeSnapshots`, stores the state after
    /// the first step and the last.
    void train(bool takeSnapshots);

private:
    /// A step that this rank has run, and that the ranks have yet to settle.
    struct OwnStep {
        std::int64_t number = 0;
        Interval seconds;
        double learningRate = 0;
        StepTotals totals;
        Scrutiny scrutiny = Scrutiny::None;
        PreferenceFigures preference;
    };

    void announce();
    void loadState();
    void trainInStep(bool takeSnapshots);
    /// The ranks settle each step only after the next, so that none waits for the others to drain.
    void trainWithoutFlush(bool takeSnapshots);
    void prepareInput(std::int64_t step);
    OwnStep runStep(std::int64_t step);
    Agreement proposalAfter(const OwnStep& step, std::int64_t stepToTime) const;
    Agreement agree(const Agreement& ours);
    /// Logs the step. False, and nothing is logged, if it has diverged.
    bool report(const OwnStep& step, const StepTotals& totals);
    void reportDivergence();
    /// All that follows a reported step. False if the run must fail.
    bool followUp(std::int64_t step, bool isLast);
    bool passesDebugChecks(std::int64_t step);
    /// Saves one if it is due, of a step that has been reported. False if that fails.
    bool checkpoint(std::int64_t step, bool isLast);
    void validate(std::int64_t step);
    void recordResponses(std::int64_t step, bool isLast);
    void snapshot(std::int64_t step);
    /// For the next step to be run.
    void setScrutiny(Scrutiny scrutiny);
    void postDetails(std::int64_t step, Scrutiny scrutiny, std::span<const Interval> times,
                     const Agreement& agreed);
    void postAlignment();

    int m_rank;
    RunFolder m_folder;
    RuntimeOptions m_options;
    StopRequest m_stopRequest;
    const Job& m_job;
    const Program& m_program;
    mpi::Communicator m_control{"control"};
    Courier m_courier;
    mpi::CommonClock m_clock;
    Tally m_tally;
    double m_originSeconds;
    TrainingProgress m_start;
    StepChooser m_chooser;
    Scrutiny m_scrutiny = Scrutiny::None;
    bool m_realigns = false;
    FeedStart m_feedStart;
    UpdateLedger m_ledger;
    std::optional<Divergence> m_divergence;
    SampleFeed m_feed;
    StepInput m_input;
    Equipment m_equipment;
    Device& m_device;
    Executor m_executor;
    std::unique_ptr<Preparer> m_preparer; ///< Null unless it trains on preferences.
    Validator m_validator;
    Checkpointer m_checkpointer;
    Telemetry m_telemetry;
    std::vector<double> m_expertLoad;
    std::vector<Interval> m_unsettledTimes; ///< The device's own last only until the next step.
};

} // namespace weft
