#include "runtime/data/documents.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "runtime/data/text_cuts.h"

#include <fmt/core.h>

namespace weft {
namespace {

constexpr std::int64_t kMostLineBytes = 64 << 20;

/// A stored position counts in blocks, so these sizes are part of its format.
std::int64_t blockBytesFor(bool isShuffledText, std::int64_t sequenceLength) {
    constexpr std::int64_t kUsualBytes = 16 << 10;
    // About four samples: few then span two unrelated stretches, and a batch still draws on many.
    constexpr std::int64_t kBytesPerSampleToken = 16;
    return isShuffledText ? std::clamp<std::int64_t>(kBytesPerSampleToken * sequenceLength,
                                                     2 * kCutReachBytes, 1 << 20)
                          : kUsualBytes;
}

void maskFrom(std::size_t first, std::vector<std::int32_t>& words) {
    for (std::int32_t& word : std::span(words).subspan(first)) {
        word = ~word;
    }
}

} // namespace

void Passages::add(std::int64_t fileOffset, std::string_view text) {
    m_entries.push_back({fileOffset, m_text.size(), text.size()});
    m_text += text;
}

void Passages::clear() {
    m_entries.clear();
    m_text.clear();
}

Documents::Documents(const DataFile& file, const Plan& plan, const Tokenizer& tokenizer,
                     std::int64_t vocabulary, bool isShuffled)
    : m_file(file),
      m_rules{plan.data.textKey, plan.data.maskPrompts},
      m_tokenizer(tokenizer),
      m_vocabulary(vocabulary),
      m_isJsonLines(file.format == DataFormat::JsonLines),
      m_isShuffled(isShuffled),
      m_blockBytes(blockBytesFor(isShuffled && !m_isJsonLines, plan.training.sequenceLength)),
      m_readsPairs(!plan.objective.is(Objective::Rlhf)),
      m_documentEnd(documentEndOf(tokenizer)) {
    const std::string_view start = m_file.view(0, 3);
    if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
        throw InputError(path().string() + " is UTF-16",
                         "Save it as UTF-8, as iconv -f UTF-16 -t UTF-8 does.");
    }
    m_markBytes = start == "\xEF\xBB\xBF" ? std::ssize(start) : 0;
}

std::optional<std::int64_t> Documents::blockCount() const {
    const std::optional<std::int64_t> bytes = m_file.sizeBytes();
    return bytes ? std::optional((*bytes + m_blockBytes - 1) / m_blockBytes) : std::nullopt;
}

bool Documents::readBlock(std::int64_t block, Passages& passages) {
    return m_isJsonLines ? readLines(block * m_blockBytes, passages)
                         : readStretch(block * m_blockBytes, passages);
}

bool Documents::readLines(std::int64_t blockStart, Passages& passages) {
    std::int64_t offset = m_markBytes;
    if (blockStart > 0) {
        const std::string_view bytes = m_file.view(blockStart - 1, m_blockBytes);
        if (bytes.size() <= 1) {
            return false;
        }
        offset = blockStart + static_cast<std::int64_t>(std::min(bytes.find('\n'), bytes.size()));
    }
    const std::int64_t rest = blockStart + m_blockBytes - offset;
    std::string_view lines = rest > 0 ? wholeLines(offset, rest) : std::string_view();
    while (!lines.empty()) {
        const std::string_view line = lines.substr(0, lines.find('\n'));
        if (line.find_first_not_of(" \t\r") != line.npos) {
            passages.add(offset, line);
        }
        offset += std::ssize(line) + 1;
        lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    }
    return true;
}

std::string_view Documents::wholeLines(std::int64_t offset, std::int64_t leastBytes) {
    for (std::int64_t more = m_blockBytes; more <= kMostLineBytes; more *= 2) {
        const std::string_view text = m_file.view(offset, leastBytes + more);
        const std::size_t end = text.find('\n', leastBytes - 1);
        if (end != text.npos || std::ssize(text) < leastBytes + more) {
            return text.substr(0, end);
        }
    }
    throw InputError(fmt::format("{}: the line is over the limit of {}",
                                 m_file.placeOf(offset + leastBytes - 1),
                                 formatBytes(kMostLineBytes)),
                     "Check that this is JSON Lines, with a record on each line.");
}

bool Documents::readStretch(std::int64_t blockStart, Passages& passages) {
    const std::int64_t lead = std::min(blockStart, kCutReachBytes);
    const std::string_view text =
        m_file.view(blockStart - lead, lead + m_blockBytes + 2 * kCutReachBytes);
    if (std::ssize(text) <= lead) {
        return false;
    }
    const std::size_t begin = blockStart == 0 ? m_markBytes : cutNear(text, lead, m_tokenizer);
    const std::size_t end = cutNear(text, lead + m_blockBytes, m_tokenizer);
    passages.add(blockStart - lead + static_cast<std::int64_t>(begin),
                 text.substr(begin, end - begin));
    return true;
}

void Documents::encode(const Passages& passages, std::int64_t index,
                       std::vector<std::int32_t>& words) {
    const std::int64_t offset = passages.fileOffset(index);
    const std::string_view text = passages.text(index);
    words.clear();
    try {
        encodeSegments(m_isJsonLines ? readRecord(text, m_rules)
                                     : std::vector<TextSegment>{{std::string(text)}},
                       offset == m_markBytes, words);
    } catch (const InputError& error) {
        throw located(error, offset);
    }
    checkVocabulary(words, offset);
}

void Documents::encode(const Passages& passages, std::int64_t index, PreferenceWords& words) {
    const std::int64_t offset = passages.fileOffset(index);
    const std::int32_t responseEnd = responseEndOf(m_tokenizer);
    words = {{m_tokenizer.opening().begin(), m_tokenizer.opening().end()}};
    try {
        const PreferenceRecord record = readPreference(passages.text(index), m_readsPairs);
        m_tokenizer.encode(record.prompt, words.prompt);
        if (!m_readsPairs && (record.prompt.empty() || words.prompt.empty())) {
            throw InputError("the prompt is empty, and a response needs a token to follow",
                             "Mend or remove the line.");
        }
        for (std::size_t which = 0; which < record.answers.size(); ++which) {
            std::vector<std::int32_t>& answer = words.answers[which];
            m_tokenizer.encode(record.answers[which], answer);
            if (answer.empty() || answer.back() != responseEnd) {
                answer.insert(answer.end(), m_documentEnd.begin(), m_documentEnd.end());
            }
        }
    } catch (const InputError& error) {
        throw located(error, offset);
    }
    for (const auto* part : {&words.prompt, &words.answers.front(), &words.answers.back()}) {
        checkVocabulary(*part, offset);
    }
}

InputError Documents::located(const InputError& error, std::int64_t fileOffset) {
    return {fmt::format("{}: {}", m_file.placeOf(fileOffset), error.what()), error.remedy()};
}

void Documents::encodeSegments(std::vector<TextSegment> segments, bool startsFile,
                               std::vector<std::int32_t>& words) const {
    std::erase_if(segments, [](const TextSegment& segment) { return segment.text.empty(); });
    for (const TextSegment& segment : segments) {
        const std::size_t first = words.size();
        if (&segment == &segments.front() && (startsFile || arePassagesDocuments())) {
            words.assign(m_tokenizer.opening().begin(), m_tokenizer.opening().end());
        }
        m_tokenizer.encode(segment.text, words);
        if (&segment == &segments.back() && arePassagesDocuments()) {
            words.insert(words.end(), m_documentEnd.begin(), m_documentEnd.end());
        }
        if (segment.isPrompt && m_rules.masksPrompts) {
            maskFrom(first, words);
        }
    }
}

void Documents::checkVocabulary(std::span<const std::int32_t> words, std::int64_t fileOffset) {
    if (m_tokenizer.size() <= m_vocabulary) {
        return;
    }
    for (const std::int32_t word : words) {
        const std::int32_t id = word < 0 ? ~word : word;
        const std::string_view token = m_tokenizer.decode(id);
        if (id >= m_vocabulary) {
            throw InputError(
                fmt::format("{}: the token {} has the id {}, and the model's vocabulary has only "
                            "{} tokens",
                            m_file.placeOf(fileOffset), quote(token), id, m_vocabulary),
                fmt::format("Use the model's own tokenizer, or give the model a vocabulary of {}.",
                            m_tokenizer.size()));
        }
        fileOffset += m_isJsonLines ? 0 : std::ssize(token);
    }
}

} // namespace weft
