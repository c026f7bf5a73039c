#pragma once

#include <QScrollArea>

class QAction;

namespace weft::studio {

/// The examples, and the ways to open something else. An example's button has its id as its name.
class StartPage : public QScrollArea {
    Q_OBJECT

public:
    explicit StartPage(const QList<QAction*>& openActions);

Q_SIGNALS:
    void exampleChosen(const QString& id);
};

} // namespace weft::studio
