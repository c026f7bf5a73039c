#pragma once

#include "app/studio/document/workspace.h"
#include "app/studio/work/background_task.h"
#include "core/interchange/export.h"

#include <QDialog>

class QButtonGroup;
class QLabel;
class QPlainTextEdit;

namespace weft::studio {

class RemarksView;

/// Shows the open plan in another tool's format, to copy or save.
class ExportDialog : public QDialog {
public:
    ExportDialog(QWidget* parent, Workspace& workspace);

private:
    QLayout* makeButtons();
    ExportTarget target() const;
    void refresh();
    void present(const Exported& exported);
    void save();

    Workspace& m_workspace;
    QButtonGroup* m_targets = nullptr;
    QLabel* m_product;
    QPlainTextEdit* m_text;
    RemarksView* m_report;
    QLabel* m_outcome;
    QPushButton* m_copy;
    QPushButton* m_save;
    std::string m_exportedText;
    BackgroundTask m_work{1};
};

} // namespace weft::studio
