#include "core/base/units.h"
#include "runtime/inference/forward_plans.h"
#include "runtime/inference/whole_characters.h"
#include "runtime/launch/inference_ranks.h"

#include <fmt/core.h>

namespace weft {
namespace {

/// The last new token is never fed back, and so needs no place.
std::int64_t positionsFor(const ModelShape& model, const Continuation& continuation) {
    const std::int64_t prompt = std::ssize(continuation.prompt);
    const std::int64_t wanted = prompt + continuation.mostTokens - 1;
    if (!model.hasPositionTable()) {
        return wanted;
    }
    if (prompt > model.maxPositions) {
        throw InputError(fmt::format("the prompt has {}, and the model has {}",
                                     counted(prompt, "token"),
                                     counted(model.maxPositions, "position")),
                         "Shorten the prompt.");
    }
    return std::min(wanted, model.maxPositions);
}

Ending endingOf(const std::vector<std::int32_t>& tokens, const Continuation& continuation) {
    if (tokens.back() == continuation.endOfText) {
        return Ending::EndOfText;
    }
    return std::ssize(tokens) == continuation.mostTokens ? Ending::MostTokens
                                                         : Ending::LastPosition;
}

} // namespace

Generated generateText(const OpenedModel& model, const GenerationRequest& request,
                       const std::function<void(const std::string&)>& onText,
                       const StopRequested& isStopped) {
    const Continuation continuation{tokensOfOpening(model, request.prompt), request.mostTokens,
                                    model.tokenizer->endOfText().value_or(-1), request.sampling};
    InferenceRanks ranks(
        model, planForGeneration(model.job, positionsFor(model.job.model, continuation)),
        continuation, "Lower --max-tokens, shorten the prompt, or use a smaller model.");
    Generated result{.promptTokens = continuation.prompt, .ranks = ranks.job().mesh.rankCount()};
    WholeCharacters characters;
    const auto say = [&](const std::string& text) {
        result.text += text;
        onText(text);
    };
    const auto onToken = [&](const TimedToken& token) {
        if (result.tokens.empty()) {
            result.firstTokenSeconds = token.seconds;
        } else {
            result.secondsPerToken = (token.seconds - result.firstTokenSeconds) /
                                     static_cast<double>(result.tokens.size());
        }
        result.tokens.push_back(static_cast<std::int32_t>(token.id));
        if (token.id != continuation.endOfText) {
            say(characters.add(model.tokenizer->decode(result.tokens.back())));
        }
    };
    if (ranks.run<TimedToken>(onToken, isStopped)) {
        result.ending = endingOf(result.tokens, continuation);
        say(characters.finish());
    }
    return result;
}

std::string summaryOf(const Generated& generated, Venue venue) {
    constexpr EnumArray<Ending, std::string_view> kEndings{
        {"until the text ended", "as many as were asked for", "until the model's last position",
         "until it was stopped"}};
    std::string text = fmt::format("{}, {}", counted(std::ssize(generated.tokens), "token"),
                                   kEndings[generated.ending]);
    if (generated.secondsPerToken) {
        text += fmt::format("; {} to the first, then {} each, measured on {}",
                            formatSeconds(generated.firstTokenSeconds),
                            formatSeconds(*generated.secondsPerToken), processorOf(venue));
    }
    return text;
}

} // namespace weft
