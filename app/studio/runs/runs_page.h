#pragma once

#include "app/studio/work/background_task.h"
#include "runtime/remote/run_list.h"

#include <QWidget>

#include <map>

class QLabel;
class QPushButton;
class QTimer;

namespace weft::studio {

class Banner;
class CellTable;

/// The user's runs, here and on targets. It keeps itself current while it shows.
class RunsPage : public QWidget {
public:
    /// What the window does for it.
    struct Requests {
        std::function<void(const RunFolder&)> watch;
        std::function<void(const RunFolder&)> resume;
        std::function<void()> fetched;
        std::function<void()> editTargets;
    };

    explicit RunsPage(Requests requests);

private:
    QPushButton* addButton(QLayout* row, const QString& text, const QString& tip,
                           const std::function<void(const RunFolder&)>& act);
    void addButtons(QLayout* row);
    const remote::ListedRun* chosen() const;
    /// Reads the folders on this machine.
    void relist();
    /// Catches up the mirrors of runs that have not ended.
    void askTargets();
    void present(std::vector<remote::ListedRun> runs);
    void refreshChoice();
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

    Requests m_requests;
    std::vector<remote::ListedRun> m_runs;
    /// By folder, why its target was not heard at the last try.
    std::map<std::filesystem::path, std::string> m_silences;
    int m_ticksToAsking = 0;

    CellTable* m_table;
    QLabel* m_summary;
    Banner* m_banner;
    QPushButton* m_open = nullptr;
    QPushButton* m_stop = nullptr;
    QPushButton* m_resume = nullptr;
    QPushButton* m_fetch = nullptr;
    QPushButton* m_forget = nullptr;
    QTimer* m_clock;
    BackgroundTask m_listing;
    BackgroundTask m_asking;
};

} // namespace weft::studio
