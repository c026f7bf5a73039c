#pragma once

#include "core/graph/attention_mask.h"
#include "core/plan/plan.h"

namespace weft {

/// Llama 3's stretching of the low rotary frequencies.
struct RopeScaling {
    double factor = 1;
    double lowFrequencyFactor = 1;
    double highFrequencyFactor = 4;
    std::int64_t originalPositions = 8192;
};

/// A model with every default filled in.
struct ModelShape {
    Family family = Family::Gpt2;
    std::int64_t layers = 0;
    std::int64_t hidden = 0;
    std::int64_t heads = 0;
    std::int64_t kvHeads = 0;
    std::int64_t headDim = 0;
    std::int64_t ffnHidden = 0;
    std::int64_t vocab = 0;
    std::int64_t maxPositions = 0; ///< Rows of the position table; 0 without one.
    bool tiedEmbeddings = false;
    double normEpsilon = 1e-5;
    double ropeTheta = 10000;
    std::optional<RopeScaling> ropeScaling;
    std::int64_t rotaryDim = 0; ///< The part of a head that is turned; 0 with learned positions.
    bool parallelResidual = false;
    bool qkvBias = false;
    bool qkNorm = false; ///< Each head of the queries and keys is normalised before it is turned.
    Sparsity attention;
    std::int64_t experts = 0;
    std::int64_t topK = 0;
    std::vector<std::int64_t> widths; ///< An MLP's. Its `hidden` is the largest.
    Activation activation = Activation::GeluTanh;

    bool hasPositionTable() const { return maxPositions > 0; }
    /// A share of the head that gives `rotaryDim` again once it is rounded down.
    double rotaryFraction() const;

    /// The numbers in which a step counts its tokens: for each layer, each expert's and the
    /// dropped.
    std::int64_t expertLoadSize() const { return experts > 0 ? layers * (experts + 1) : 0; }
};

} // namespace weft
