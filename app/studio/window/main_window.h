#pragma once

#include "app/studio/document/workspace.h"
#include "app/studio/lab/lab_bench.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/session/preferences.h"
#include "app/studio/window/pages.h"

#include <QWidget>

namespace weft::studio {

class FileWatch;
class HeaderBar;
class PageStack;
class Recovery;

/// Owns what the pages share, and joins the parts that open, launch, watch and remember.
class MainWindow : public QWidget {
    Q_OBJECT

public:
    explicit MainWindow(const UserFiles& files = {});
    ~MainWindow() override;

    // These two replace the plan without asking.

    /// A plan file, a run's folder, or traces. Returns at once; see `openFailed`.
    void open(const std::vector<std::filesystem::path>& paths);
    /// Throws InputError.
    void openExample(std::string_view id);

    /// Also takes other tools' jobs, asks about unsaved edits, and shows any failure in a dialog.
    void openAsIfDropped(const std::vector<std::filesystem::path>& paths);
    /// By its tab's title, in any case. Throws InputError.
    void showPage(const QString& title);

    Workspace& workspace() { return m_workspace; }
    const RunController& run() const { return m_run; }
    const LabBench& labBench() const { return m_labBench; }
    Page page() const;
    bool isOpening() const;
    /// Whether all that has been opened is predicted and read.
    bool isLoaded() const;

Q_SIGNALS:
    void openFailed(const QString& reason);

private:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

    void connectDocument();
    void connectRun();
    void refreshTitle();

    Preferences m_preferences;
    Workspace m_workspace;
    RunController m_run{m_workspace.predictor.host()};
    LabBench m_labBench;

    PageStack* m_pages;
    HeaderBar* m_header = nullptr;
    std::unique_ptr<Launcher> m_launcher;
    std::unique_ptr<Opener> m_opener;
    std::unique_ptr<FileWatch> m_fileWatch;
    std::unique_ptr<Recovery> m_recovery;
};

} // namespace weft::studio
