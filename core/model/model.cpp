#include "core/model/model.h"

#include "core/graph/ops.h"
#include "core/model/family.h"

namespace weft {
namespace {

FamilyDefinition definitionOf(Family family) {
    constexpr EnumArray<Family, FamilyDefinition (*)()> kFamilies{{gpt2Family, llamaFamily}};
    return kFamilies[family]();
}

BlockBuilder::Matrix vocabularyTable(const ModelShape& model) {
    return {"weight", whole("weight", model.vocab), model.hidden};
}

Graph tokenEmbedding(const Job& job) {
    BlockBuilder block(job, BlockKind::TokenEmbedding);
    const Placement placement =
        placementUnder(job.plan.sharding.vocabulary, Placement::ShardedRows);
    const ValueId ids = block.tokens("tokens", 0);
    const ValueId rows = ops::embedding(block.graph(), "rows", ids,
                                        block.weight(vocabularyTable(job.model), placement));
    return block.finish(
        ops::reshard(block.graph(), "rows.sum", rows, Axis::Tensor, Placement::Replicated));
}

Graph head(const Job& job) {
    BlockBuilder block(job, BlockKind::Head);
    const ValueId logits = block.fanOut("logits", block.input(), vocabularyTable(job.model),
                                        job.plan.sharding.vocabulary);
    ops::crossEntropy(block.graph(), logits, block.tokens("targets", 1));
    return block.finish(kNoValue);
}

Graph familyBlock(const Job& job, BlockKind kind, FamilyDefinition::Body body) {
    BlockBuilder block(job, kind);
    return block.finish(body(block, job, block.input()));
}

} // namespace

std::int64_t Model::parameterCount() const {
    std::int64_t count = 0;
    for (int block = 0; block < std::ssize(blocks); ++block) {
        for (const Parameter& parameter : graphOf(block).parameters) {
            count += blocks[block].owner == block ? parameter.type.shape.elements() : 0;
        }
    }
    return count;
}

Model buildModel(const Job& job) {
    const FamilyDefinition family = definitionOf(job.model.family);
    Model model;
    const auto append = [&](BlockKind kind, Graph graph, int layers = 0) {
        model.graphs[kind] = std::move(graph);
        const std::string prefix(family.prefixes[kind]);
        if (layers == 0) {
            model.blocks.push_back({kind, -1, static_cast<int>(model.blocks.size()), prefix});
        }
        for (int layer = 0; layer < layers; ++layer) {
            model.blocks.push_back({kind, layer, static_cast<int>(model.blocks.size()),
                                    prefix + std::to_string(layer) + "."});
        }
    };
    append(BlockKind::TokenEmbedding, tokenEmbedding(job));
    if (family.positions != nullptr) {
        append(BlockKind::PositionEmbedding,
               familyBlock(job, BlockKind::PositionEmbedding, family.positions));
    }
    append(BlockKind::Layer, familyBlock(job, BlockKind::Layer, family.layer),
           static_cast<int>(job.model.layers));
    append(BlockKind::FinalNorm, familyBlock(job, BlockKind::FinalNorm, family.finalNorm));
    append(BlockKind::Head, head(job));
    if (job.model.tiedEmbeddings) {
        model.blocks.back().owner = 0;
    }
    return model;
}

} // namespace weft
