#include "core/plan/resolve_shape.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/graph/op_kind.h"
#include "core/model/family.h"
#include "core/plan/fields.h"
#include "core/plan/ranges.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

constexpr std::int64_t kByteVocabulary = 256;

std::vector<std::int64_t> divisorsOf(std::int64_t number, std::int64_t largest) {
    std::vector<std::int64_t> divisors;
    for (std::int64_t candidate = 1; candidate <= std::min(number, largest); ++candidate) {
        if (number % candidate == 0) {
            divisors.push_back(candidate);
        }
    }
    return divisors;
}

void requireShape(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.model == ModelPlan{} && !diagnostics.hasErrorIn("model")) {
        diagnostics.error("model", "the plan has no model",
                          "Name one as model.preset, or a Hugging Face config as model.from, or "
                          "give family, layers, hidden and heads.");
    }
    const std::vector<std::string_view> required =
        plan.model.family == Family::Mlp
            ? std::vector<std::string_view>{"model.widths"}
            : std::vector<std::string_view>{"model.family", "model.layers", "model.hidden",
                                            "model.heads"};
    for (const std::string_view path : required) {
        if (!findField(path)->isGivenIn(plan) &&
            areSound({path, "model.from", "model.preset"}, diagnostics)) {
            diagnostics.error(path, "the key is missing",
                              "Add it, or take the shape from model.preset or model.from.");
        }
    }
}

/// Without the keys that its family does not read, and with that family's defaults.
ModelPlan asReadBy(Family family, const ModelPlan& model) {
    const Plan defaults{.model = definitionOf(family).defaults};
    Plan plan{.model = model};
    for (const Field& field : planFields()) {
        if (field.path.starts_with("model.") &&
            (!isReadBy(family, field.path) || !field.isGivenIn(plan))) {
            field.set(plan, field.get(defaults));
        }
    }
    return plan.model;
}

ModelShape transformerOf(Family family, const Plan& plan, const Diagnostics& diagnostics) {
    const ModelPlan given = asReadBy(family, plan.model);
    const auto size = [&](std::string_view path, std::optional<std::int64_t> value,
                          std::int64_t byDefault = 0) {
        return diagnostics.hasErrorIn(path) ? 0 : value.value_or(byDefault);
    };
    ModelShape shape{.family = family};
    shape.layers = size("model.layers", given.layers);
    shape.hidden = size("model.hidden", given.hidden);
    shape.heads = size("model.heads", given.heads);
    shape.kvHeads = size("model.kv_heads", given.kvHeads, shape.heads);
    shape.headDim =
        size("model.head_dim", given.headDim, shape.heads > 0 ? shape.hidden / shape.heads : 0);
    shape.ffnHidden = size("model.ffn_hidden", given.ffnHidden, 4 * shape.hidden);
    shape.vocab = size("model.vocab", given.vocab, kByteVocabulary);
    shape.experts = size("model.experts", given.experts);
    shape.topK = size("model.top_k", given.topK, std::min<std::int64_t>(2, shape.experts));
    shape.tiedEmbeddings = given.tiedEmbeddings.value_or(shape.tiedEmbeddings);
    shape.normEpsilon = given.normEpsilon.value_or(shape.normEpsilon);
    shape.parallelResidual = given.parallelResidual.value_or(shape.parallelResidual);
    shape.activation = given.activation.value_or(shape.activation);
    shape.qkvBias = given.qkvBias.value_or(shape.qkvBias);
    shape.qkNorm = given.qkNorm.value_or(shape.qkNorm);
    if (const std::int64_t block = size("model.log_attention_block", given.logAttentionBlock)) {
        shape.attention = {AttentionMask::Logarithmic, block};
    } else if (const std::int64_t window = size("model.sliding_window", given.slidingWindow)) {
        shape.attention = {AttentionMask::Window, window};
    }
    if (definitionOf(family).learnsPositions()) {
        shape.maxPositions =
            size("model.max_positions", given.maxPositions, plan.training.sequenceLength);
        return shape;
    }
    const double fraction = std::clamp(given.rotaryFraction.value_or(1), 0.0, 1.0);
    shape.rotaryDim = static_cast<std::int64_t>(fraction * static_cast<double>(shape.headDim));
    shape.ropeTheta = given.ropeTheta.value_or(shape.ropeTheta);
    if (given.ropeFactor) {
        const RopeScaling usual;
        shape.ropeScaling = {
            *given.ropeFactor,
            given.ropeLowFrequencyFactor.value_or(usual.lowFrequencyFactor),
            given.ropeHighFrequencyFactor.value_or(usual.highFrequencyFactor),
            given.ropeOriginalPositions.value_or(usual.originalPositions),
        };
    }
    return shape;
}

void checkHeads(const ModelPlan& given, const ModelShape& shape, Diagnostics& diagnostics) {
    if (shape.heads == 0) {
        return;
    }
    if (shape.kvHeads > 0 && shape.heads % shape.kvHeads != 0) {
        diagnostics.error(
            "model.kv_heads",
            fmt::format("{} key-value heads do not divide {} heads", shape.kvHeads, shape.heads),
            fmt::format("Use {}.", listOf(divisorsOf(shape.heads, shape.heads))));
    }
    if (given.headDim) {
        return;
    }
    if (shape.hidden % shape.heads != 0) {
        const std::int64_t above = (shape.hidden / shape.heads + 1) * shape.heads;
        diagnostics.error(
            "model.hidden",
            fmt::format("hidden {} does not divide into {} heads", shape.hidden, shape.heads),
            fmt::format("Use a multiple of {}, such as {}, or set heads to {}.", shape.heads, above,
                        listOf(divisorsOf(shape.hidden, 128))));
    } else if (shape.headDim > kMaxHeadDim) {
        diagnostics.error("model.head_dim",
                          fmt::format("hidden {} over {} heads is {} a head, and the limit is {}",
                                      shape.hidden, shape.heads, shape.headDim, kMaxHeadDim),
                          "Use more heads.");
    }
}

/// For the families whose queries, keys and values are each as wide as the residual stream.
void checkPlainHeads(const Plan& plan, const ModelShape& shape, Diagnostics& diagnostics) {
    if (shape.heads > 0 && shape.kvHeads != shape.heads &&
        areSound({"model.kv_heads"}, diagnostics)) {
        diagnostics.error("model.kv_heads",
                          fmt::format("{} has a key-value head for each of its {} heads, not {}",
                                      nameOf(shape.family), shape.heads, shape.kvHeads),
                          "Remove the key, or use the llama family.");
    }
    if (plan.model.headDim && shape.headDim * shape.heads != shape.hidden &&
        areSound({"model.head_dim", "model.heads", "model.hidden"}, diagnostics)) {
        diagnostics.error("model.head_dim",
                          fmt::format("{}'s heads fill hidden {}, and {} of width {} do not",
                                      nameOf(shape.family), shape.hidden, shape.heads,
                                      shape.headDim),
                          "Remove the key, or use the llama family.");
    }
}

void checkLearnedPositions(const Plan& plan, Family family, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        if (field.path.starts_with("model.rope_") && field.isGivenIn(plan)) {
            diagnostics.warning(
                field.path,
                fmt::format("{} has learned positions, so this has no effect", nameOf(family)),
                "Remove the key, or use the llama family.");
        }
    }
}

void checkRotary(const ModelPlan& given, const ModelShape& shape, Diagnostics& diagnostics) {
    const bool knowsHeads =
        shape.headDim > 0 &&
        areSound({"model.hidden", "model.head_dim", "model.rotary_fraction"}, diagnostics);
    if (knowsHeads && isReadBy(shape.family, "model.rotary_fraction") &&
        (shape.rotaryDim % 2 != 0 || shape.rotaryDim == 0)) {
        diagnostics.error(
            "model.rotary_fraction",
            fmt::format("rotary positions turn pairs, and this share of a head of width {} is {}",
                        shape.headDim, shape.rotaryDim),
            "Choose a share that makes an even width of 2 or more, or change hidden or heads.");
    } else if (knowsHeads && shape.rotaryDim % 2 != 0) {
        diagnostics.error(
            "model.head_dim",
            fmt::format("rotary positions turn pairs, and a head of width {} is odd",
                        shape.headDim),
            fmt::format("Set head_dim to {}, or change hidden or heads.", shape.headDim + 1));
    }
    if (given.maxPositions) {
        diagnostics.warning(
            "model.max_positions",
            fmt::format("{} has no position table, so this has no effect", nameOf(shape.family)),
            "Remove the key.");
    }
    const std::optional<RopeScaling>& scaling = shape.ropeScaling;
    if (scaling && scaling->highFrequencyFactor <= scaling->lowFrequencyFactor) {
        diagnostics.error("model.rope_scaling.high_freq_factor",
                          fmt::format("{} is not above low_freq_factor, {}",
                                      scaling->highFrequencyFactor, scaling->lowFrequencyFactor),
                          "Llama 3 uses 1 and 4.");
    }
    if (!scaling && areSound({"model.rope_scaling"}, diagnostics) &&
        (given.ropeLowFrequencyFactor || given.ropeHighFrequencyFactor ||
         given.ropeOriginalPositions)) {
        diagnostics.error("model.rope_scaling.factor", "the key is missing",
                          "Add it (Llama 3.1 uses 8), or remove rope_scaling.");
    }
}

/// All layers share one graph, so they can differ only in a window that hides nothing.
void checkPartialWindow(const Plan& plan, const Sparsity& sparsity, Diagnostics& diagnostics) {
    const std::int64_t length = plan.training.sequenceLength;
    if (plan.model.partlySliding == true && sparsity.mask == AttentionMask::Window &&
        sparsity.hidesAnyOf(length)) {
        diagnostics.error(
            "training.seq_len",
            fmt::format("{} tokens are more than the model's sliding_window of {}, which only "
                        "some layers have, and this release gives all layers the same attention",
                        length, sparsity.reach),
            fmt::format("Use at most {}, where it is the same as full attention.", sparsity.reach));
    }
}

ModelShape resolveMlp(const ModelPlan& given, Diagnostics& diagnostics) {
    constexpr std::int64_t kMostWidths = 1025;
    ModelShape shape{.family = Family::Mlp, .activation = given.activation.value()};
    if (!given.widths || diagnostics.hasErrorIn("model.widths")) {
        return shape;
    }
    if (const std::int64_t count = std::ssize(*given.widths); count < 2 || count > kMostWidths) {
        diagnostics.error(
            "model.widths", fmt::format("{} listed", counted(count, "width")),
            fmt::format("List 2 to {}: the input's, and then each layer's.", kMostWidths));
        return shape;
    }
    shape.widths = *given.widths;
    shape.layers = std::ssize(shape.widths) - 1;
    shape.hidden = std::ranges::max(shape.widths);
    return shape;
}

} // namespace

ModelShape resolveShape(const Plan& plan, Diagnostics& diagnostics) {
    checkRanges(plan, "model", diagnostics);
    requireShape(plan, diagnostics);
    const std::optional<Family> family = plan.model.family;
    if (family == Family::Mlp) {
        return resolveMlp(asReadBy(*family, plan.model), diagnostics);
    }
    ModelShape shape = transformerOf(family.value_or(ModelShape().family), plan, diagnostics);
    checkHeads(plan.model, shape, diagnostics);
    if (family && definitionOf(*family).hasPlainHeads) {
        checkPlainHeads(plan, shape, diagnostics);
    }
    if (family && definitionOf(*family).learnsPositions()) {
        checkLearnedPositions(plan, *family, diagnostics);
    } else if (family) {
        checkRotary(plan.model, shape, diagnostics);
    }
    checkPartialWindow(plan, shape.attention, diagnostics);
    if (shape.experts > 0 && shape.topK > shape.experts) {
        diagnostics.error("model.top_k",
                          fmt::format("a token cannot go to {} of {}", shape.topK,
                                      counted(shape.experts, "expert")),
                          fmt::format("Use at most {}, or add experts.", shape.experts));
    }
    return shape;
}

ModelPlan spelledOut(const ModelShape& shape) {
    ModelPlan model{
        .family = shape.family,
        .layers = shape.layers,
        .hidden = shape.hidden,
        .heads = shape.heads,
        .kvHeads = shape.kvHeads,
        .headDim = shape.headDim,
        .ffnHidden = shape.ffnHidden,
        .vocab = shape.vocab,
        .tiedEmbeddings = shape.tiedEmbeddings,
        .normEpsilon = shape.normEpsilon,
        .parallelResidual = shape.parallelResidual,
        .qkvBias = shape.qkvBias,
        .qkNorm = shape.qkNorm,
        .experts = shape.experts,
        .topK = shape.topK,
        .widths = shape.widths,
        .activation = shape.activation,
    };
    if (!shape.attention.isDense()) {
        const bool slides = shape.attention.mask == AttentionMask::Window;
        (slides ? model.slidingWindow : model.logAttentionBlock) = shape.attention.reach;
    }
    if (shape.hasPositionTable()) {
        model.maxPositions = shape.maxPositions;
    } else if (shape.rotaryDim > 0) {
        model.ropeTheta = shape.ropeTheta;
        model.rotaryFraction = shape.rotaryFraction();
    }
    if (const std::optional<RopeScaling>& scaling = shape.ropeScaling) {
        model.ropeFactor = scaling->factor;
        model.ropeLowFrequencyFactor = scaling->lowFrequencyFactor;
        model.ropeHighFrequencyFactor = scaling->highFrequencyFactor;
        model.ropeOriginalPositions = scaling->originalPositions;
    }
    return asReadBy(shape.family, model);
}

bool isReadBy(Family family, std::string_view path) {
    const auto lists = [path](Family any) {
        return std::ranges::count(definitionOf(any).ownKeys, path) > 0;
    };
    if (std::ranges::any_of(allValues<Family>(), lists)) {
        return lists(family);
    }
    const bool isOfTransformers = path.starts_with("model.") && path != "model.family" &&
                                  path != "model.from" && path != "model.preset";
    return family != Family::Mlp || !isOfTransformers;
}

} // namespace weft
