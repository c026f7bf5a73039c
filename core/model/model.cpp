#include "core/model/model.h"

#include "core/base/check.h"
#include "core/model/family.h"
#include "core/model/heads.h"

#include <algorithm>

namespace weft {
namespace {

Graph familyBlock(const Job& job, BlockKind kind, TransformerBlocks::Body body) {
    BlockBuilder block(job, kind);
    return block.finish(body(block, job, block.input()));
}

Model buildTransformer(const Job& job, const TransformerBlocks& family, HeadResult result) {
    Model model;
    const auto append = [&](BlockKind kind, Graph graph, int layers = 0) {
        const int index = static_cast<int>(model.graphs.size());
        model.graphs.push_back(std::move(graph));
        const std::string prefix(family.prefixes[kind]);
        if (layers == 0) {
            model.blocks.push_back(
                {kind, -1, static_cast<int>(model.blocks.size()), prefix, index});
        }
        for (int layer = 0; layer < layers; ++layer) {
            model.blocks.push_back({kind, layer, static_cast<int>(model.blocks.size()),
                                    prefix + std::to_string(layer) + ".", index});
        }
    };
    append(BlockKind::TokenEmbedding, tokenEmbedding(job, family.positions != nullptr));
    if (family.positions != nullptr) {
        append(BlockKind::PositionEmbedding,
               familyBlock(job, BlockKind::PositionEmbedding, family.positions));
    }
    append(BlockKind::Layer, familyBlock(job, BlockKind::Layer, family.layer),
           static_cast<int>(job.model.layers));
    append(BlockKind::FinalNorm, familyBlock(job, BlockKind::FinalNorm, family.finalNorm));
    append(BlockKind::Head, head(job, result));
    if (endsInScore(job, result)) {
        model.blocks.back().prefix.clear();
    } else if (job.model.tiedEmbeddings) {
        model.blocks.back().owner = 0;
    }
    return model;
}

} // namespace

const Graph& Model::graphOf(BlockKind kind) const {
    const auto block = std::ranges::find(blocks, kind, &Block::kind);
    WEFT_CHECK(block != blocks.end());
    return graphs[block->graph];
}

std::int64_t Model::parameterCount() const {
    std::int64_t count = 0;
    for (int block = 0; block < std::ssize(blocks); ++block) {
        for (const Parameter& parameter : graphOf(block).parameters) {
            count += blocks[block].owner == block ? parameter.type.shape.elements() : 0;
        }
    }
    return count;
}

Model buildModel(const Job& job, HeadResult result) {
    const FamilyDefinition& family = definitionOf(job.model.family);
    return family.buildWhole != nullptr ? family.buildWhole(job)
                                        : buildTransformer(job, family.blocks, result);
}

} // namespace weft
