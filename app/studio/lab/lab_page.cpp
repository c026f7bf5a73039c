#include "app/studio/lab/lab_page.h"

#include "app/studio/lab/block_picture.h"
#include "app/studio/lab/lab_form.h"
#include "app/studio/lab/step_view.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/figure_strip.h"
#include "app/studio/widgets/menu_box.h"
#include "app/studio/window/pages.h"
#include "core/base/units.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>

namespace weft::studio {
namespace {

std::string formatFlops(std::int64_t flops) {
    constexpr std::array kPrefixes{"", " k", " M", " G", " T", " P", " E"};
    auto scaled = static_cast<double>(flops);
    std::size_t prefix = 0;
    for (; scaled >= 999.5; ++prefix) {
        scaled /= 1000;
    }
    return QString::number(scaled, 'g', 3).toStdString() + kPrefixes[prefix];
}

Figure counterFigure(const LabResult* result, const QString& caption, const QString& meaning,
                     std::int64_t lab::Counters::* counter, std::string (*format)(std::int64_t)) {
    if (result == nullptr) {
        return {.caption = caption, .explanation = meaning};
    }
    const std::int64_t forward = result->account.forward.*counter;
    const std::int64_t backward = result->account.backward.*counter;
    return {caption, toQt(format(forward)),
            QObject::tr("+ %1 backward").arg(toQt(format(backward))),
            QObject::tr("%1\nSummed over all devices: %2 forward, and %3 backward.")
                .arg(meaning, toQt(formatCount(forward)), toQt(formatCount(backward)))};
}

std::vector<Figure> figuresOf(const LabResult* result) {
    using lab::Counters;
    Figure time{.caption = QObject::tr("Time"),
                .explanation = QObject::tr("Simulated: the steps of forward and backward, one "
                                           "after another, without the host's copies.")};
    Figure memory{.caption = QObject::tr("Memory"),
                  .explanation = QObject::tr("Every block and gradient that a device ever holds, "
                                             "as if none were freed.")};
    if (result != nullptr) {
        time.value = toQt(formatSeconds(result->account.seconds));
        time.note = QObject::tr("both passes");
        memory.value = toQt(formatBytes(result->account.memoryBytes));
        memory.note = QObject::tr("on each device");
    }
    return {counterFigure(result, QObject::tr("FLOPs"), QObject::tr("Of the products."),
                          &Counters::flops, formatFlops),
            counterFigure(result, QObject::tr("Host to device"),
                          QObject::tr("The bytes of the given tensors' blocks."),
                          &Counters::hostToDeviceBytes, formatBytes),
            counterFigure(result, QObject::tr("Messages"),
                          QObject::tr("In each collective, one from each device to each other "
                                      "device of its group."),
                          &Counters::messages, formatCount),
            counterFigure(result, QObject::tr("Between devices"),
                          QObject::tr("The bytes sent. An all-reduce sends what a ring does."),
                          &Counters::deviceToDeviceBytes, formatBytes),
            time,
            memory};
}

QString summaryOf(const LabBench& bench) {
    const lab::Definition& definition = bench.setup().definition();
    const lab::Policy* policy = bench.policy();
    if (bench.setup().isGrouped) {
        // However it is amended, it computes another function.
        policy = &*std::ranges::find_if(definition.policies, &lab::Policy::isGrouped);
    }
    QString summary = toQt(definition.formula) + ". ";
    if (bench.isAutomatic()) {
        summary += QObject::tr("No other layouts that fit are faster.");
    }
    return summary + (policy != nullptr ? toQt(policy->summary) : QString());
}

} // namespace

LabPage::LabPage(LabBench& bench)
    : m_bench(bench),
      m_banner(new Banner),
      m_figures(new FigureStrip),
      m_summary(makeParagraph({}, TextStyle::Small, Look::Muted)),
      m_copy(new QPushButton(tr("Copy command"))),
      m_tensors(new BlockPicture("lab.tensors")),
      m_meshKey(new MeshKey),
      m_runTag(makeLabel({}, TextStyle::SmallStrong)),
      m_verdict(makeParagraph({}, TextStyle::Body)),
      m_venue(new MenuBox("lab.venue")) {
    m_banner->setObjectName("lab.problem");
    auto* sidebar = new QFrame;
    setLook(sidebar, Look::Card);
    sidebar->setFixedWidth(kSidebarWidth);
    makeColumn(sidebar, {1, 2, 1, 2}, 0)->addWidget(new LabForm(bench));

    // The banner is over the results alone, so that no field moves while it is typed in.
    QBoxLayout* results = makeColumn(nullptr, {}, kPageGap);
    results->addWidget(m_banner);
    results->addWidget(m_figures);
    results->addWidget(makeSplit(makeTensorsCard(), 42, (new StepView(bench))->inCard(), 58), 1);
    results->addWidget(makeCheckStrip());
    QBoxLayout* columns = makeRow(nullptr, {}, kPageGap);
    columns->addWidget(sidebar);
    columns->addLayout(results, 1);
    makePage(this)->addLayout(columns, 1);

    connect(&bench, &LabBench::resultChanged, this, &LabPage::showResult);
    connect(&bench, &LabBench::changed, this, &LabPage::showRun);
    showResult();
    showRun();
}

void LabPage::run() {
    m_bench.run(static_cast<Venue>(m_venue->currentIndex()));
}

QWidget* LabPage::makeTensorsCard() {
    auto* body = new QWidget;
    QBoxLayout* row = makeRow(body, {}, 0);
    row->addWidget(m_tensors, 1);
    row->addWidget(m_meshKey);
    auto* card = new Card(tr("Blocks"), body);
    m_summary->setObjectName("lab.summary");
    m_copy->setFixedHeight(26);
    m_copy->setToolTip(tr("Copy the weft op command that declares these layouts"));
    card->header()->addWidget(m_summary, 1);
    card->header()->addWidget(m_copy);
    connect(m_copy, &QPushButton::clicked, this, [this] {
        QGuiApplication::clipboard()->setText(toQt(commandFor(m_bench.result()->experiment)));
    });
    return card;
}

QWidget* LabPage::makeCheckStrip() {
    m_verdict->setObjectName("lab.verdict");
    m_verdict->setTextInteractionFlags(Qt::TextSelectableByMouse);
    for (const Venue venue : allValues<Venue>()) {
        m_venue->addItem(toQt(nameOf(venue)));
    }
    m_venue->setFixedWidth(100);
    m_venue->setToolTip(tr("CPU ranks; a GPU for each rank, over NCCL; or shared GPUs, over MPI"));
    auto* strip = new QFrame;
    setLook(strip, Look::Card);
    QBoxLayout* row = makeRow(strip, {12, 7, 7, 7}, 10);
    row->addWidget(m_runTag, 0, Qt::AlignVCenter);
    row->addWidget(m_verdict, 1);
    row->addWidget(makeLabel(tr("Run on"), TextStyle::Body, Look::Muted));
    row->addWidget(m_venue);
    return strip;
}

void LabPage::showResult() {
    const LabResult* result = m_bench.result();
    const lab::Setup& setup = m_bench.setup();
    m_banner->setMessage(Severity::Error, m_bench.problem());
    m_figures->setFigures(figuresOf(result));
    m_summary->setText(result != nullptr ? summaryOf(m_bench) : QString());
    m_copy->setEnabled(result != nullptr);
    m_meshKey->present(result != nullptr ? std::optional(setup) : std::nullopt);
    std::vector<BlockPicture::Item> items;
    if (result == nullptr) {
        m_figures->setSource(tr("NO FIGURES"), Look::StaleTag, {});
    } else {
        m_figures->setSource(
            tr("SIMULATED"), Look::SimulatedTag,
            tr("%1 × %2\nsummed, in fp32").arg(setup.devices()).arg(toQt(setup.device)));
        for (int part = 0; part < setup.partCount(); ++part) {
            if (setup.part(part).kind != lab::PartKind::Product) {
                items.push_back({{part, result->experiment.cuts[part]}});
            }
        }
    }
    m_tensors->present(setup, std::move(items));
}

void LabPage::showRun() {
    const auto say = [this](const QString& tag, Look tagLook, const QString& text, Look look) {
        m_runTag->setText(tag);
        setLook(m_runTag, tagLook);
        m_verdict->setText(text);
        setLook(m_verdict, look);
    };
    const QString& verdict = m_bench.verdict();
    switch (m_bench.runState()) {
    case LabRunState::Idle:
        say(tr("NOT RUN"), Look::SimulatedTag,
            verdict.isEmpty() ? tr("Run starts a rank for each device, and compares forward and "
                                   "backward with the unsharded result.")
                              : verdict,
            Look::Muted);
        break;
    case LabRunState::Refused:
        say(tr("NOT RUN"), Look::StaleTag, verdict, Look::Plain);
        break;
    case LabRunState::Running:
        say(tr("RUNNING"), Look::SimulatedTag,
            tr("Running forward and backward on the ranks, then unsharded…"), Look::Plain);
        break;
    case LabRunState::Matched:
        say(tr("IDENTICAL"), Look::MeasuredTag, verdict, Look::Plain);
        break;
    case LabRunState::Failed:
        say(tr("FAILED"), Look::StaleTag, verdict, Look::ErrorText);
        break;
    }
    m_venue->setEnabled(!m_bench.isRunning());
}

PageEntry labPage() {
    return {.stage = WorkStage::Design,
            .title = QObject::tr("Lab"),
            .purpose = QObject::tr("Shard one matmul over a 2-D mesh, step by step."),
            .shortcut = "Ctrl+L",
            .manual = "sharding.md#the-operator-lab",
            .need = PageNeed::Nothing,
            .make = [](const PageContext& with) { return new LabPage(with.lab); },
            .role = Page::Lab};
}

} // namespace weft::studio
