#include "core/model/folder_weights.h"

#include "core/base/words.h"
#include "core/model/family.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace weft {
namespace {

/// Masks and frequencies that older versions of transformers saved beside the weights.
bool isDerivedBuffer(std::string_view name) {
    return name.ends_with(".attn.bias") || name.ends_with(".attention.bias") ||
           name.ends_with(".masked_bias") || name.ends_with(".inv_freq");
}

void refuseQuantised(const StoredTensors& tensors) {
    // What block-scaled FP8, compressed-tensors, GPTQ, AWQ, bitsandbytes and MXFP4 add.
    constexpr std::string_view kEndings[] = {"_scale",  "_scale_inv", "scales",
                                             "qweight", ".absmax",    ".SCB"};
    for (const auto& [name, tensor] : tensors) {
        for (const std::string_view ending : kEndings) {
            if (name.ends_with(ending)) {
                throw InputError(
                    fmt::format("{} is quantised: it holds {}, and Weft applies no scales",
                                tensor.file->path().string(), quote(name)),
                    "Use the model's unquantised weights, or dequantise it in transformers and "
                    "save it again.");
            }
        }
    }
}

/// The modules whose matrices a tensor holds for each expert; none if it is no such stack.
std::vector<std::string_view> modulesStackedIn(const StoredTensor& tensor) {
    if (tensor.shape.size() != 3 || tensor.shape[0] < 1 || tensor.shape[0] > kMaxExperts) {
        return {};
    }
    if (tensor.name.ends_with(".experts.gate_up_proj") && tensor.shape[1] % 2 == 0) {
        return {"gate_proj", "up_proj"};
    }
    if (tensor.name.ends_with(".experts.down_proj")) {
        return {"down_proj"};
    }
    return {};
}

void addMatricesOf(const StoredTensor& stack, StoredTensors& matrices) {
    stack.checkReadable();
    const std::vector<std::string_view> modules = modulesStackedIn(stack);
    const std::string experts = stack.name.substr(0, stack.name.rfind('.'));
    StoredTensor matrix = stack;
    matrix.shape = {stack.shape[1] / std::ssize(modules), stack.shape[2]};
    matrix.bytes = stack.bytes / stack.shape[0] / std::ssize(modules);
    for (std::int64_t expert = 0; expert < stack.shape[0]; ++expert) {
        for (const std::string_view module : modules) {
            matrix.name = fmt::format("{}.{}.{}.weight", experts, expert, module);
            matrices[matrix.name] = matrix;
            matrix.offsetBytes += matrix.bytes;
        }
    }
}

/// transformers 5 stacks a layer's experts in two tensors. Each matrix in them gets Qwen's name.
void unstackExperts(StoredTensors& tensors, const std::filesystem::path& folder) {
    std::vector<std::string> stacks;
    std::int64_t count = std::ssize(tensors);
    for (const auto& [name, tensor] : tensors) {
        if (const std::int64_t modules = std::ssize(modulesStackedIn(tensor)); modules > 0) {
            stacks.push_back(name);
            count += modules * tensor.shape[0] - 1;
        }
    }
    checkTensorCount(folder, count);
    StoredTensors matrices;
    for (const std::string& name : stacks) {
        addMatricesOf(tensors.extract(name).mapped(), matrices);
    }
    tensors.merge(matrices);
}

bool startAlike(const StoredTensor& a, const StoredTensor& b) {
    if (a.shape != b.shape) {
        return false;
    }
    a.checkReadable();
    std::vector<float> first(a.shape.back());
    std::vector<float> second(first.size());
    a.read(0, first);
    b.read(0, second);
    return first == second;
}

} // namespace

std::vector<std::int64_t> huggingFaceShape(const Parameter& parameter, const std::string& name) {
    std::int64_t features = 0;
    for (const Piece& piece : parameter.pieces) {
        features += piece.checkpointName == name ? piece.features : 0;
    }
    if (parameter.isVector) {
        return {features};
    }
    const std::int64_t inputs = parameter.type.shape.columns;
    return parameter.transposedInCheckpoint ? std::vector{inputs, features}
                                            : std::vector{features, inputs};
}

bool isReplacedHead(std::string_view name, const Model& model) {
    const std::vector<Parameter>& ofHead = model.graphs.back().parameters;
    const auto endsInIt = [name](Family family) {
        const std::string_view prefix = definitionOf(family).blocks.prefixes[BlockKind::Head];
        return !prefix.empty() && name.starts_with(prefix) &&
               name.substr(prefix.size()) == "weight";
    };
    return std::ranges::any_of(allValues<Family>(), endsInIt) &&
           std::ranges::count(ofHead, "weight", &Parameter::name) == 0;
}

std::string asQwenNamesIt(std::string name) {
    constexpr std::pair<std::string_view, std::string_view> kParts[] = {
        {".block_sparse_moe.", ".mlp."},
        {".w1.", ".gate_proj."},
        {".w2.", ".down_proj."},
        {".w3.", ".up_proj."}};
    if (name.find(kParts[0].first) == std::string::npos) {
        return name;
    }
    for (const auto& [mixtral, qwen] : kParts) {
        if (const std::size_t at = name.find(mixtral); at != std::string::npos) {
            name.replace(at, mixtral.size(), qwen);
        }
    }
    return name;
}

FolderWeights::FolderWeights(std::filesystem::path folder, const Model& model)
    : m_folder(std::move(folder)), m_tensors(openModelFolder(m_folder)) {
    refuseQuantised(m_tensors);
    unstackExperts(m_tensors, m_folder);
    std::set<std::string> used;
    for (const Block& block : model.blocks) {
        const Block& owner = model.blocks[block.owner];
        for (const Parameter& parameter : model.graphs[block.graph].parameters) {
            if (parameter.isAddition && !holds(owner, parameter)) {
                continue;
            }
            checkStored(owner, parameter);
            for (const Piece& piece : parameter.pieces) {
                const StoredTensor& tensor = stored(owner.prefix + piece.checkpointName);
                used.insert(tensor.name);
                // Some folders store a tied weight under both of its names.
                const auto twin = m_tensors.find(block.prefix + piece.checkpointName);
                if (&block != &owner && twin != m_tensors.end() &&
                    startAlike(twin->second, tensor)) {
                    used.insert(twin->first);
                }
            }
        }
    }
    for (const auto& [name, tensor] : m_tensors) {
        if (!used.contains(name) && !isDerivedBuffer(name) && !isReplacedHead(name, model)) {
            throw InputError(
                fmt::format("{} holds {}, for which the model in config.json has no place",
                            tensor.file->path().string(), quote(name)),
                "Check the config's count of layers, and tie_word_embeddings.");
        }
    }
}

const StoredTensor* FolderWeights::find(const std::string& name) const {
    for (const std::string& spelling : {name, asQwenNamesIt(name)}) {
        // A model saved without its head, as the first GPT-2 was, lacks the outer prefix.
        for (const std::string& key : {spelling, spelling.substr(spelling.find('.') + 1)}) {
            if (const auto found = m_tensors.find(key); found != m_tensors.end()) {
                return &found->second;
            }
        }
    }
    return nullptr;
}

bool FolderWeights::holds(const Block& owner, const Parameter& parameter) const {
    return find(owner.prefix + parameter.pieces.front().checkpointName) != nullptr;
}

const StoredTensor& FolderWeights::stored(const std::string& name) const {
    if (const StoredTensor* tensor = find(name)) {
        return *tensor;
    }
    throw InputError(fmt::format("the weights in {} lack {}", m_folder.string(), name),
                     "Check that config.json describes these weights.");
}

void FolderWeights::checkStored(const Block& owner, const Parameter& parameter) const {
    for (const Piece& piece : parameter.pieces) {
        const StoredTensor& tensor = stored(owner.prefix + piece.checkpointName);
        const std::vector<std::int64_t> expected =
            huggingFaceShape(parameter, piece.checkpointName);
        if (tensor.shape != expected) {
            throw InputError(fmt::format("{}: {} has shape {}, and config.json makes it {}",
                                         tensor.file->path().string(), tensor.name, tensor.shape,
                                         expected),
                             "Check that config.json describes these weights.");
        }
        tensor.checkReadable();
    }
}

void FolderWeights::read(const Block& owner, const Parameter& parameter, const Tile& tile,
                         std::span<float> values) const {
    const Piece& piece = parameter.pieces[tile.piece];
    const StoredTensor& tensor = stored(owner.prefix + piece.checkpointName);
    const auto featureAt = [&](std::int64_t index) {
        return piece.checkpointFeature(tile.firstFeatureInPiece + index);
    };
    if (parameter.isVector) {
        std::vector<float> features(tensor.shape[0]);
        tensor.read(0, features);
        for (std::int64_t column = 0; column < tile.extent.columns; ++column) {
            values[column] = features[featureAt(column)];
        }
    } else if (parameter.transposedInCheckpoint) {
        std::vector<float> features(tile.extent.rows);
        for (std::int64_t column = 0; column < tile.extent.columns; ++column) {
            tensor.read((tile.globalOrigin.columns + column) * tensor.shape[1] + featureAt(0),
                        features);
            for (std::int64_t row = 0; row < tile.extent.rows; ++row) {
                values[row * tile.rowStride + column] = features[row];
            }
        }
    } else {
        for (std::int64_t row = 0; row < tile.extent.rows; ++row) {
            tensor.read(featureAt(row) * tensor.shape[1] + tile.globalOrigin.columns,
                        values.subspan(row * tile.rowStride, tile.extent.columns));
        }
    }
}

} // namespace weft
