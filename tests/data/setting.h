#pragma once

#include "runtime/data/data_checks.h"
#include "runtime/data/sample_feed.h"
#include "tests/data/samples.h"

namespace weft::test {

using Samples = std::vector<Ids>;

/// A plan in a folder of its own, whose feeds it reads as all the ranks would.
class Setting {
public:
    explicit Setting(std::int64_t sequenceLength, std::int64_t globalBatch = 1) {
        plan.folder = folder.path();
        plan.model.vocab = 300;
        plan.training.sequenceLength = sequenceLength;
        plan.training.globalBatch = globalBatch;
    }

    void useFile(const char* name, std::string_view contents) {
        plan.data.path = folder.write(name, contents);
    }
    void useTokenizer(const Json& json = tokenizerJson()) {
        plan.data.tokenizer = folder.write("tokenizer.json", json.dump());
    }

    Job job() const {
        Diagnostics diagnostics;
        return resolve(plan, kHost, diagnostics).value();
    }

    /// In the run's order. The position after them goes through its stored form into `end`.
    Samples read(std::int64_t steps, const FeedStart& start = {}) {
        const Job resolved = job();
        const std::int64_t batch = plan.training.globalBatch;
        const std::int64_t micro = plan.training.microBatch;
        const std::int64_t length = plan.training.sequenceLength + 1;
        Samples samples(steps * batch);
        for (int replica = 0; replica < plan.mesh.dp; ++replica) {
            SampleFeed feed(resolved, replica, start);
            Ids words(batch / plan.mesh.dp * length);
            for (std::int64_t step = 0; step < steps; ++step) {
                targets = feed.load(start.earlierSteps + step + 1, words);
                for (std::int64_t own = 0; own < batch / plan.mesh.dp; ++own) {
                    const std::int64_t place = (own / micro * plan.mesh.dp + replica) * micro;
                    samples[step * batch + place + own % micro].assign(
                        words.begin() + own * length, words.begin() + (own + 1) * length);
                }
            }
            const DataPosition position = feed.positionAfter(start.earlierSteps + steps);
            end = dataPositionFromJson(Json::parse(toJson(position).dump()));
        }
        return samples;
    }

    std::string refusal(std::int64_t steps = 1, const FeedStart& start = {}) {
        return refusalOf([&] { read(steps, start); });
    }

    std::string findings() const {
        Diagnostics diagnostics;
        checkDataFiles(plan, diagnostics);
        return toText(diagnostics);
    }

    TemporaryFolder folder;
    Plan plan = tinyPlan(Family::Llama);
    DataPosition end;
    std::int64_t targets = 0; ///< Of the last step.
};

/// Of bytes and ends of text. A masked token follows a ~.
inline std::string shown(const Ids& words) {
    std::string text;
    for (const std::int32_t word : words) {
        const std::int32_t id = std::max(word, ~word);
        text += word < 0 ? "~" : "";
        text += id == kEndOfText ? '|' : static_cast<char>(id);
    }
    return text;
}

} // namespace weft::test
