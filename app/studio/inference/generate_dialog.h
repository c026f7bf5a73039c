#pragma once

#include "app/studio/work/background_task.h"
#include "core/trace/venue.h"

#include <QDialog>

#include <filesystem>

class QDoubleSpinBox;
class QLabel;
class QPlainTextEdit;
class QSpinBox;

namespace weft::studio {

class Banner;

/// Continues a prompt with a checkpoint, or with anything else that `weft generate` takes.
class GenerateDialog : public QDialog {
public:
    GenerateDialog(QWidget* parent, std::filesystem::path source, Venue venue);

private:
    QLayout* makeSettings();
    QLayout* makeButtons();
    void start();
    void stop() { m_stopRequest.request_stop(); }
    void refuse(const QString& reason);
    void append(const QString& text);
    void setBusy(bool isBusy);

    std::filesystem::path m_source;
    Venue m_venue;
    QPlainTextEdit* m_prompt;
    QSpinBox* m_mostTokens;
    QDoubleSpinBox* m_temperature;
    QSpinBox* m_topK;
    QDoubleSpinBox* m_topP;
    QSpinBox* m_seed;
    Banner* m_banner;
    QPlainTextEdit* m_text;
    QLabel* m_status;
    QPushButton* m_generate;
    QPushButton* m_stop;
    std::stop_source m_stopRequest; ///< Unlike cancelling, it lets the ranks report.
    BackgroundTask m_task;
};

} // namespace weft::studio
