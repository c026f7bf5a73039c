#pragma once

#include "app/studio/look/painting.h"

#include <QWidget>

#include <functional>

namespace weft::studio {

/// A widget that is drawn by hand, and whose tooltip depends on where the cursor is.
class Picture : public QWidget {
public:
    /// "measured on CPU", where the page says that and the picture does not. An export prints it.
    virtual QString source() const { return {}; }

protected:
    virtual void paint(QPainter& painter) = 0;
    /// Plain text; empty for none.
    virtual QString toolTipAt(const QPointF& position) const;

    bool event(QEvent* event) override;

private:
    void paintEvent(QPaintEvent* event) override;
};

/// The key to a neighbouring picture. It asks for its entries when it paints, since their colours
/// depend on the theme.
class Legend : public Picture {
public:
    using Entries = std::function<std::vector<LegendEntry>()>;

    explicit Legend(Entries entries) : m_entries(std::move(entries)) {}

private:
    void paint(QPainter& painter) override;

    Entries m_entries;
};

} // namespace weft::studio
