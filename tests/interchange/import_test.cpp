#include "core/interchange/shell/script.h"
#include "core/interchange/shell/unknown.h"
#include "core/plan/plan_file.h"
#include "tests/interchange/sources.h"
#include "tests/support/weft_process.h"

#include <QJsonArray>

#include <sstream>

using namespace weft;
using namespace weft::test;

namespace {

const std::string kSmallGpt =
    "--num-layers 24 --hidden-size 64 --num-attention-heads 8 --seq-length 32 "
    "--max-position-embeddings 32 --micro-batch-size 1 --global-batch-size 64 ";
const std::string kAsLlama =
    "--swiglu --normalization RMSNorm --disable-bias-linear --position-embedding-type rope ";

std::string launchedByWeft(const std::string& script) {
    std::string lines;
    for (const shell::Command& command : shell::readScript(script, {}).commands) {
        for (std::size_t index = 1; command[0] == "torchrun" && index < command.size(); ++index) {
            const std::string& word = command[index];
            lines += shell::isWhollyUnknown(word) ? "" : shell::withoutUnknowns(word) + "\n";
        }
    }
    return lines;
}

std::string problemsIn(const std::vector<std::string>& texts) {
    return toText(importTexts(texts).diagnostics);
}

Plan planFrom(const std::vector<std::string>& texts, const ImportOptions& options = {}) {
    const Imported imported = importTexts(texts, options);
    if (imported.diagnostics.hasErrors()) {
        qFatal("%s", toText(imported.diagnostics).c_str());
    }
    return *imported.plan;
}

std::vector<std::int64_t> splitFrom(const std::string& flags) {
    return studyOf(planFrom({kSmallGpt + "--pipeline-model-parallel-size 4 " + flags}))
        .program->layersPerStage;
}

} // namespace

class ImportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void olderSpellingsMeanWhatTheCurrentOnesDo() {
        const std::pair<const char*, const char*> spellings[] = {
            {"--num-key-value-heads 2", "--group-query-attention --num-query-groups 2"},
            {"--num-key-value-heads 8 --num-experts 1", ""},
            {"--activations-checkpoint-method uniform", "--checkpoint-activations"},
            {"--use-legacy-models --use-flash-attn-v2", "--use-legacy-models --use-flash-attn"},
            {"--model-parallel-size 2 --batch-size 4",
             "--tensor-model-parallel-size 2 --micro-batch-size 4"},
            {"--save <PATH TO CHECKPOINTS> --fp16", "--fp16"}};
        for (const auto& [older, current] : spellings) {
            QCOMPARE(toJson(planFrom({kSmallGpt + kAsLlama + older})),
                     toJson(planFrom({kSmallGpt + kAsLlama + current})));
        }
    }

    void everyLauncherGivesItsCountOfGpus() {
        for (const char* launch :
             {"#SBATCH --nodes=4 --ntasks-per-node=4 --gpus-per-task=1\nsrun python",
              "#SBATCH -N2\nsrun python", "srun -N 2 --gpus-per-node 8 python",
              "#SBATCH --nodes=2\nsrun torchrun --nnodes ${SLURM_NNODES:-1} --nproc_per_node 8",
              "mpirun -np 16 -N 8 python", "srun -n 2 torchrun --nproc_per_node 8"}) {
            const Plan plan = planFrom({launch + (" pretrain_gpt.py " + kSmallGpt)});
            QVERIFY2(plan.mesh.dp == 16, launch);
        }
        const std::string config = R"({"train_batch_size": 64, "gradient_accumulation_steps": 1,
                                       "train_micro_batch_size_per_gpu": 1})";
        WEFT_VERIFY_CONTAINS(problemsIn({"mpirun -np 16 pretrain_gpt.py " + kSmallGpt, config}),
                             "on 64 replicas, and the GPUs make 16");
    }

    void aRateScheduleComesInSteps() {
        const OptimizerPlan optimizer =
            planFrom({kSmallGpt + "--train-samples 64000 --lr 1e-3 --min-lr 1e-4 --lr-decay-style "
                                  "cosine --lr-decay-samples 32000 --lr-warmup-fraction 0.1"})
                .optimizer;
        QCOMPARE(optimizer.schedule, RateSchedule::Cosine);
        QCOMPARE(optimizer.decaySteps, 500);
        QCOMPARE(optimizer.warmupSteps, 50);
        QCOMPARE(optimizer.minimumRate, 1e-4);
    }

    void readsAScriptAsBashDoes() {
        std::vector scripts{fixture("arrays.sh"), fixture("slurm.sh")};
        std::istringstream lines(fixture("one_liners.txt"));
        for (std::string line; std::getline(lines, line);) {
            scripts.push_back(line);
        }
        for (const std::string& script : scripts) {
            QVERIFY(!launchedByBash(script).empty());
            QCOMPARE(QString::fromStdString(launchedByWeft(script)),
                     QString::fromStdString(launchedByBash(script)));
        }
    }

    void carriesOverAScriptOfArrays() {
        const Imported imported = importTexts({fixture("arrays.sh")});
        const Plan& plan = imported.plan.value();
        QCOMPARE(studyOf(plan).prediction->parameters, 8'030'261'248);
        QVERIFY(plan.mesh == (MeshPlan{.pp = 2, .dp = 8, .tp = 2}));
        QVERIFY(plan.sharding == (ShardingPlan{.zero = 1, .sequenceParallel = true}));
        QVERIFY(plan.pipeline ==
                (PipelinePlan{.schedule = ScheduleKind::Interleaved, .chunks = 4}));
        OptimizerPlan optimizer{3e-4, {0.9, 0.999}, 1e-8, 0.1, 1};
        optimizer.schedule = RateSchedule::Cosine;
        optimizer.warmupSteps = plan.training.steps / 100;
        QVERIFY(plan.optimizer == optimizer);
        QCOMPARE(plan.stack, Stack::MegatronCore);
        QCOMPARE(plan.cluster.nodes, 4);
        QCOMPARE(plan.training.steps, 10'000);
        WEFT_VERIFY_CONTAINS(listed(imported.assumed), "--adam-beta2 0.999: Megatron's default");
        WEFT_VERIFY_CONTAINS(listed(imported.assumed), "$SLURM_NNODES = \"4\"");
        WEFT_VERIFY_CONTAINS(listed(imported.dropped), "--fp8-format hybrid");
        QCOMPARE(planFrom({fixture("arrays.sh")}, {.environment = {{"SLURM_NNODES", "2"}}}).mesh.dp,
                 4);
    }

    void accountsForEveryFlag() {
        const Imported imported = importTexts({fixture("arrays.sh")});
        const std::string all =
            listed(imported.carried) + listed(imported.dropped) + listed(imported.routine);
        for (QString word :
             QString::fromStdString(launchedByBash(fixture("arrays.sh"))).split('\n')) {
            if (word.startsWith("--")) {
                WEFT_VERIFY_CONTAINS(all, word.replace('_', '-').section('=', 0, 0).toStdString());
            }
        }
        WEFT_VERIFY_CONTAINS(listed(importTexts({kSmallGpt + "--made-up 3"}).dropped),
                             "--made-up 3");
    }

    void takesMegatronsDefaultsForAbsentFlags() {
        const Imported imported = importTexts({fixture("slurm.sh")}, {.device = "a100-80gb"});
        const Plan& plan = imported.plan.value();
        QCOMPARE(studyOf(plan).prediction->parameters, 174'604'259'328);
        QCOMPARE(plan.stack, Stack::MegatronClassic);
        QCOMPARE(plan.mesh.dp, 8);
        QCOMPARE(plan.training.recompute, Recompute::Full);
        QCOMPARE(plan.training.attention, AttentionKind::Standard);
        QCOMPARE(plan.training.initialLossScale, 4'294'967'296.0);
        QCOMPARE(plan.optimizer.weightDecay, 0.01);
        QVERIFY(!plan.sharding.overlap);
        QCOMPARE(plan.training.dropout, 0.1);
        QCOMPARE(plan.optimizer.schedule, RateSchedule::Linear);
        for (const char* lost : {"--attention-dropout 0.1", "51,200 rows"}) {
            WEFT_VERIFY_CONTAINS(listed(imported.dropped), lost);
        }
        const ModelPlan llama =
            planFrom({kSmallGpt + kAsLlama + "--hidden-size 4096 --num-query-groups 2"}).model;
        QCOMPARE(llama.ffnHidden, 10'880);
        QCOMPARE(llama.normEpsilon, 1e-5);
        QCOMPARE(llama.tiedEmbeddings, true);
        QVERIFY(!llama.kvHeads);
    }

    void readsArgumentsInEveryForm() {
        const Plan plain = planFrom({kSmallGpt});
        const QString text = QString::fromStdString(kSmallGpt).trimmed();
        const QString forms[] = {
            QString(text).replace(" --", "\r\n--"),
            QString(text).replace(" --", " \\ \r\n\t--").toUpper(),
            QString(text).replace(' ', QChar::Nbsp),
            "python3 pretrain_gpt.py " + QString(text).replace(' ', '=').replace("=--", " --"),
            "[\"" + QString(text).replace(" ", "\", \"") + "\"]",
            "ARGS=(" + text + ")",
            "[ \"$1\" = -h ] && usage\npython train.py " + text,
            "```sh\n" + text + "\n```\n",
            "srun bash -c 'python train.py " + text + " > log'",
        };
        for (const QString& form : forms) {
            QVERIFY2(planFrom({form.toStdString()}) == plain, qPrintable(form));
        }
    }

    void placesEveryLayer() {
        using Split = std::vector<std::int64_t>;
        QCOMPARE(splitFrom("--decoder-last-pipeline-num-layers 3"), (Split{7, 7, 7, 3}));
        QCOMPARE(
            splitFrom(
                "--num-layers 22 --account-for-embedding-in-pipeline-split "
                "--account-for-loss-in-pipeline-split --num-virtual-stages-per-pipeline-rank 2"),
            (Split{2, 3, 3, 3, 3, 3, 3, 2}));
        QCOMPARE(splitFrom("--pipeline-model-parallel-layout 'Ett|(t*10|)*2,t*2L'"),
                 (Split{2, 10, 10, 2}));
        WEFT_VERIFY_CONTAINS(
            problemsIn({kSmallGpt + "--num-layers 30 --pipeline-model-parallel-size 4"}),
            "30 layers do not divide among 4");
        WEFT_VERIFY_CONTAINS(
            problemsIn({kSmallGpt + "--num-layers 80 --pipeline-model-parallel-size 16 "
                                    "--num-layers-per-virtual-pipeline-stage 2"}),
            "5 layers do not divide");
        WEFT_VERIFY_CONTAINS(
            problemsIn({kSmallGpt + "--num-layers 20 --decoder-last-pipeline-num-layers 1"}),
            "is 20, and the first and last stages, which are all there are, hold 1");
    }

    void findsTheGpusThatAScriptNeeds() {
        const std::string mesh =
            kSmallGpt + "--tensor-model-parallel-size 8 --pipeline-model-parallel-size 4";
        const Imported tooFew =
            importTexts({"torchrun --nnodes 1 --nproc_per_node 8 pretrain_gpt.py " + mesh});
        QCOMPARE(tooFew.plan->cluster.nodes, 4);
        WEFT_VERIFY_CONTAINS(listed(tooFew.assumed), "the script launches only 8");
        QCOMPARE(planFrom({mesh}, {.gpus = 128}).mesh.dp, 4);
        WEFT_VERIFY_CONTAINS(toText(importTexts({mesh}, {.gpus = 40}).diagnostics),
                             "multiple of 32");
    }

    void neverImportsAnotherModelInSilence() {
        const std::pair<std::string, std::string> cases[] = {
            {"--multi-latent-attention", "multi-head latent attention"},
            {"--num-experts 4 --moe-shared-expert-intermediate-size 64", "shared experts"},
            {"--num-experts 4 --moe-layer-freq 2", "dense layers"},
            {"--window-size -1,0", "sliding-window attention"},
            {"--normalization LayerNorm", "not quite the script's model"},
            {"--rotary-percent 0.5", "--rotary-percent"},
        };
        for (const auto& [flags, named] : cases) {
            const std::string script = (kSmallGpt + kAsLlama).append(flags);
            WEFT_VERIFY_CONTAINS(problemsIn({script}), named);
        }
        WEFT_VERIFY_CONTAINS(problemsIn({"python pretrain_bert.py " + kSmallGpt}),
                             "pretrain_bert.py");
    }

    void refusesWhatItCannotKnow() {
        std::string doubling = "A=0123456789\n";
        for (int times = 0; times < 40; ++times) {
            doubling += "A=$A$A\n";
        }
        const std::pair<std::string, std::string> cases[] = {
            {kSmallGpt + "--num-layers $DEPTH", "--num-layers depends on $DEPTH"},
            {kSmallGpt + "--seq-length $(cat length)", "--seq-length depends on $(...)"},
            {kSmallGpt + "--seq-length $((1 / 0))", "--seq-length depends on"},
            {kSmallGpt + "--hidden-size wide", "--hidden-size should be a number"},
            {kSmallGpt + "--tensor-model-parallel-size 0", "from 1 to 4,096"},
            {kSmallGpt + "--bf16 false", "--bf16 takes no value"},
            {"--num-layers 2 --seq-length 8", "--hidden-size is missing"},
            {"\n\nA=\"open\n", "line 3"},
            {"if true; then\n" + kSmallGpt, "expected \"fi\""},
            {"f() { f; }; f", "nested more than 32 deep"},
            {std::string(100'000, '('), "nested more than 32 deep"},
            {doubling, "expand to more than 16"},
            {"just some notes", "none of Megatron's flags"},
            {R"({"name": 1})", "no Hugging Face config"},
            {" \n", "empty"},
        };
        for (const auto& [text, named] : cases) {
            WEFT_VERIFY_CONTAINS(problemsIn({text}), named);
            QVERIFY(!importTexts({text}).plan);
        }
    }

    void givesAPlanOrAnErrorForAnyDamage() {
        std::mt19937 random(1);
        const std::string signs = "\"'`$(){}[]\\|&;<>#=*-0 \n";
        for (int trial = 0; trial < 400; ++trial) {
            std::string script = fixture(trial % 2 == 0 ? "arrays.sh" : "slurm.sh");
            for (int edit = 0; edit < 3; ++edit) {
                script.replace(random() % script.size(), random() % 4, 1,
                               signs[random() % signs.size()]);
            }
            const Imported imported = importTexts({script});
            QVERIFY(imported.plan || imported.diagnostics.hasErrors());
        }
    }

    void aScriptsOwnArgumentsAreNoValues() {
        const Imported imported = importTexts({kSmallGpt + "--eval-interval 50 \"$@\""});
        WEFT_VERIFY_CONTAINS(listed(imported.routine), "--eval-interval 50: ");
        WEFT_VERIFY_CONTAINS(listed(imported.assumed), "$@: unknown");
        const std::string script = "shift\npython train.py " + kSmallGpt + "--num-layers $1";
        QCOMPARE(planFrom({script}, {.environment = {{"1", "2"}, {"2", "3"}}}).model.layers, 3);
    }

    void aFunctionIsHandedTheScriptsArguments() {
        const std::string script =
            "main() { python train.py " + kSmallGpt +
            "--num-layers ${1:-12} --tensor-model-parallel-size ${2:-2}; }\nmain \"$@\"";
        const Plan given = planFrom({script}, {.environment = {{"1", "6"}, {"2", "4"}}});
        QCOMPARE(given.model.layers, 6);
        QCOMPARE(given.mesh.tp, 4);
        QCOMPARE(planFrom({script}).model.layers, 12);
        QCOMPARE(planFrom({script}).mesh.tp, 2);
    }

    void thePlanBeneathAScriptMustBeInRange() {
        const std::string plan = R"({"weft": 1, "model": {}, "cluster": {"devices_per_node": 0}})";
        WEFT_VERIFY_CONTAINS(problemsIn({plan, kSmallGpt}), "cluster.devices_per_node: 0 is out");
    }

    void aConfigStartsOnOneNodeOfCpuRanks() {
        QCOMPARE(importTexts({fixture("qwen3.json")}, {.device = "cpu"}).plan->cluster.nodes, 1);
    }

    void startsAConfigOnGpusThatHoldIt() {
        const Imported imported = importTexts({fixture("qwen3.json")});
        const Prediction prediction = *studyOf(imported.plan.value()).prediction;
        QCOMPARE(prediction.parameters, 596'049'920);
        QVERIFY(prediction.fits);
        WEFT_VERIFY_CONTAINS(listed(imported.assumed), "training.seq_len = 2048");
        WEFT_VERIFY_CONTAINS(listed(imported.dropped), "attention_dropout");
        WEFT_VERIFY_CONTAINS(listed(imported.routine), "use_cache");
        QCOMPARE(planFrom({kSmallGpt, fixture("qwen3.json")}).model.vocab, 151'936);
    }

    void appliesDeepSpeedOnTopOfAModel() {
        const Imported imported =
            importTexts({fixture("zero2.json"), fixture("qwen3.json")}, {.gpus = 16});
        const Plan& plan = imported.plan.value();
        QCOMPARE(plan.sharding.zero, 2);
        QCOMPARE(plan.training.globalBatch, 2 * 4 * 16);
        QCOMPARE(plan.training.initialLossScale, 4096.0);
        OptimizerPlan optimizer{1e-3, {0.9, 0.999}, 1e-8, 0.05, 1};
        optimizer.warmupSteps = 1000;
        QVERIFY(plan.optimizer == optimizer);
        WEFT_VERIFY_CONTAINS(listed(imported.dropped), "offload_optimizer.device");
        WEFT_VERIFY_CONTAINS(listed(imported.assumed), "optimizer.params.lr: \"auto\"");
        QVERIFY(listed(imported.assumed).find("sharding.zero") == std::string::npos);
        const std::string sizes =
            R"({"train_batch_size": 96, "train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 2})";
        QCOMPARE(planFrom({fixture("qwen3.json"), sizes}).cluster.nodes, 3);
        WEFT_VERIFY_CONTAINS(problemsIn({fixture("zero2.json")}), "holds no model");
        WEFT_VERIFY_CONTAINS(problemsIn({fixture("qwen3.json"),
                                         R"({"train_batch_size": 8, "TRAIN_BATCH_SIZE": 16})"}),
                             "given twice");
        WEFT_VERIFY_CONTAINS(problemsIn({fixture("zero2.json"), fixture("arrays.sh")}),
                             "stage to 1");
        WEFT_VERIFY_CONTAINS(problemsIn({fixture("qwen3.json"), fixture("qwen3.json")}),
                             "one of each kind");
    }

    void theCommandRunsNothingAndLosesNothing() {
        WeftProcess weft;
        const TemporaryFolder& folder = weft.folder();
        const std::string mark = (folder / "ran").string();
        const std::string script =
            "touch " + mark + "; X=$(touch " + mark + ")\npython pretrain_gpt.py " + kSmallGpt;
        const QString path =
            QString::fromStdString(folder.write("job.sh", "\xEF\xBB\xBF" + script));
        const QString out = QString::fromStdString(folder / "plan.json");

        const Outcome saved = weft(QStringList{"import", path, "--out", out, "--json"});
        QCOMPARE(saved.status, 0);
        QVERIFY(!saved.json()["not_carried"].toArray().isEmpty());
        QVERIFY(!std::filesystem::exists(mark));
        QCOMPARE(weft(QStringList{"simulate", out}).status, 0);
        QCOMPARE(weft(QStringList{"import", path, "--out", path}).status, 2);
        QVERIFY(contentsOf(path.toStdString()).ends_with(script));

        QProcess piped;
        piped.start(QCoreApplication::applicationDirPath() + "/weft", {"import", "-"});
        piped.write(script.c_str());
        piped.closeWriteChannel();
        QVERIFY(piped.waitForFinished(-1));
        QCOMPARE(piped.readAllStandardOutput().toStdString(), contentsOf(out.toStdString()));
    }
};

QTEST_GUILESS_MAIN(ImportTest)
#include "import_test.moc"
