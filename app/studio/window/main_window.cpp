#include "app/studio/window/main_window.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/session/file_watch.h"
#include "app/studio/session/recovery.h"
#include "app/studio/traces/profile_page.h"
#include "app/studio/widgets/focus_ring.h"
#include "app/studio/widgets/notice.h"
#include "app/studio/window/design_page.h"
#include "app/studio/window/kept_layout.h"
#include "app/studio/window/launcher.h"
#include "app/studio/window/menus.h"
#include "app/studio/window/opener.h"
#include "app/studio/window/page_stack.h"
#include "app/studio/window/prompts.h"
#include "app/studio/window/saving.h"
#include "core/base/words.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QMimeData>
#include <QScreen>
#include <QUndoStack>

namespace weft::studio {
namespace {

constexpr QSize kFirstWindowSize{1440, 900};

std::vector<std::filesystem::path> localPathsIn(const QMimeData& dragged) {
    std::vector<std::filesystem::path> paths;
    for (const QUrl& url : dragged.urls()) {
        if (url.isLocalFile()) {
            paths.push_back(toPath(url.toLocalFile()));
        }
    }
    return paths;
}

} // namespace

MainWindow::MainWindow(const UserFiles& files)
    : m_preferences(files.settings),
      m_pages(new PageStack),
      m_launcher(std::make_unique<Launcher>(m_workspace, m_run, m_labBench, *m_pages)),
      m_opener(std::make_unique<Opener>(m_workspace, m_run, *m_launcher, *m_pages, m_preferences)) {
    setWindowIcon(iconOf(Glyph::Logo));
    setAcceptDrops(true);
    showKeyboardFocus();

    const PageContext context{m_workspace, m_run, m_labBench, *m_opener, *m_launcher};
    const HeaderBar::Actions actions = makeHeaderActions(context);
    m_header = new HeaderBar(actions);
    m_pages->fill(context);
    addMenus(*m_header->menus(), actions, context, *m_pages, m_preferences);

    auto* recoveryNotice = new Notice("notice.recovery");
    auto* fileNotice = new Notice("notice.file");
    m_recovery =
        std::make_unique<Recovery>(m_workspace.document, *recoveryNotice, files.recoveryFolder);
    m_fileWatch = std::make_unique<FileWatch>(m_workspace.document, *fileNotice);
    QBoxLayout* column = makeColumn(this, {}, 0);
    column->addWidget(m_header);
    column->addWidget(recoveryNotice);
    column->addWidget(fileNotice);
    column->addWidget(m_pages, 1);

    connect(m_header, &HeaderBar::pageChosen, m_pages, &PageStack::showIndex);
    connect(m_pages, &PageStack::turned, this,
            [this] { m_header->setCurrentPage(m_pages->shownIndex()); });
    connect(&m_pages->view<ProfilePage>(Page::Profile), &ProfilePage::opening, this,
            [this] { m_pages->showPage(Page::Profile); });
    connect(m_opener.get(), &Opener::failed, this, &MainWindow::openFailed);
    connect(m_opener.get(), &Opener::pendingChanged, this, &MainWindow::refreshTitle);
    connectDocument();
    connectRun();
    if (!restoreLayout(*m_pages, m_preferences)) {
        resize(kFirstWindowSize.boundedTo(screen()->availableSize()));
    }
    m_pages->showPage(Page::Start);
    refreshTitle();
}

MainWindow::~MainWindow() {
    // The views refer to the members, which would otherwise go first.
    m_workspace.document.history()->disconnect(this);
    delete m_pages;
}

void MainWindow::open(const std::vector<std::filesystem::path>& paths) {
    m_opener->openAtStart(paths);
}

void MainWindow::openAsIfDropped(const std::vector<std::filesystem::path>& paths) {
    m_opener->open(paths, ForeignFiles::Taken);
}

void MainWindow::openExample(std::string_view id) {
    m_opener->openExample(id);
}

void MainWindow::showPage(const QString& title) {
    std::vector<std::string> titles;
    for (const PageEntry& entry : pageTable()) {
        if (entry.title.compare(title, Qt::CaseInsensitive) == 0) {
            m_pages->showIndex(static_cast<int>(titles.size()));
            return;
        }
        titles.push_back(entry.title.toLower().toStdString());
    }
    throw InputError("there is no page " + quote(title.toStdString()),
                     "Choose " + listOf(titles) + ".");
}

Page MainWindow::page() const {
    return m_pages->shown().role;
}

bool MainWindow::isOpening() const {
    return !m_opener->pending().isEmpty() || m_recovery->isRestoring();
}

bool MainWindow::isLoaded() const {
    return !isOpening() && !m_workspace.document.isReadingText() &&
           m_workspace.predictor.isSettled() && m_run.phase() != RunPhase::Preparing &&
           !m_pages->view<ProfilePage>(Page::Profile).isLoading();
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(offerToSave(this, m_workspace.document) && m_launcher->offerToStop());
    if (event->isAccepted()) {
        m_recovery->discardCopy();
        keepLayout(*m_pages, m_preferences);
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (!localPathsIn(*event->mimeData()).empty()) {
        // A file manager would delete what it thinks has been moved here.
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    if (const auto paths = localPathsIn(*event->mimeData()); !paths.empty()) {
        event->setDropAction(Qt::CopyAction);
        event->accept();
        openAsIfDropped(paths);
    }
}

void MainWindow::connectDocument() {
    const PlanDocument* document = &m_workspace.document;
    connect(document, &PlanDocument::changed, this, &MainWindow::refreshTitle);
    connect(document, &PlanDocument::saved, this, &MainWindow::refreshTitle);
    connect(document, &PlanDocument::saveFailed, this, [this](const QString& reason) {
        showFailure(this, tr("The plan was not saved."), reason);
    });
    connect(m_pages, &PageStack::turned, this, &MainWindow::refreshTitle);
    connect(document->history(), &QUndoStack::cleanChanged, this, &MainWindow::refreshTitle);
    connect(document, &PlanDocument::replaced, this, [this] {
        m_workspace.selection.select(0, 0);
        m_pages->showPage(Page::Design);
    });
    connect(m_recovery.get(), &Recovery::wanted, this, [this] {
        offerToSave(this, m_workspace.document) ? m_recovery->restore() : m_recovery->offer();
    });
}

void MainWindow::connectRun() {
    connect(&m_run, &RunController::attached, this, [this] {
        m_workspace.predictor.setRefusal({});
        m_pages->showPage(Page::Run);
        refreshTitle();
    });
    connect(&m_run, &RunController::refused, this, [this](const std::vector<Diagnostic>& problems) {
        const auto error = std::ranges::find(problems, Severity::Error, &Diagnostic::severity);
        m_workspace.predictor.setRefusal(problems);
        m_pages->showPage(Page::Design);
        m_pages->view<DesignPage>(Page::Design).reveal(error->field);
    });
}

void MainWindow::refreshTitle() {
    const PlanDocument& document = m_workspace.document;
    const QString title = document.isOpen() ? document.title() : QString();
    QStringList state;
    if (document.plan().name && !document.file().empty()) {
        state << pathText(document.file().filename());
    }
    if (document.isModified()) {
        state << tr("edited");
    }
    const PageEntry& page = m_pages->shown();
    const bool isAboutRun =
        page.role == Page::Run || (page.stage == WorkStage::Analyse && page.role != Page::Profile);
    if (!m_opener->pending().isEmpty()) {
        m_header->setTitle(title, tr("Opening %1").arg(m_opener->pending()));
    } else if (isAboutRun && m_run.analysis() != nullptr) {
        // Its figures are of the plan as it ran, whichever is open by now.
        m_header->setTitle(toQt(m_run.analysis()->resolved.name.value_or("Run")),
                           pathText(m_run.folder().path.filename()));
    } else {
        m_header->setTitle(title, state.join(" · "));
    }
    setWindowTitle(document.isOpen() ? tr("%1[*] – Weft").arg(title) : "Weft[*]");
    setWindowModified(document.isModified());
}

} // namespace weft::studio
