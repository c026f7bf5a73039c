#include "app/studio/cluster/measure_panel.h"

#include "app/studio/cluster/measurer.h"
#include "app/studio/document/plan_document.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"
#include "runtime/launch/destination.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QProgressBar>
#include <QPushButton>

namespace weft::studio {
namespace {

class MeasurePanel : public QWidget {
public:
    MeasurePanel(Measurer& measurer, const PlanDocument& document)
        : m_measurer(measurer), m_document(document) {
        for (const Venue venue : allValues<Venue>()) {
            m_venue->addItem(toQt(nameOf(venue)));
        }
        m_venue->setFixedWidth(100);
        m_venue->setToolTip(tr("CPU ranks; a GPU for each rank, over NCCL; or GPUs over MPI"));
        addButton(tr("Calibrate"), tr("Times this plan's kernels and this machine's links."),
                  [this] { m_measurer.calibrate(venue()); });
        addButton(tr("Benchmark"),
                  tr("Times and checks every collective. The plan stays as it is."),
                  [this] { m_measurer.benchmark(venue()); });
        addButton(tr("Import…"), tr("Reads what nvidia-smi topo -m and nccl-tests printed."),
                  [this] { chooseFiles(); });
        setLook(m_buttons.front(), Look::Primary);
        m_column->addWidget(makeProgressRow());

        connect(&measurer, &Measurer::changed, this, &MeasurePanel::refresh);
        connect(&document, &PlanDocument::changed, this, &MeasurePanel::followDevice);
        refresh();
    }

    QWidget* inCard() {
        auto* card = new Card(tr("Measure"), this);
        card->header()->addStretch(1);
        card->header()->addWidget(makeLabel(tr("on"), TextStyle::Body, Look::Muted));
        card->header()->addWidget(m_venue);
        return card;
    }

private:
    static constexpr int kBarSteps = 1000;
    static constexpr int kButtonWidth = 104;

    Venue venue() const { return static_cast<Venue>(m_venue->currentIndex()); }

    void addButton(const QString& label, const QString& help, const std::function<void()>& act) {
        QPushButton* button = m_buttons.emplace_back(new QPushButton(label));
        button->setFixedWidth(kButtonWidth);
        button->setToolTip(help);
        connect(button, &QPushButton::clicked, this, act);
        QBoxLayout* row = makeRow(nullptr, {}, 10);
        row->addWidget(button);
        row->addWidget(makeParagraph(help, TextStyle::Small, Look::Muted), 1);
        m_column->addLayout(row);
    }

    QWidget* makeProgressRow() {
        auto* cancel = new QPushButton(tr("Cancel"));
        cancel->setFixedWidth(kButtonWidth);
        connect(cancel, &QPushButton::clicked, &m_measurer, &Measurer::cancel);
        m_bar->setRange(0, kBarSteps);
        m_bar->setTextVisible(false);
        QBoxLayout* state = makeColumn(nullptr, {}, 3);
        state->addWidget(m_activity);
        state->addWidget(m_bar);
        QBoxLayout* row = makeRow(m_progress, {}, 10);
        row->addWidget(cancel);
        row->addLayout(state, 1);
        m_progress->setObjectName("cluster.progress");
        return m_progress;
    }

    void chooseFiles() {
        const QStringList names = QFileDialog::getOpenFileNames(
            this, tr("Import the output of nvidia-smi topo -m or nccl-tests"),
            pathText(m_document.file().parent_path()));
        std::vector<std::filesystem::path> files(names.size());
        std::ranges::transform(names, files.begin(), toPath);
        if (!files.empty()) {
            m_measurer.importFiles(files);
        }
    }

    void followDevice() {
        const Venue usual = defaultVenue(m_document.plan());
        if (std::exchange(m_usualVenue, usual) != usual) {
            m_venue->setCurrentIndex(static_cast<int>(usual));
        }
    }

    void refresh() {
        const bool isBusy = m_measurer.isBusy();
        for (QPushButton* button : m_buttons) {
            button->setEnabled(!isBusy);
        }
        m_venue->setEnabled(!isBusy);
        m_progress->setVisible(isBusy);
        m_activity->setText(m_measurer.activity());
        m_bar->setValue(static_cast<int>(kBarSteps * m_measurer.progress()));
    }

    Measurer& m_measurer;
    const PlanDocument& m_document;
    Venue m_usualVenue = Venue::Cpu;
    QBoxLayout* m_column = makeColumn(this, {11, 4, 11, 6}, 8);
    MenuBox* m_venue = new MenuBox("cluster.venue");
    std::vector<QPushButton*> m_buttons;
    QWidget* m_progress = new QWidget;
    QLabel* m_activity = new ElidedLabel(TextStyle::Small, Look::Plain);
    QProgressBar* m_bar = new QProgressBar;
};

} // namespace

QWidget* makeMeasurePanel(Measurer& measurer, const PlanDocument& document) {
    return (new MeasurePanel(measurer, document))->inCard();
}

QWidget* makeOutcomeBanner(Measurer& measurer) {
    auto* banner = new Banner;
    auto* dismiss = new QPushButton(QObject::tr("Dismiss"));
    banner->addButton(dismiss);
    QObject::connect(dismiss, &QPushButton::clicked, &measurer, &Measurer::dismissOutcome);
    QObject::connect(&measurer, &Measurer::changed, banner, [banner, &measurer] {
        banner->setMessage(measurer.outcomeSeverity(), measurer.outcome());
        if (measurer.outcomeSeverity() == Severity::Note) {
            setLook(banner, Look::Card);
        }
    });
    return banner;
}

} // namespace weft::studio
