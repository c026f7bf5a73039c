#include "app/studio/interchange/import_dialog.h"
#include "app/studio/search/search_session.h"
#include "tests/studio/pictures/scenes.h"

#include <QPlainTextEdit>
#include <QTest>
#include <QTreeWidget>

namespace weft::studio {
namespace {

constexpr const char* kMegatronScript = R"(torchrun --nnodes 4 --nproc_per_node 8 pretrain_gpt.py \
    --num-layers 32 --hidden-size 4096 \
    --ffn-hidden-size 14336 --num-attention-heads 32 \
    --group-query-attention --num-query-groups 8 \
    --swiglu --normalization RMSNorm \
    --position-embedding-type rope --rotary-base 500000 \
    --disable-bias-linear --vocab-size 128256 \
    --untie-embeddings-and-output-weights \
    --tensor-model-parallel-size 2 --sequence-parallel \
    --pipeline-model-parallel-size 2 \
    --seq-length 8192 --train-iters 10000 \
    --micro-batch-size 1 --global-batch-size 128 \
    --lr 3e-4 --lr-decay-style cosine --clip-grad 1 \
    --bf16 --fp8-format hybrid --log-interval 10
)";

void planScene(Photographer& studio) {
    studio.chooseExample("llama3-8b-h100");
    studio.take("studio");
    QTest::mouseClick(studio.find("Step time")->parentWidget(), Qt::LeftButton);
    QWidget* derivation = studio.visible<QTreeWidget>()->window();
    studio.take("derivation", derivation);
    derivation->close();
}

void schedules(Photographer& studio) {
    studio.chooseExample("llama3-8b-h100");
    studio.click("Pipeline");
    studio.click("zb-v");
    studio.take("schedules");
}

void sharding(Photographer& studio) {
    studio.chooseExample("llama3-8b-h100");
    studio.type("mesh.pp", "2");
    studio.type("mesh.tp", "4");
    studio.document().setField("sharding.sequence_parallel", {true});
    studio.click("Sharding");
    studio.take("sharding");
}

void searchScene(Photographer& studio) {
    studio.chooseExample("llama3-8b-h100");
    studio.click("Search");
    studio.click("Find plans");
    const SearchSession* session = studio.window().findChild<SearchSession*>();
    WEFT_CHECK(eventually([session] { return !session->isBusy(); }));
    studio.take("search");
}

void importDialog(Photographer& studio) {
    studio.press(QKeySequence("Ctrl+I"));
    auto* dialog = studio.visible<ImportDialog>();
    dialog->findChild<QPlainTextEdit*>()->setPlainText(kMegatronScript);
    studio.take("import", dialog);
}

void labScene(Photographer& studio) {
    constexpr int kStepsToReduceScatter = 7;
    studio.click("Lab");
    studio.click("Feed-forward");
    studio.awaitViews();
    studio.click("Run");
    WEFT_CHECK(eventually([&] { return !studio.window().labBench().isRunning(); }));
    for (int step = 0; step < kStepsToReduceScatter; ++step) {
        studio.click("Next");
    }
    studio.take("lab");
}

void clusterScene(Photographer& studio) {
    studio.chooseExample("tiny-gpt");
    studio.click("Cluster");
    studio.click("Benchmark");
    WEFT_CHECK(eventually([&] { return !studio.find("cluster.progress")->isVisible(); }));
    studio.take("cluster");
}

void verifyScene(Photographer& studio) {
    studio.chooseExample("llama3-8b-h100");
    studio.click("Verify");
    studio.click("Compare with one device");
    studio.awaitLabel("verify.verdict");
    studio.take("verify");
}

} // namespace

std::vector<Scene> designScenes() {
    return {{"plan", planScene},       {"schedules", schedules}, {"sharding", sharding},
            {"search", searchScene},   {"import", importDialog}, {"lab", labScene},
            {"cluster", clusterScene}, {"verify", verifyScene}};
}

} // namespace weft::studio
