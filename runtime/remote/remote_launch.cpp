#include "runtime/remote/remote_launch.h"

#include "core/base/check.h"
#include "core/base/json_record.h"
#include "core/plan/plan_file.h"
#include "runtime/launch/gpu_gaps.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/manual.h"
#include "runtime/launch/run_index.h"
#include "runtime/launch/scratch_folder.h"
#include "runtime/remote/launch_state.h"
#include "runtime/remote/mirror.h"
#include "runtime/remote/shell_text.h"

#include <fmt/core.h>

namespace weft::remote {

/// Only now that it is there can it be asked whether it runs, and what it makes of the GPUs.
void Launch::State::checkRuntimeOnHosts(Connection& connection) const {
    const bool isSlurm = survey.kind == TargetKind::Slurm;
    const bool needsGpus = layout.venue != Venue::Cpu && !isSlurm;
    const std::string command =
        shellWord(layout.weft.string()) + (needsGpus ? " exec weft-rank --survey" : " --version");
    std::vector<Script> scripts{{command, {}, true}};
    for (std::size_t index = 1; !isSlurm && index < layout.placement.size(); ++index) {
        scripts.push_back({command, layout.placement[index].host.name, true});
    }
    const std::vector<Connection::Reply> replies = connection.runAll(scripts);
    for (std::size_t index = 0; index < replies.size(); ++index) {
        const std::string& host = index == 0 ? survey.head.name : scripts[index].host;
        if (!replies[index].failure.empty()) {
            throw InputError(
                fmt::format("Weft does not run on {}: {}", host, replies[index].failure),
                "Build Weft there, and name it in the target.");
        }
        for (const std::string& line : splitAtAny(replies[index].output, "\n")) {
            if (const auto gap = needsGpus && line.starts_with('{')
                                     ? shortfallOf(gpu::parseSurvey(line))
                                     : std::nullopt) {
                throw InputError(fmt::format("{} cannot train on GPUs: {}", host, gap->problem),
                                 gap->remedy);
            }
        }
    }
}

/// The head makes the run's folder itself, since only it may have the data or the checkpoint.
void Launch::State::prepareOnHead(Connection& connection) const {
    const ScratchFolder scratch("weft-launch");
    const RunFolder files{scratch.path() / kLaunchFolder};
    createRunFolder(*study.job, *study.program, files);
    Diagnostics reportedAlready;
    Plan plan =
        planOnHosts(loadPlan(files.plan(), reportedAlready).value(), shipping->stored(), store());
    if (trainsOnManual(study.job->plan)) {
        plan.data.path.reset();
    }
    remove(files.manual());
    remove(files.output());
    writeAtomically(files.plan(), toJson(plan));
    writeRuntimeOptions(files, request.options);
    for (const auto& [name, text] :
         {std::pair{"start", startScript(layout)}, {kAgentName, agentScript(layout)}}) {
        writeAtomically(files.path / name, text);
        permissions(files.path / name, std::filesystem::perms::owner_all);
    }
    const std::string run = shellWord(layout.run.string());
    Session upload = connection.start(
        {fmt::format("mkdir -p {0} && cd {0} && tar -xof - && ln -s {1} launch/weft", run,
                     shellWord(layout.weft.string()))});
    sendArchive(scratch.path(), {kLaunchFolder}, upload, connection.caller(), [](std::int64_t) {});

    std::string command =
        fmt::format("{0}/launch/weft prepare {0}/launch/plan.json --json --out {0}", run);
    if (request.resume) {
        command += fmt::format(" --resume {}{}", shellWord(resumeFrom.string()),
                               request.resume->restartsData ? " --restart-data" : "");
    }
    const std::string answer = connection.run({command + " || [ $? = 2 ]", {}, true});
    const Json document = parseJson(answer);
    JsonRecord reply(document);
    for (const Json& item : reply.require("diagnostics")) {
        if (JsonRecord found(item); found.choice<Severity>("severity") == Severity::Error) {
            const std::string field = found.text("field");
            throw InputError(fmt::format("on {}: {}{}", survey.head.name,
                                         field.empty() ? "" : field + ": ", found.text("message")),
                             found.text("remedy"));
        }
    }
}

void Launch::State::makeMirror() const {
    const RunFolder& mirror = request.mirror;
    createRunFolder(*study.job, *study.program, mirror);
    writeRuntimeOptions(mirror, request.options);
    markAsMirror(mirror, {request.target.name, layout.run.filename()});
    writeAtomically(mirror.metrics(), {});
    writeAtomically(mirror.events(), {});
}

Launch::Launch(LaunchRequest request, const Caller& caller)
    : m_state(std::make_unique<State>(State{std::move(request)})) {
    try {
        m_state->check(caller);
    } catch (const InputError& error) {
        m_state->diagnostics.error({}, error);
    }
}

Launch::Launch(Launch&&) noexcept = default;
Launch& Launch::operator=(Launch&&) noexcept = default;
Launch::~Launch() = default;

const Diagnostics& Launch::diagnostics() const {
    return m_state->diagnostics;
}

const Survey& Launch::survey() const {
    return m_state->survey;
}

const Study& Launch::study() const {
    return m_state->study;
}

std::string Launch::script() const {
    WEFT_CHECK(!diagnostics().hasErrors());
    return startScript(m_state->layout);
}

std::int64_t Launch::bytesToCopy() const {
    return m_state->shipping.value().bytesLacked();
}

void Launch::start(const Caller& caller) {
    WEFT_CHECK(!diagnostics().hasErrors());
    const State& state = *m_state;
    const Target& target = state.request.target;
    const RunFolder& mirror = state.request.mirror;
    requireUnused(mirror);
    Connection connection(target, caller);
    state.shipping->deliver(connection);
    caller.onProgress({"preparing the run on " + state.survey.head.name});
    state.checkRuntimeOnHosts(connection);

    // Once the run has been asked for, the caller must hear whether it started.
    const Caller patient{caller.askpass, caller.environment};
    Connection lasting(target, patient);
    bool hasMirror = false;
    try {
        state.prepareOnHead(connection);
        state.makeMirror();
        hasMirror = true;
        const bool isSlurm = target.kind == TargetKind::Slurm;
        caller.onProgress({isSlurm ? "submitting the job" : "starting the run"});
        const std::string job = trimmed(lasting.run({kickOffScript(state.layout), {}, isSlurm}));
        if (isSlurm) {
            recordQueueState(mirror, {job, "PENDING"});
        }
        // Any sooner, a refresh of the list would find no supervisor, and close the mirror.
        rememberRun(mirror);
    } catch (const Unreachable&) {
        // It may have started, which following the mirror will tell.
        if (hasMirror) {
            rememberRun(mirror);
        }
        throw;
    } catch (const std::runtime_error&) {
        if (hasMirror) {
            removeMirror(mirror);
        }
        lasting.runAll({{"rm -rf " + shellWord(state.layout.run.string())}});
        throw;
    }
}

} // namespace weft::remote
