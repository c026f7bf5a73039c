#pragma once

#include "app/studio/document/edits.h"

#include <QFrame>

class QLabel;
class QToolButton;

namespace weft::studio {

/// A named count between a minus and a plus.
class Stepper : public QFrame {
    Q_OBJECT

public:
    /// With a `gripColor` it shows a handle to be dragged by.
    explicit Stepper(const QString& name, const QColor& gripColor = {});

    void setCount(std::int64_t count);

Q_SIGNALS:
    void stepped(weft::studio::Direction direction);
    /// The cursor has left, which ends a series of steps.
    void finished();

private:
    void paintEvent(QPaintEvent* event) override;
    void leaveEvent(QEvent* event) override;

    QColor m_gripColor;
    QLabel* m_count;
    QToolButton* m_fewer;
};

} // namespace weft::studio
