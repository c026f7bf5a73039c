#include "runtime/preference/responder.h"

#include "core/program/preference_step.h"
#include "runtime/data/sample_source.h"
#include "runtime/token_draw.h"

#include <cmath>
#include <numeric>

namespace weft {
namespace {

struct DrawnToken {
    std::int32_t id = 0;
    double logProbability = 0;
};

/// `draws` starts at a token's columns in the first shard's row.
DrawnToken bestOfShards(std::span<const float> draws, std::int64_t shards, std::int64_t rowStride) {
    const auto drawOf = [&](std::int64_t shard) {
        const std::span numbers = draws.subspan(shard * rowStride);
        return TokenDraw{numbers[0], numbers[1], numbers[2], numbers[3]};
    };
    TokenDraw best = drawOf(0);
    for (std::int64_t shard = 1; shard < shards; ++shard) {
        best = drawOf(shard).score > best.score ? drawOf(shard) : best;
    }
    double odds = 0;
    for (std::int64_t shard = 0; shard < shards; ++shard) {
        odds += std::exp(double{drawOf(shard).logSumExp} - best.logit);
    }
    return {static_cast<std::int32_t>(best.id), -std::log(odds)};
}

} // namespace

Responder::Responder(const RankParts& parts, const Tokenizer& tokenizer)
    : m_training(parts.job.plan.training),
      m_prefill(parts, ActKind::Prefill),
      m_decode(parts, ActKind::Decode),
      m_endOfResponse(responseEndOf(tokenizer)),
      m_shards(parts.job.plan.sharding.vocabulary == ShardingPolicy::Megatron
                   ? parts.job.mesh.size(Axis::Tensor)
                   : 1),
      m_drawingRank(drawingRankOf(parts.program)) {}

void Responder::respond(StepInput& input, Responses& responses) {
    const PlanarSamples samples(input, m_training);
    std::ranges::fill(responses.roomForAll(), kPaddingWord);
    for (std::int64_t sequence = 0; sequence < samples.sequences(); ++sequence) {
        const std::span words = samples.words(sequence, Plane::Tokens);
        const std::span room = responses.roomForPrompt(sequence);
        std::copy_n(words.begin(), room.size(), room.begin());
        std::ranges::transform(responses.prompt(sequence), words.begin(), std::bit_not{});
    }
    prefill(input, responses);
    for (std::int64_t index = 0; index < responses.settings().responseTokens; ++index) {
        decode(input, responses, index);
        keepDraws(samples, responses, index);
    }

    const mpi::Meeting meeting("the exchange of the step's responses");
    const std::span all = responses.roomForAll();
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, all.data(), static_cast<int>(all.size()), MPI_INT32_T, MPI_MAX,
                   m_world.get(), &request);
    mpi::waitPolitely(request, std::chrono::microseconds(50));
}

// No real token sees the padding after a prompt, and the response's keys overwrite its own.
void Responder::prefill(const StepInput& input, const Responses& responses) {
    const PlanarSamples own = m_prefill.samples();
    for (std::int64_t sequence = 0; sequence < own.sequences(); ++sequence) {
        const std::span tokens = own.words(sequence, GenerationPlane::Tokens);
        std::ranges::fill(tokens, kPaddingWord);
        std::ranges::copy(responses.prompt(sequence), tokens.begin());
        const std::span rows = own.words(sequence, GenerationPlane::CacheRows);
        std::iota(rows.begin(), rows.end(), sequence * m_training.sequenceLength);
    }
    m_prefill.run(input);
}

// A response that has ended keeps its row, as does one that only pads the batch.
void Responder::decode(const StepInput& input, const Responses& responses, std::int64_t index) {
    const PlanarSamples own = m_decode.samples();
    const std::uint64_t seed = keyFor(m_training.seed, "responses");
    for (std::int64_t row = 0; row < m_decode.training().sequenceLength; ++row) {
        std::int64_t position = 0;
        if (row < responses.sequences()) {
            const std::int64_t sample = responses.sampleOf(row);
            const std::span prompt = responses.prompt(row);
            const std::span response = responses.response(sample);
            position = std::ssize(prompt) - 1 + index;
            own.words(0, GenerationPlane::Tokens)[row] = (index == 0 ? prompt : response).back();
            own.words(0, GenerationPlane::DrawKeys)[row] = static_cast<std::int32_t>(
                mixed(mixed(seed, input.values.firstSample + sample), index));
        }
        m_decode.positions()[row] = static_cast<std::int32_t>(position);
        own.words(0, GenerationPlane::CacheRows)[row] =
            static_cast<std::int32_t>(row * m_training.sequenceLength + position);
    }
    m_decode.run(input, index);
}

void Responder::keepDraws(const PlanarSamples& samples, Responses& responses, std::int64_t index) {
    const std::int64_t rowStride = kDrawColumns * m_decode.training().sequenceLength;
    const std::span draws = m_decode.resultOf(0).subspan(m_drawingRank * m_shards * rowStride);
    for (std::int64_t sequence = 0; sequence < responses.sequences(); ++sequence) {
        const std::int64_t sample = responses.sampleOf(sequence);
        if (index > 0 && responses.response(sample).back() == m_endOfResponse) {
            continue;
        }
        const auto [id, logProbability] =
            bestOfShards(draws.subspan(kDrawColumns * sequence), m_shards, rowStride);
        const std::int64_t position = std::ssize(responses.prompt(sequence)) + index;
        responses.roomForResponse(sample)[index] = id;
        samples.words(sequence, Plane::Tokens)[position] = id;
        samples.set(sequence, Plane::Drawn, position - 1, logProbability);
    }
}

} // namespace weft
