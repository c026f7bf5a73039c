#pragma once

#include "app/studio/interchange/interchange_actions.h"
#include "app/studio/work/background_task.h"
#include "core/interchange/import.h"

#include <QDialog>

class QButtonGroup;
class QComboBox;
class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace weft::studio {

class RemarksView;

/// Takes files and pasted text, and shows what would and would not be carried over.
class ImportDialog : public QDialog {
public:
    ImportDialog(QWidget* parent, PlanDocument& document, AdoptDraft adopt);

    void addFiles(const QStringList& paths);
    void accept() override;

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    struct Preview {
        Imported imported;
        QString summary;
    };

    QWidget* makeSourceCard();
    QLayout* makeOptions();
    bool isOnOpenPlan() const;
    ImportOptions options() const;
    void refresh();
    void present(const Preview& preview);

    PlanDocument& m_document;
    AdoptDraft m_adopt;
    QStringList m_paths;
    QLabel* m_fileNames;
    QPushButton* m_removeFiles;
    QPlainTextEdit* m_text;
    QComboBox* m_device;
    QLineEdit* m_gpus;
    QButtonGroup* m_destination = nullptr;
    QLabel* m_summary;
    RemarksView* m_report;
    QPushButton* m_import;
    std::optional<Plan> m_plan; ///< Of the sources as they stand.
    BackgroundTask m_work{1};
};

} // namespace weft::studio
