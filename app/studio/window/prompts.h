#pragma once

#include <QString>

class QWidget;

namespace weft::studio {

/// What the user chose in a question with two ways forward.
enum class Answer : std::uint8_t { First, Second, Cancel };

struct Question {
    QString text;
    QString detail;
    QString first; ///< The default, which loses nothing.
    QString second;
};

// Both are modal, and show their text as it is.

Answer ask(QWidget* parent, const Question& question);
void showFailure(QWidget* parent, const QString& what, const QString& reason);

} // namespace weft::studio
