#pragma once

#include <QString>

#include <functional>
#include <vector>

class QWidget;

namespace weft::studio {

class LabBench;
class Launcher;
class Opener;
class RunController;
struct Workspace;

/// The pages that the window itself leads to. The rest are `Other`.
enum class Page : std::uint8_t { Start, Design, Lab, Run, Runs, Profile, Other };

/// The start page is in none.
enum class WorkStage : std::uint8_t { None, Design, Run, Analyse };

/// What must be open before a page has anything to show.
enum class PageNeed : std::uint8_t { Nothing, Plan, Run };

/// What the window has for its pages. It outlives them.
struct PageContext {
    Workspace& workspace;
    RunController& run;
    LabBench& lab;
    Opener& opener;
    Launcher& launcher;
};

struct PageEntry {
    WorkStage stage = WorkStage::None;
    QString title;
    QString purpose;  ///< A sentence, for its tooltip and its empty state.
    QString shortcut; ///< May be empty.
    QString manual;   ///< What F1 opens, within docs/.
    PageNeed need = PageNeed::Nothing;
    std::function<QWidget*(const PageContext&)> make;
    Page role = Page::Other;
};

/// In the order of their tabs. Each names a function, in the page's own file, that gives its entry.
#define WEFT_FOR_EACH_PAGE(PAGE)                                                                   \
    PAGE(startPage)                                                                                \
    PAGE(planPage)                                                                                 \
    PAGE(searchPage)                                                                               \
    PAGE(clusterPage)                                                                              \
    PAGE(labPage)                                                                                  \
    PAGE(verifyPage)                                                                               \
    PAGE(monitorPage)                                                                              \
    PAGE(runsPage)                                                                                 \
    PAGE(explainPage)                                                                              \
    PAGE(metricsPage)                                                                              \
    PAGE(memoryPage)                                                                               \
    PAGE(profilePage)

#define WEFT_DECLARE_PAGE(name) PageEntry name();
WEFT_FOR_EACH_PAGE(WEFT_DECLARE_PAGE)
#undef WEFT_DECLARE_PAGE

const std::vector<PageEntry>& pageTable();

QString titleOf(WorkStage stage);

} // namespace weft::studio
