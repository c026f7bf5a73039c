#include "core/base/words.h"
#include "core/model/family.h"
#include "core/model/hugging_face.h"
#include "core/model/hugging_face_writer.h"
#include "core/model/initial_weights.h"
#include "core/model/presets.h"
#include "core/model/rotary_table.h"
#include "core/plan/fields.h"
#include "core/plan/resolve_shape.h"
#include "tests/support/random_plans.h"

#include <sys/resource.h>

#include <numbers>

using namespace weft;
using namespace weft::test;

namespace {

std::string configOf(const std::string& type, const std::string& more) {
    return R"({"model_type": )" + quote(type) +
           R"(, "num_hidden_layers": 2, "hidden_size": 64, )"
           R"("num_attention_heads": 8, "intermediate_size": 96, "vocab_size": 300, )" +
           more + "}";
}

std::string llamaConfig(const std::string& more) {
    return configOf("llama", more);
}

std::int64_t parametersOf(const ModelPlan& model) {
    Diagnostics diagnostics;
    return buildModel(resolve({.model = model}, kHost, diagnostics).value()).parameterCount();
}

std::string safetensors(const std::string& header, const std::string& data) {
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

/// Of one number, which is named so.
std::string shardWith(const std::string& name) {
    return safetensors(
        "{" + quote(name) + R"(: {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})", "abcd");
}

ModelPlan wholeShapeOf(const ModelPlan& model) {
    Diagnostics diagnostics;
    return spelledOut(resolveModel({.model = model}, diagnostics).value());
}

std::string refusalOf(const std::function<void()>& read) {
    try {
        read();
    } catch (const InputError& error) {
        return error.what();
    }
    return "accepted";
}

/// Every rank's shard of a parameter, put back where its shard map says it belongs.
std::vector<float> assembled(const Study& study, int block, int index) {
    const Model& model = study.program->model;
    const Mesh& mesh = study.job->mesh;
    const Parameter& parameter = model.graphOf(block).parameters[index];
    const Shape local = localShape(parameter.type, mesh.sizes());
    std::vector<float> whole(parameter.type.shape.elements(), NAN);
    std::vector<float> shard(local.elements());
    for (const int rank : mesh.group(0, Axis::Tensor)) {
        InitialWeights(*study.job, model)
            .fill(model.blocks[block], parameter, mesh.coordinates(rank), shard);
        for (const ShardBlock& part : shardMap(parameter, mesh.sizes(), mesh.coordinates(rank))) {
            for (std::int64_t row = 0; row < part.extent.rows; ++row) {
                std::copy_n(&shard[(part.localOrigin.rows + row) * local.columns +
                                   part.localOrigin.columns],
                            part.extent.columns,
                            &whole[(part.globalOrigin.rows + row) * parameter.type.shape.columns +
                                   part.globalOrigin.columns]);
            }
        }
    }
    return whole;
}

} // namespace

class ModelTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void countsThePublishedParameters() {
        QCOMPARE(studyOf(examplePlan("gpt2-124m-a100")).prediction->parameters, 124'439'808);
        QCOMPARE(studyOf(examplePlan("llama3-8b-h100")).prediction->parameters, 8'030'261'248);
        QCOMPARE(studyOf(examplePlan("llama3-70b-h100")).prediction->parameters, 70'553'706'496);
        Plan plan = tinyPlan();
        plan.model = {
            .family = Family::GptNeoX, .layers = 32, .hidden = 4096, .heads = 32, .vocab = 50'432};
        QCOMPARE(studyOf(plan).prediction->parameters, 6'857'302'016); // Pythia-6.9B
        plan.model = {.family = Family::Mixtral,
                      .layers = 32,
                      .hidden = 4096,
                      .heads = 32,
                      .kvHeads = 8,
                      .ffnHidden = 14'336,
                      .vocab = 32'000};
        QCOMPARE(studyOf(plan).prediction->parameters, 46'702'792'704); // Mixtral-8x7B
    }

    void presetsHaveThePublishedCounts() {
        const std::map<std::string, std::int64_t> exact{
            {"gpt2-124m", 124'439'808},           {"gpt2-355m", 354'823'168},
            {"gpt2-774m", 774'030'080},           {"gpt2-1.5b", 1'557'611'200},
            {"pythia-70m", 70'426'624},           {"pythia-160m", 162'322'944},
            {"pythia-410m", 405'334'016},         {"pythia-1b", 1'011'781'632},
            {"pythia-1.4b", 1'414'647'808},       {"pythia-2.8b", 2'775'208'960},
            {"pythia-6.9b", 6'857'302'016},       {"pythia-12b", 11'846'072'320},
            {"llama2-7b", 6'738'415'616},         {"llama2-13b", 13'015'864'320},
            {"llama2-70b", 68'976'648'192},       {"llama3-8b", 8'030'261'248},
            {"llama3-70b", 70'553'706'496},       {"llama3.1-8b", 8'030'261'248},
            {"llama3.1-70b", 70'553'706'496},     {"llama3.1-405b", 405'853'388'800},
            {"llama3.2-1b", 1'235'814'400},       {"llama3.2-3b", 3'212'749'824},
            {"mistral-7b-v0.1", 7'241'732'096},   {"mistral-7b-v0.3", 7'248'023'552},
            {"mistral-nemo-12b", 12'247'782'400}, {"mixtral-8x7b", 46'702'792'704},
            {"mixtral-8x22b", 140'620'634'112},   {"qwen2.5-0.5b", 494'032'768},
            {"qwen2.5-1.5b", 1'543'714'304},      {"qwen2.5-3b", 3'085'938'688},
            {"qwen2.5-7b", 7'615'616'512},        {"qwen2.5-14b", 14'770'033'664},
            {"qwen2.5-32b", 32'763'876'352},      {"qwen2.5-72b", 72'706'203'648},
            {"qwen3-0.6b", 596'049'920},          {"qwen3-1.7b", 1'720'574'976},
            {"qwen3-4b", 4'022'468'096},          {"qwen3-8b", 8'190'735'360},
            {"qwen3-14b", 14'768'307'200},        {"qwen3-32b", 32'762'123'264},
            {"qwen3-30b-a3b", 30'532'122'624},    {"qwen3-235b-a22b", 235'093'634'560},
        };
        // GPT-3's weights are not public, and its paper gives millions.
        const std::map<std::string, double> rounded{
            {"gpt3-125m", 125e6},   {"gpt3-350m", 356e6},    {"gpt3-760m", 760e6},
            {"gpt3-1.3b", 1320e6},  {"gpt3-2.7b", 2650e6},   {"gpt3-6.7b", 6660e6},
            {"gpt3-13b", 12'850e6}, {"gpt3-175b", 174'600e6}};
        QCOMPARE(presetIds().size(), exact.size() + rounded.size());
        for (const auto& [id, count] : exact) {
            QCOMPARE(parametersOf({.preset = id}), count);
        }
        for (const auto& [id, count] : rounded) {
            WEFT_VERIFY_NEAR(parametersOf({.preset = id}) / count, 1.0, 0.005);
        }
    }

    void everyFamilyKeepsItsShapeInAPlanAndInAConfig() {
        for (const Family family : allValues<Family>()) {
            for (const std::string_view key : definitionOf(family).ownKeys) {
                QVERIFY2(findField(key) != nullptr, key.data());
            }
            Plan plan = tinyPlan(family);
            const ModelShape shape = studyOf(plan).job->model;
            plan.model = spelledOut(shape);
            QCOMPARE(problemsOf(plan), "");
            QVERIFY(wholeShapeOf(plan.model) == plan.model);
            if (definitionOf(family).writeConfig != nullptr) {
                const std::string config = toHuggingFaceConfig(shape, 16);
                QVERIFY(wholeShapeOf(parseHuggingFaceConfig(config, "config").model) == plan.model);
            }
        }
    }

    void eachFamilyHasTheDefaultsOfTransformers() {
        const auto shapeOf = [](Family family) { return studyOf(tinyPlan(family)).job->model; };
        QVERIFY(shapeOf(Family::Gpt2).tiedEmbeddings && !shapeOf(Family::Llama).tiedEmbeddings);
        QCOMPARE(shapeOf(Family::Gpt2).maxPositions, 16);
        QVERIFY(!shapeOf(Family::Llama).hasPositionTable());
        QCOMPARE(shapeOf(Family::Llama).normEpsilon, 1e-6);
        QCOMPARE(shapeOf(Family::Mixtral).normEpsilon, 1e-5);
        QCOMPARE(shapeOf(Family::Mixtral).ropeTheta, 1e6);
        QCOMPARE(shapeOf(Family::GptNeoX).rotaryDim, 8 / 4);
        QVERIFY(shapeOf(Family::GptNeoX).parallelResidual);
    }

    void otherKeysOverrideAPreset() {
        QCOMPARE(parametersOf({.preset = "gpt2-124m", .layers = 11}),
                 124'439'808 - (12 * 768 * 768 + 13 * 768));
        WEFT_VERIFY_CONTAINS(problemsOf(R"({"weft": 1, "model": {"preset": "lama3-8b"}})"),
                             "Did you mean \"llama3-8b\"");
        WEFT_VERIFY_CONTAINS(problemsOf(Plan{.model = {.preset = "llama3-8b", .heads = 4}}),
                             "do not divide 4 heads");
        WEFT_VERIFY_CONTAINS(
            problemsOf(Plan{.model = {.preset = "mistral-7b-v0.1", .partlySliding = true},
                            .training = {.sequenceLength = 4097}}),
            "sliding_window of 4096");
    }

    void readsMistralAndQwen() {
        const auto modelOf = [](const char* type, const std::string& more) {
            return parseHuggingFaceConfig(configOf(type, R"("num_key_value_heads": 2)" + more),
                                          "config")
                .model;
        };
        const std::int64_t plain = parametersOf(modelOf("llama", ""));
        QCOMPARE(parametersOf(modelOf("mistral", "")), plain);
        QCOMPARE(parametersOf(modelOf("qwen2", "")), plain + 2 * (64 + 16 + 16));
        QCOMPARE(parametersOf(modelOf("qwen3", R"(, "head_dim": 8)")), plain + 2 * (8 + 8));
        QCOMPARE(modelOf("qwen3", "").headDim, 128);
        QCOMPARE(modelOf("mistral", "").slidingWindow, 4096);
        QVERIFY(!modelOf("mistral", R"(, "sliding_window": null)").slidingWindow);
        const std::string window =
            R"(, "sliding_window": 9, "use_sliding_window": true, "max_window_layers": )";
        QVERIFY(!modelOf("qwen2", R"(, "sliding_window": 9)").slidingWindow);
        QVERIFY(!modelOf("qwen2", window + "2").slidingWindow);
        QCOMPARE(modelOf("qwen2", window + "1").slidingWindow, 9);
    }

    void aTiedCopyCountsTowardsMemoryOnly() {
        Plan plan = examplePlan("gpt2-124m-a100");
        plan.training.precision = Precision::Float32;
        plan.mesh = {.pp = 2};
        const Prediction prediction = *studyOf(plan).prediction;
        QCOMPARE(prediction.parameters, 124'439'808);
        QCOMPARE(prediction.ranks[0].plannedBytes[MemoryCategory::Weights] +
                     prediction.ranks[1].plannedBytes[MemoryCategory::Weights],
                 4 * std::int64_t{124'439'808 + 38'597'376});
    }

    void startingWeightsDoNotDependOnTheLayout() {
        std::mt19937 random(3);
        for (int trial = 0; trial < 10; ++trial) {
            Plan plan = randomPlan(random, 12);
            const Study sharded = studyOf(plan);
            plan.mesh = {};
            plan.pipeline = {};
            const Study single = studyOf(plan);
            const Model& model = single.program->model;
            for (int block = 0; block < std::ssize(model.blocks); ++block) {
                for (int index = 0; index < std::ssize(model.graphOf(block).parameters); ++index) {
                    QVERIFY(assembled(sharded, block, index) == assembled(single, block, index));
                }
            }
        }
    }

    void startingWeightsAreNormalAndDifferByLayerAndSeed() {
        Plan plan = tinyPlan(Family::Llama);
        const std::vector<float> table = assembled(studyOf(plan), 0, 0);
        double squares = 0;
        for (const float value : table) {
            squares += value * value;
        }
        WEFT_VERIFY_NEAR(std::sqrt(squares / table.size()), 0.02, 0.0005);
        QVERIFY(assembled(studyOf(plan), 1, 1) != assembled(studyOf(plan), 2, 1));
        ++plan.training.seed;
        QVERIFY(assembled(studyOf(plan), 0, 0) != table);
    }

    void readsBothSpellingsOfAConfig() {
        const TemporaryFolder folder;
        const std::string scaling =
            R"("rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1, )"
            R"("high_freq_factor": 4, "original_max_position_embeddings": 8192)";
        folder.write("old/config.json",
                     llamaConfig(R"("rope_theta": 5e5, "rope_scaling": {)" + scaling + "}"));
        folder.write("new.json",
                     llamaConfig(R"("head_dim": null, "rope_parameters": {"rope_theta": 5e5, )" +
                                 scaling + "}"));
        const ModelPlan model = readHuggingFaceConfig(folder / "old");
        QCOMPARE(model.ropeTheta, 5e5);
        QCOMPARE(model.ropeFactor, 32.0);
        QVERIFY(readHuggingFaceConfig(folder / "new.json") == model);
    }

    void neverBuildsAnotherModelThanTheConfigs() {
        const TemporaryFolder folder;
        const auto problemsWith = [&](const std::string& config) {
            return problemsOf(Plan{.model = {.from = folder.write("config.json", config)}});
        };
        QCOMPARE(problemsWith(llamaConfig(R"("attention_dropout": 0.1)")), "");
        WEFT_VERIFY_CONTAINS(problemsWith(llamaConfig(R"("attention_bias": true)")),
                             "attention_bias is true");
        WEFT_VERIFY_CONTAINS(problemsWith(llamaConfig(R"("hidden_act": "gelu")")), "hidden_act is");
        WEFT_VERIFY_CONTAINS(problemsWith(llamaConfig(R"("rope_scaling": {"type": "yarn"})")),
                             "yarn");
        WEFT_VERIFY_CONTAINS(problemsWith(llamaConfig(R"("num_key_value_heads": 3)")),
                             "do not divide 8");
        WEFT_VERIFY_CONTAINS(problemsWith(R"({"model_type": "gemma2"})"),
                             "gpt2, gpt_neox, llama, mistral");
        const std::tuple<const char*, const char*, const char*> unbuildable[] = {
            {"gemma2", R"("attn_logit_softcapping": 50)", "soft-capping"},
            {"deepseek_v3", R"("kv_lora_rank": 512)", "multi-head latent attention"},
            {"qwen2_moe", R"("shared_expert_intermediate_size": 8)", "shared experts"},
            {"qwen3_moe", R"("mlp_only_layers": [0])", "dense layers"},
            {"qwen3_moe", R"("decoder_sparse_step": 2)", "dense layers"},
            {"qwen3_moe", R"("num_experts": 4)", "norm_topk_prob"},
            {"qwen3", R"("attention_bias": true)", "attention_bias"},
            {"qwen2", R"("sliding_window": 64, "use_sliding_window": true, "max_window_layers": 1)",
             "only some layers"},
            {"llava", R"("text_config": {})", "multimodal"},
            {"llama", R"("architectures": ["LlamaForSequenceClassification"])", "causal language"},
        };
        for (const auto& [type, more, named] : unbuildable) {
            WEFT_VERIFY_CONTAINS(problemsWith(configOf(type, more)), named);
        }
        WEFT_VERIFY_CONTAINS(problemsWith(llamaConfig(R"("Hidden_Size": 32)")), "is given twice");
        WEFT_VERIFY_CONTAINS(problemsWith(R"({"model_type": "gpt2"})"), "n_layer is missing");
    }

    void llama3ScalingSlowsOnlyTheLowFrequencies() {
        // The three pairs turn 16, 2.5 and 0.39 times in the original context.
        const double turnsOfFirst = 100 / (2 * std::numbers::pi);
        const double ratio = 2.5 / turnsOfFirst;
        const ModelShape model{.headDim = 6,
                               .ropeTheta = std::pow(ratio, -3),
                               .ropeScaling = {{8, 1, 4, 100}},
                               .rotaryDim = 6};
        std::vector<float> table(12);
        fillRotaryTable(model, std::array{0, 1}, table);
        const auto angleAtOne = [&](int pair) {
            return std::atan2(table[9 + pair], table[6 + pair]);
        };
        WEFT_VERIFY_NEAR(angleAtOne(0), 1.0, 1e-6);
        WEFT_VERIFY_NEAR(angleAtOne(1), (ratio + ratio / 8) / 2, 1e-6);
        WEFT_VERIFY_NEAR(angleAtOne(2), ratio * ratio / 8, 1e-6);
    }

    void widensSixteenBitTensors() {
        const TemporaryFolder folder;
        folder.write("model.safetensors.index.json", R"({"weight_map": {"b": "one", "h": "two"}})");
        folder.write(
            "one", safetensors(R"({"b": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}})",
                               "\x80\x3F\x20\xC0"));
        folder.write("two",
                     safetensors(R"({"h": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}})",
                                 "\xFF\x7B\x01\x80"));
        const StoredTensors tensors = openModelFolder(folder.path());
        std::vector<float> values(2);
        tensors.at("b").read(0, values);
        QCOMPARE(values, (std::vector{1.0F, -2.5F}));
        tensors.at("h").read(0, values);
        QCOMPARE(values, (std::vector{65504.0F, -0x1p-24F}));
    }

    void refusesDamagedWeights() {
        const TemporaryFolder folder;
        const auto refusal = [&](const char* name, const std::string& contents) {
            std::filesystem::remove(folder / "model.safetensors");
            folder.write(name, contents);
            return refusalOf([&] { openModelFolder(folder.path()).at("w").checkReadable(); });
        };
        const auto entry = [](const std::string& type, const std::string& shape) {
            return R"({"w": {"data_offsets": [0, 4], "shape": )" + shape + R"(, "dtype": )" +
                   quote(type) + "}}";
        };
        const char* whole = "model.safetensors";
        QCOMPARE(refusal(whole, safetensors(entry("F32", "[1]"), "abcd")), "accepted");
        WEFT_VERIFY_CONTAINS(refusal(whole, "version 1 of git-lfs"),
                             "do not start with a safetensors");
        WEFT_VERIFY_CONTAINS(refusal(whole, safetensors(entry("F32", "[1]"), "ab")),
                             "the data has 2");
        WEFT_VERIFY_CONTAINS(refusal(whole, safetensors(entry("F32", "[3]"), "abcd")),
                             "its shape needs 12");
        WEFT_VERIFY_CONTAINS(refusal(whole, safetensors(entry("I8", "[4]"), "abcd")),
                             "stored as \"I8\"");
        WEFT_VERIFY_CONTAINS(refusal(whole, safetensors(R"({"w": 1})", "")), "lacks a dtype");
        for (const char* shape : {"[1.5]", "[1e300]", "[-1, -1]", "[true]"}) {
            WEFT_VERIFY_CONTAINS(refusal(whole, safetensors(entry("F32", shape), "abcd")),
                                 "whole numbers");
        }
        WEFT_VERIFY_CONTAINS(refusal(whole, safetensors("[]", "")), "is a list, not an object");
    }

    void anIndexNamesNoFileOutsideItsFolder() {
        const TemporaryFolder folder;
        const std::filesystem::path outside = folder.write("outside", shardWith("w"));
        folder.write("model/inner/shard", shardWith("w"));
        const auto refusalOfName = [&](const std::string& name) {
            folder.write("model/model.safetensors.index.json",
                         "{\"weight_map\": {\"w\": \"" + name + "\"}}");
            return refusalOf([&] { openModelFolder(folder / "model").at("w"); });
        };
        for (const std::string& name :
             std::vector<std::string>{"../outside", outside, "inner/../../outside", "inner/shard",
                                      R"(..\u002foutside)", R"(..\u0000)", "..", ".", ""}) {
            WEFT_VERIFY_CONTAINS(refusalOfName(name), "no file of its own folder");
        }
        // The hub's cache is laid out so.
        std::filesystem::create_symlink("../outside", folder / "model/link");
        QCOMPARE(refusalOfName("link"), "accepted");
    }

    void opensMoreShardsThanAProcessMayAtFirst() {
        constexpr int kShards = 100;
        const TemporaryFolder folder;
        std::string entries;
        for (int shard = 0; shard < kShards; ++shard) {
            const std::string name = std::to_string(shard);
            folder.write(name, shardWith(name));
            entries += (shard > 0 ? ", " : "") + quote(name) + ": " + quote(name);
        }
        folder.write(kModelIndexFile, R"({"weight_map": {)" + entries + "}}");
        rlimit limit{};
        QCOMPARE(::getrlimit(RLIMIT_NOFILE, &limit), 0);
        limit.rlim_cur = kShards / 2;
        QCOMPARE(::setrlimit(RLIMIT_NOFILE, &limit), 0);
        QCOMPARE(std::ssize(openModelFolder(folder.path())), kShards);
    }

    void refusesEmptyStacksThatWouldBeMillionsOfExperts() {
        std::string header;
        for (int stack = 0; stack < 2000; ++stack) {
            header += (stack > 0 ? "," : "{") +
                      quote(std::to_string(stack) + ".experts.gate_up_proj") +
                      R"(: {"dtype": "F32", "shape": [512, 0, 0], "data_offsets": [0, 0]})";
        }
        const TemporaryFolder folder;
        folder.write(kModelWeightsFile, safetensors(header + "}", ""));
        const Model model = studyOf(tinyPlan()).program->model;
        WEFT_VERIFY_CONTAINS(refusalOf([&] { const FolderWeights weights(folder.path(), model); }),
                             "more than 524,288 tensors");
    }
};

QTEST_APPLESS_MAIN(ModelTest)
#include "model_test.moc"
