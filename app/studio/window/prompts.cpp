#include "app/studio/window/prompts.h"

#include "app/studio/look/icons.h"
#include "core/base/diagnostic.h"

#include <QMessageBox>
#include <QPushButton>

namespace weft::studio {
namespace {

void fill(QMessageBox& box, Severity severity, const QString& text, const QString& detail) {
    const auto color = severity == Severity::Error ? &Theme::error : &Theme::warning;
    box.setWindowTitle("Weft");
    box.setIconPixmap(iconOf(glyphOf(severity), color).pixmap(32));
    // The informative text would be taken for markup whatever the format.
    box.setTextFormat(Qt::PlainText);
    box.setText(text + "\n\n" + detail);
}

} // namespace

Answer ask(QWidget* parent, const Question& question) {
    QMessageBox box(parent);
    fill(box, Severity::Warning, question.text, question.detail);
    QPushButton* first = box.addButton(question.first, QMessageBox::AcceptRole);
    const QPushButton* second = box.addButton(question.second, QMessageBox::DestructiveRole);
    box.addButton(QObject::tr("Cancel"), QMessageBox::RejectRole);
    box.setDefaultButton(first);
    box.exec();
    if (box.clickedButton() == first) {
        return Answer::First;
    }
    return box.clickedButton() == second ? Answer::Second : Answer::Cancel;
}

void showFailure(QWidget* parent, const QString& what, const QString& reason) {
    QMessageBox box(parent);
    fill(box, Severity::Error, what, reason);
    box.addButton(QObject::tr("Close"), QMessageBox::RejectRole);
    box.exec();
}

} // namespace weft::studio
