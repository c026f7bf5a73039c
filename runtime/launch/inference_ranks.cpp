#include "runtime/launch/inference_ranks.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/plan/plan_file.h"
#include "runtime/launch/mpirun.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace weft {
namespace {

void throwFirstError(const Diagnostics& diagnostics, std::string_view toShorten) {
    if (!diagnostics.hasErrors()) {
        return;
    }
    const auto& [severity, field, message, remedy] = diagnostics.firstError();
    if (!toShorten.empty() && (field == "model" || field.starts_with("training."))) {
        throw InputError(message, std::string(toShorten));
    }
    throw InputError(fmt::format("{}: {}", field, message), remedy);
}

Job resolveOrThrow(const Plan& plan, std::string_view toShorten) {
    Diagnostics diagnostics;
    const std::optional<Job> job = resolve(plan, Host::detect(), diagnostics);
    throwFirstError(diagnostics, toShorten);
    return job.value();
}

} // namespace

InferenceRanks::InferenceRanks(const OpenedModel& model, const Plan& plan,
                               const InferenceErrand::Work& work, std::string_view toShorten)
    : m_job(resolveOrThrow(plan, toShorten)), m_venue(model.destination.venue) {
    const InferenceErrand errand{work, model.job.weightsFolder};
    Diagnostics diagnostics;
    checkDestination(m_job, compileFor(errand, m_job), Host::detect(), model.destination,
                     diagnostics);
    throwFirstError(diagnostics, toShorten);
    writeAtomically(RunFolder{m_scratch.path()}.plan(), toJson(plan));
    folder().writeErrand(errand);
}

bool InferenceRanks::run(std::size_t recordBytes, const std::function<void(const char*)>& onBytes,
                         const StopRequested& isStopped) {
    const AppendFile made(folder().results());
    std::ifstream results(folder().results(), std::ios::binary);
    std::string record(recordBytes, '\0');
    std::uintmax_t readBytes = 0;
    const auto follow = [&] {
        for (; readBytes + recordBytes <= file_size(folder().results()); readBytes += recordBytes) {
            results.read(record.data(), std::ssize(record));
            onBytes(record.data());
        }
        return isStopped();
    };
    try {
        const bool hasEnded =
            runErrand(m_scratch, m_job.mesh.rankCount(), m_venue, "--infer", follow);
        follow();
        return hasEnded;
    } catch (const std::runtime_error&) {
        rethrowAnyRefusal();
        throw;
    }
}

void InferenceRanks::rethrowAnyRefusal() const {
    std::ifstream refusal(folder().refusal());
    if (std::string remedy, message;
        std::getline(refusal, remedy) && std::getline(refusal, message, '\0')) {
        // No message names its log.
        remove_all(m_scratch.path());
        throw InputError(message, remedy);
    }
}

std::vector<std::int32_t> tokensOfOpening(const OpenedModel& model, std::string_view text) {
    std::vector<std::int32_t> tokens = tokensOfText(model, text);
    const std::span<const std::int32_t> opening = model.tokenizer->opening();
    tokens.insert(tokens.begin(), opening.begin(), opening.end());
    if (!tokens.empty()) {
        return tokens;
    }
    if (const std::optional<std::int32_t> mark = model.tokenizer->endOfText()) {
        return {*mark};
    }
    throw InputError("there is no text to go on from, and the tokenizer has no token to start one",
                     "Give at least one character.");
}

std::vector<std::int32_t> tokensOfText(const OpenedModel& model, std::string_view text) {
    std::vector<std::int32_t> tokens;
    model.tokenizer->encode(text, tokens);
    const std::int64_t vocabulary = model.job.model.vocab;
    if (!tokens.empty() && std::ranges::max(tokens) >= vocabulary) {
        throw InputError(fmt::format("the text has token {}, and the model has only {}",
                                     std::ranges::max(tokens), formatCount(vocabulary)),
                         "Name the model's own tokenizer as data.tokenizer, or with --tokenizer.");
    }
    return tokens;
}

} // namespace weft
