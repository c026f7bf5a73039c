#include "runtime/data/judge_prompt.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/plan/objective.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {

JudgePrompt::JudgePrompt(const Plan& plan, const Tokenizer& tokenizer)
    : m_opening(tokenizer.opening().begin(), tokenizer.opening().end()),
      m_endOfResponse(responseEndOf(tokenizer)) {
    constexpr std::pair<std::string_view, Ids Texts::*> kMarks[] = {
        {kPromptMark, &Texts::prompt},
        {kResponseMark, &Texts::response},
        {kOtherResponseMark, &Texts::other}};
    m_parts.push_back({m_opening});
    std::string_view rest = plan.objective.judgePrompt.value();
    for (std::size_t at = 0; at < rest.size();) {
        const auto* mark = std::ranges::find_if(
            kMarks, [&](const auto& each) { return rest.substr(at).starts_with(each.first); });
        if (mark == std::end(kMarks)) {
            ++at;
            continue;
        }
        tokenizer.encode(rest.substr(0, at), m_parts.emplace_back(Part{.text = mark->second}).ids);
        rest.remove_prefix(at + mark->first.size());
        at = 0;
    }
    tokenizer.encode(rest, m_parts.emplace_back().ids);
    for (std::size_t index = 0; index < m_answers.size(); ++index) {
        tokenizer.encode(plan.objective.judgeAnswers.value().at(index), m_answers[index]);
    }
}

void JudgePrompt::check(const Plan& plan, Diagnostics& diagnostics) const {
    for (std::size_t index = 0; index < m_answers.size(); ++index) {
        if (m_answers[index].size() != 1) {
            diagnostics.error("objective.judge_answers",
                              fmt::format("{} is {}, and the judge is asked for one",
                                          quote(plan.objective.judgeAnswers->at(index)),
                                          counted(std::ssize(m_answers[index]), "token")),
                              "Use a shorter answer, such as a letter, or mind a leading space.");
        }
    }
    const RlhfSettings settings = rlhfSettingsOf(plan);
    const std::int64_t least =
        lengthWithoutPrompts(settings.responseTokens, settings.responseTokens) +
        countOf(&Texts::prompt);
    if (least > settings.scoredTokens) {
        diagnostics.error("objective.judge_seq_len",
                          fmt::format("it is {}, and judge_prompt with whole responses needs {}",
                                      settings.scoredTokens, least),
                          "Raise it, and leave room for the prompts too.");
    }
}

std::int64_t JudgePrompt::compose(Texts texts, std::span<std::int32_t> question) const {
    for (Ids* response : {&texts.response, &texts.other}) {
        // A lone end stays, so that no question is empty.
        if (response->size() > 1 && response->back() == m_endOfResponse) {
            *response = response->first(response->size() - 1);
        }
    }
    if (std::ranges::mismatch(m_opening, texts.prompt).in1 == m_opening.end()) {
        texts.prompt = texts.prompt.subspan(m_opening.size());
    }
    const std::int64_t room =
        std::ssize(question) -
        lengthWithoutPrompts(std::ssize(texts.response), std::ssize(texts.other));
    const std::int64_t prompts = std::max<std::int64_t>(1, countOf(&Texts::prompt));
    texts.prompt = texts.prompt.last(std::min(std::ssize(texts.prompt), room / prompts));

    auto end = question.begin();
    for (const auto& [ids, text] : m_parts) {
        end = std::ranges::copy(ids, end).out;
        end = std::ranges::copy(text != nullptr ? texts.*text : Ids(), end).out;
    }
    return end - question.begin();
}

std::int64_t JudgePrompt::countOf(Ids Texts::* text) const {
    return std::ranges::count(m_parts, text, &Part::text);
}

std::int64_t JudgePrompt::lengthWithoutPrompts(std::int64_t response, std::int64_t other) const {
    std::int64_t length = countOf(&Texts::response) * response + countOf(&Texts::other) * other;
    for (const Part& part : m_parts) {
        length += std::ssize(part.ids);
    }
    return length;
}

} // namespace weft
