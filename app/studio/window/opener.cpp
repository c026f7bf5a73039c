#include "app/studio/window/opener.h"

#include "app/studio/document/written_draft.h"
#include "app/studio/interchange/import_dialog.h"
#include "app/studio/look/icons.h"
#include "app/studio/look/text.h"
#include "app/studio/session/preferences.h"
#include "app/studio/traces/profile_page.h"
#include "app/studio/window/launcher.h"
#include "app/studio/window/page_stack.h"
#include "app/studio/window/prompts.h"
#include "app/studio/window/saving.h"
#include "core/base/words.h"
#include "core/plan/examples.h"

#include <QAction>
#include <QFileDialog>

namespace weft::studio {

Opener::Opener(Workspace& workspace, RunController& run, Launcher& launcher, PageStack& pages,
               Preferences& preferences)
    : m_workspace(workspace),
      m_run(run),
      m_launcher(launcher),
      m_pages(pages),
      m_preferences(preferences),
      m_actions(makeActions()) {
    connect(&workspace.document, &PlanDocument::saved, this,
            [this] { remember(m_workspace.document.file()); });
    connect(&run, &RunController::attached, this, [this] { remember(m_run.folder().path); });
}

QStringList Opener::recentPaths() const {
    return m_preferences.recentPaths();
}

void Opener::clearRecent() {
    m_preferences.clearRecent();
    Q_EMIT recentChanged();
}

void Opener::openAtStart(const std::vector<std::filesystem::path>& paths) {
    read(
        paths, ForeignFiles::Refused, [this](const Arrival& arrival) { take(arrival); },
        [this](const QString& reason) { Q_EMIT failed(reason); });
}

void Opener::openExample(std::string_view id) {
    std::vector<std::string> ids;
    for (const Example& example : examples()) {
        if (example.id == id) {
            adopt(writtenAfresh({example.plan}), {});
            return;
        }
        ids.push_back(example.id);
    }
    throw InputError("there is no example " + quote(id), "Choose " + listOf(ids) + ".");
}

void Opener::open(const std::vector<std::filesystem::path>& paths, ForeignFiles foreign) {
    readForUser(paths, foreign, [this](const Arrival& arrival) {
        const bool isRun = arrival.kind == Arrival::Kind::Run;
        const bool replacesPlan = isRun || arrival.kind == Arrival::Kind::Plan;
        if (replacesPlan && !offerToSave(&m_pages, m_workspace.document)) {
            return;
        }
        if (!isRun || m_launcher.offerToStop()) {
            take(arrival);
        }
    });
}

void Opener::chooseExample(std::string_view id) {
    if (offerToSave(&m_pages, m_workspace.document)) {
        openExample(id);
    }
}

bool Opener::offerDraft(Draft draft) {
    const bool agrees = offerToSave(&m_pages, m_workspace.document);
    if (agrees) {
        adopt(writtenAfresh(std::move(draft)), {});
    }
    return agrees;
}

void Opener::watch(const RunFolder& folder, const std::function<void()>& then) {
    const auto goOn = [then] {
        if (then) {
            then();
        }
    };
    if (m_run.analysis() != nullptr && m_run.isActive() && m_run.folder().path == folder.path) {
        m_pages.showPage(Page::Run);
        goOn();
        return;
    }
    readForUser({folder.path}, ForeignFiles::Refused, [this, goOn](const Arrival& arrival) {
        if (offerToSave(&m_pages, m_workspace.document)) {
            take(arrival);
            goOn();
        }
    });
}

Opener::Actions Opener::makeActions() {
    const Actions actions{new QAction(iconOf(Glyph::Document), tr("&Open a plan…"), this),
                          new QAction(iconOf(Glyph::Folder), tr("Open a &run…"), this)};
    actions.plan->setShortcut(QKeySequence::Open);
    actions.plan->setToolTip(tr("A plan is a JSON file. You can also drop one here (Ctrl+O)"));
    actions.run->setShortcut(QKeySequence("Ctrl+Shift+O"));
    actions.run->setToolTip(tr("A run is a folder, live or over (Ctrl+Shift+O)"));
    const auto openChosen = [this](const QString& path) {
        if (!path.isEmpty()) {
            open({toPath(path)}, ForeignFiles::Refused);
        }
    };
    connect(actions.plan, &QAction::triggered, this, [this, openChosen] {
        openChosen(QFileDialog::getOpenFileName(&m_pages, tr("Open a plan"),
                                                pathText(m_workspace.document.file().parent_path()),
                                                tr("Plans (*.json *.weft);;All files (*)")));
    });
    connect(actions.run, &QAction::triggered, this, [this, openChosen] {
        openChosen(QFileDialog::getExistingDirectory(&m_pages, tr("Open a run's folder"),
                                                     pathText(runsFolderOf(m_workspace.document))));
    });
    return actions;
}

void Opener::read(const std::vector<std::filesystem::path>& paths, ForeignFiles foreign,
                  const Receiver& receive, const std::function<void(const QString&)>& refuse) {
    setPending(QDir(pathText(paths.front())).dirName() + "…");
    m_reading.compute([paths, foreign] { return identify(paths, foreign); },
                      [this, receive](const Arrival& arrival) {
                          setPending({});
                          receive(arrival);
                      },
                      [this, refuse](const QString& failure) {
                          setPending({});
                          refuse(failure);
                      });
}

void Opener::readForUser(const std::vector<std::filesystem::path>& paths, ForeignFiles foreign,
                         const Receiver& receive) {
    read(paths, foreign, receive, [this, first = paths.front()](const QString& reason) {
        m_preferences.removeRecent(first);
        Q_EMIT recentChanged();
        showFailure(&m_pages, tr("%1 could not be opened.").arg(QDir(pathText(first)).dirName()),
                    reason);
    });
}

void Opener::take(const Arrival& arrival) {
    const std::filesystem::path& first = arrival.paths.front();
    if (arrival.kind == Arrival::Kind::Plan) {
        adopt(arrival.plan, first);
        remember(first);
    } else if (arrival.kind == Arrival::Kind::Run) {
        // The run's plan is a record. It opens as an unsaved copy, so that Save cannot change it.
        adopt(arrival.plan, {});
        m_run.open(arrival.plan.draft, {first});
    } else if (arrival.kind == Arrival::Kind::Traces) {
        m_pages.view<ProfilePage>(Page::Profile).open(arrival.paths);
        if (arrival.paths.size() == 1) {
            remember(first);
        }
    } else {
        QStringList files;
        std::ranges::transform(arrival.paths, std::back_inserter(files), pathText);
        auto* dialog = new ImportDialog(&m_pages, m_workspace.document, [this](Draft draft) {
            return offerDraft(std::move(draft));
        });
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->addFiles(files);
        dialog->open();
    }
}

void Opener::adopt(WrittenDraft written, const std::filesystem::path& file) {
    // What was asked for earlier must not arrive over it.
    m_reading.cancel();
    setPending({});
    m_workspace.document.reset(std::move(written), file);
}

void Opener::remember(const std::filesystem::path& path) {
    m_preferences.addRecent(path);
    Q_EMIT recentChanged();
}

void Opener::setPending(const QString& name) {
    if (std::exchange(m_pending, name) != name) {
        Q_EMIT pendingChanged();
    }
}

} // namespace weft::studio
