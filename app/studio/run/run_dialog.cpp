#include "app/studio/run/run_dialog.h"

#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/run/options_form.h"
#include "app/studio/run/venue_choices.h"
#include "app/studio/targets/preflight_panel.h"
#include "app/studio/targets/targets_dialog.h"
#include "app/studio/widgets/menu_box.h"
#include "app/studio/window/downloading.h"
#include "core/checkpoint/shelf.h"
#include "runtime/launch/launch.h"
#include "runtime/remote/mirror.h"
#include "runtime/remote/target_store.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QStackedWidget>
#include <QTimer>

namespace weft::studio {
namespace {

constexpr int kSettlingMilliseconds = 500;
constexpr int kHeightWithPreflight = 560;

std::optional<std::string> targetOfResumed(const std::optional<ResumeRequest>& resume) {
    if (!resume) {
        return std::nullopt;
    }
    try {
        const std::optional<RunFolder> run = RunFolder{resume->from}.holdsRun()
                                                 ? RunFolder{resume->from}
                                                 : runOfCheckpoint(resume->from);
        const auto origin = run ? remote::originOf(*run) : std::nullopt;
        return origin ? origin->target : std::string(remote::kThisMachine);
    } catch (const InputError&) {
        // The launch will say what is wrong with the folder.
        return std::nullopt;
    }
}

} // namespace

RunDialog::RunDialog(QWidget* parent, Workspace& workspace, LocalLaunch request,
                     const std::string& target)
    : QDialog(parent),
      m_workspace(workspace),
      m_request(std::move(request)),
      m_target(new MenuBox(tr("Target"))),
      m_remoteVenue(new MenuBox(tr("Ranks"))),
      m_targetRow(makeTargetRow()),
      m_banner(new Banner),
      m_venues(new VenueChoices),
      m_preflight(new PreflightPanel),
      m_panels(new QStackedWidget),
      m_options(new OptionsForm),
      m_account(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_run(new QPushButton(tr("Run"))),
      m_settling(new QTimer(this)) {
    setWindowTitle(m_request.resume ? tr("Resume") : tr("Run"));
    resize(780, 400);
    m_panels->addWidget(m_venues);
    m_panels->addWidget(m_preflight);
    QBoxLayout* column = makeColumn(this, {16, 14, 16, 14}, kPageGap);
    column->addWidget(m_targetRow);
    column->addWidget(m_banner);
    column->addWidget(m_panels, 1);
    column->addWidget(m_options);
    column->addLayout(makeButtons());

    m_settling->setSingleShot(true);
    connect(m_settling, &QTimer::timeout, this, &RunDialog::check);
    const auto checkSoon = [this] {
        m_preflight->clear();
        m_settling->start(kSettlingMilliseconds);
    };
    // Stepping through the list with the arrow keys must not log in to every target on the way.
    connect(m_target, &QComboBox::activated, this, checkSoon);
    connect(m_remoteVenue, &QComboBox::activated, this, checkSoon);
    connect(m_options, &OptionsForm::changed, this, [this, checkSoon] {
        if (!isThisMachine()) {
            checkSoon();
        }
    });
    connect(m_venues, &VenueChoices::changed, this, &RunDialog::refresh);
    connect(m_preflight, &PreflightPanel::changed, this, &RunDialog::refresh);
    connect(m_preflight, &PreflightPanel::checkWanted, this, &RunDialog::check);
    connect(m_preflight, &PreflightPanel::started, this, &QDialog::accept);
    listTargets(targetOfResumed(m_request.resume).value_or(target));
}

std::string RunDialog::target() const {
    return m_targets[m_target->currentIndex()].name;
}

LocalLaunch RunDialog::localLaunch() const {
    LocalLaunch request = m_request;
    request.venue = m_venues->venue().value_or(Venue::Cpu);
    request.options = m_options->options();
    return request;
}

QWidget* RunDialog::makeTargetRow() {
    m_remoteVenue->addItem(tr("On the plan's device"));
    for (const Venue venue : allValues<Venue>()) {
        m_remoteVenue->addItem(titleOf(venue));
    }
    m_remoteVenue->setFixedWidth(300);
    m_target->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    auto* edit = new QPushButton(tr("Targets…"));
    edit->setAutoDefault(false);
    connect(edit, &QPushButton::clicked, this, [this] {
        m_settling->stop();
        m_preflight->clear();
        TargetsDialog dialog(this, &m_workspace.document, target());
        dialog.exec();
        listTargets(dialog.shownName());
    });
    auto* widget = new QWidget;
    QBoxLayout* row = makeRow(widget, {}, kPageGap);
    row->addWidget(makeLabel(tr("Run on"), TextStyle::Strong));
    row->addWidget(m_target, 1);
    row->addWidget(m_remoteVenue);
    row->addWidget(edit);
    return widget;
}

QLayout* RunDialog::makeButtons() {
    auto* cancel = new QPushButton(tr("Cancel"));
    setLook(m_run, Look::Primary);
    m_run->setDefault(true);
    QBoxLayout* row = makeRow(nullptr, {0, 4, 0, 0}, kPageGap);
    row->addWidget(m_account, 1);
    row->addWidget(cancel);
    row->addWidget(m_run);
    connect(cancel, &QPushButton::clicked, this, &RunDialog::reject);
    connect(m_run, &QPushButton::clicked, this, [this] {
        if (isThisMachine()) {
            m_mirror.reset();
            accept();
        } else {
            m_preflight->start();
        }
    });
    return row;
}

void RunDialog::listTargets(const std::string& chosen) {
    m_targets = {remote::thisMachine()};
    m_banner->setMessage(Severity::Warning, {});
    try {
        std::ranges::move(remote::savedTargets(), std::back_inserter(m_targets));
    } catch (const InputError& error) {
        m_banner->setMessage(Severity::Warning, explain(error));
    }
    m_target->clear();
    for (const remote::Target& each : m_targets) {
        m_target->addItem(m_target->count() == 0 ? tr("This machine") : toQt(each.name));
    }
    m_target->setCurrentIndex(std::max(0, m_target->findText(toQt(chosen))));
    m_settling->start(0);
    refresh();
}

bool RunDialog::isThisMachine() const {
    return m_target->currentIndex() == 0;
}

void RunDialog::check() {
    if (isThisMachine()) {
        m_venues->lookForOffers(m_workspace.document.plan(), m_workspace.predictor.host());
        return;
    }
    if (!downloadForRun(this, m_workspace)) {
        return;
    }
    m_mirror = freshRunFolder(m_request.parent, m_request.stem);
    remote::LaunchRequest request{.plan = m_workspace.document.plan(),
                                  .target = m_targets[m_target->currentIndex()],
                                  .mirror = *m_mirror,
                                  .resume = m_request.resume};
    request.options = m_options->options();
    if (m_remoteVenue->currentIndex() > 0) {
        request.venue = static_cast<Venue>(m_remoteVenue->currentIndex() - 1);
    }
    m_preflight->check(std::move(request));
}

void RunDialog::refresh() {
    const bool isHere = isThisMachine();
    // A file's unread entries keep its plan from running anywhere.
    const bool isWhole = m_workspace.document.draft().unread.empty();
    m_panels->setCurrentIndex(isHere ? 0 : 1);
    if (!isHere && height() < kHeightWithPreflight) {
        // About its centre, which is the window's, so that its buttons stay on the screen.
        const int growth = kHeightWithPreflight - height();
        isVisible() ? setGeometry(geometry().adjusted(0, -growth / 2, 0, growth - growth / 2))
                    : resize(width(), kHeightWithPreflight);
    }
    m_remoteVenue->setVisible(!isHere);
    m_targetRow->setEnabled(!m_preflight->isStarting());
    m_options->setEnabled(!m_preflight->isStarting());
    m_run->setEnabled(isHere ? m_venues->venue().has_value() : isWhole && m_preflight->isReady());
    QString account = isHere ? QString() : toQt(describe(m_targets[m_target->currentIndex()]));
    if (!isWhole) {
        account = tr("The plan's file has entries that were not read: see Problems.");
    }
    m_account->setText(account);
    setLook(m_account, isWhole ? Look::Muted : Look::ErrorText);
}

void RunDialog::reject() {
    m_settling->stop();
    m_preflight->clear();
    QDialog::reject();
}

} // namespace weft::studio
