#pragma once

#include "app/studio/document/workspace.h"
#include "app/studio/window/arrival.h"
#include "app/studio/work/background_task.h"
#include "core/trace/run_folder.h"

class QAction;

namespace weft::studio {

class Launcher;
class PageStack;
class Preferences;
class RunController;

/// Brings plans, runs, traces and other tools' jobs into the window. It reads off the UI thread,
/// and asks about unsaved edits only once it has something to put in their place.
class Opener : public QObject {
    Q_OBJECT

public:
    struct Actions {
        QAction* plan;
        QAction* run;
    };

    Opener(Workspace& workspace, RunController& run, Launcher& launcher, PageStack& pages,
           Preferences& preferences);

    const Actions& actions() const { return m_actions; }
    QStringList recentPaths() const;
    void clearRecent();
    /// The name of what is being read, or empty.
    const QString& pending() const { return m_pending; }

    /// Replaces the plan without asking, and reports a failure only by `failed`.
    void openAtStart(const std::vector<std::filesystem::path>& paths);
    /// Likewise. Throws InputError.
    void openExample(std::string_view id);

    // These ask what they must, and tell the user of a failure.
    void open(const std::vector<std::filesystem::path>& paths, ForeignFiles foreign);
    void chooseExample(std::string_view id);
    /// False if the user keeps the open plan.
    bool offerDraft(Draft draft);
    /// `then` may be empty. It follows only if the run is shown.
    void watch(const RunFolder& folder, const std::function<void()>& then);

Q_SIGNALS:
    void pendingChanged();
    void recentChanged();
    void failed(const QString& reason);

private:
    using Receiver = std::function<void(const Arrival&)>;

    Actions makeActions();
    void read(const std::vector<std::filesystem::path>& paths, ForeignFiles foreign,
              const Receiver& receive, const std::function<void(const QString&)>& refuse);
    void readForUser(const std::vector<std::filesystem::path>& paths, ForeignFiles foreign,
                     const Receiver& receive);
    void take(const Arrival& arrival);
    void adopt(WrittenDraft written, const std::filesystem::path& file);
    void remember(const std::filesystem::path& path);
    void setPending(const QString& name);

    Workspace& m_workspace;
    RunController& m_run;
    Launcher& m_launcher;
    PageStack& m_pages;
    Preferences& m_preferences;
    Actions m_actions;
    QString m_pending;
    BackgroundTask m_reading;
};

} // namespace weft::studio
