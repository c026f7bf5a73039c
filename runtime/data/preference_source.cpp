#include "runtime/data/preference_source.h"

#include "core/plan/objective.h"
#include "runtime/data/passage_walk.h"

#include <fmt/core.h>

#include <utility>

namespace weft {
namespace {

/// Whatever it is called, a text is read as JSON Lines, since nothing else has records.
DataFile asRecords(DataFile file, const Plan& plan) {
    if (file.holdsIds() || plan.data.format == DataFormat::Text) {
        throw InputError(fmt::format("{} is read as {}, and {} needs records", file.path.string(),
                                     nameOf(file.format), nameOf(plan.objective.chosen())),
                         "Use JSON Lines, with a prompt and for pairs a chosen and a rejected.");
    }
    file.format = DataFormat::JsonLines;
    return file;
}

/// A score is given after a token has been read, so a reward's last token must be an input.
std::int64_t roomForRecord(const Plan& plan) {
    if (plan.objective.is(Objective::Rlhf)) {
        return rlhfSettingsOf(plan).promptTokens;
    }
    return plan.training.sequenceLength + (plan.objective.is(Objective::Dpo) ? 1 : 0);
}

std::int64_t longestAnswerOf(const PreferenceWords& words) {
    return std::max(std::ssize(words.answers[0]), std::ssize(words.answers[1]));
}

void cutToFit(PreferenceWords& words, std::int64_t room) {
    const std::int64_t kept =
        std::min(std::ssize(words.prompt), std::max(room - longestAnswerOf(words), room / 2));
    words.prompt.erase(words.prompt.begin(), words.prompt.end() - kept);
    for (std::vector<std::int32_t>& answer : words.answers) {
        answer.resize(std::min(std::ssize(answer), room - kept));
    }
}

[[noreturn]] void refuseEmptyFile(const std::filesystem::path& path) {
    throw InputError(path.string() + " has no records", "Write one JSON object on each line.");
}

/// The cursor's token counts the samples of its record.
class PreferenceSource final : public SampleSource {
public:
    PreferenceSource(PassageWalk walk, const Plan& plan, bool isOnePass)
        : m_walk(std::move(walk)),
          m_objective(plan.objective.chosen()),
          m_samplesEach(samplesPerRecord(plan)),
          m_room(roomForRecord(plan)),
          m_isOnePass(isOnePass) {}

    std::int64_t read(std::span<std::int32_t> sample) override {
        std::ranges::fill(sample, kPaddingWord);
        if (!reachRecord()) {
            return 0;
        }
        if (!std::exchange(m_hasWords, true)) {
            m_walk.encode(m_words);
            cutToFit(m_words, m_room);
        }
        const auto answer =
            std::ranges::transform(m_words.prompt, sample.begin(), [this](std::int32_t id) {
                return m_objective == Objective::Dpo ? ~id : id;
            }).out;
        std::ranges::copy(m_words.answers[m_walk.cursor().token % 2], answer);
        return leaveSample();
    }

    std::int64_t skip(std::span<std::int32_t> /*scratch*/) override {
        return reachRecord() ? leaveSample() : 0;
    }

    SourceCursor cursor() const override { return m_walk.cursor(); }

    void seek(const SourceCursor& cursor) override {
        m_walk.seek(cursor);
        m_hasWords = false;
    }

private:
    bool reachRecord() {
        if (const bool isAtRecord = m_walk.reachPassage(); isAtRecord || m_isOnePass) {
            return isAtRecord;
        }
        seek({.pass = cursor().pass + 1});
        if (!m_walk.reachPassage()) {
            refuseEmptyFile(m_walk.path());
        }
        return true;
    }

    /// Returns its count of targets.
    std::int64_t leaveSample() {
        const bool isTarget = m_objective == Objective::Rlhf || cursor().token == 0;
        m_walk.moveInPassage(1);
        if (cursor().token >= m_samplesEach) {
            m_walk.leavePassage();
            m_hasWords = false;
        }
        return isTarget ? 1 : 0;
    }

    PassageWalk m_walk;
    Objective m_objective;
    std::int64_t m_samplesEach;
    std::int64_t m_room;
    bool m_isOnePass;
    PreferenceWords m_words;
    bool m_hasWords = false;
};

} // namespace

std::int64_t samplesPerRecord(const Plan& plan) {
    if (plan.objective.is(Objective::Rlhf)) {
        return rlhfSettingsOf(plan).groupSize;
    }
    return plan.objective.is(Objective::NextToken) ? 1 : 2;
}

std::unique_ptr<SampleSource> openPreferenceSource(const DataFile& file, const Plan& plan,
                                                   const Tokenizer& tokenizer,
                                                   std::int64_t vocabulary,
                                                   const Traversal& traversal) {
    return std::make_unique<PreferenceSource>(
        PassageWalk(asRecords(file, plan), plan, tokenizer, vocabulary, traversal), plan,
        traversal.isOnePass);
}

RecordSurvey surveyRecords(const DataFile& file, const Plan& plan, const Tokenizer& tokenizer,
                           std::int64_t vocabulary, std::int64_t tokens) {
    PassageWalk walk(asRecords(file, plan), plan, tokenizer, vocabulary, {});
    RecordSurvey survey{.room = roomForRecord(plan)};
    for (PreferenceWords words; tokens > 0 && walk.reachPassage(); walk.leavePassage()) {
        walk.encode(words);
        const std::int64_t length = std::ssize(words.prompt) + longestAnswerOf(words);
        ++survey.records;
        survey.cutRecords += length > survey.room ? 1 : 0;
        survey.longest = std::max(survey.longest, length);
        tokens -= length;
    }
    if (survey.records == 0) {
        refuseEmptyFile(file.path);
    }
    return survey;
}

} // namespace weft
