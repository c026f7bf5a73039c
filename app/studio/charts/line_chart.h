#pragma once

#include "app/studio/charts/chart_scene.h"
#include "app/studio/widgets/picture.h"

class QAction;

namespace weft::studio {

/// One view for several charts, so that they zoom and point together.
class ChartLink : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    const ChartView& view() const { return m_view; }
    void setZoom(std::optional<Interval> zoom);
    /// Only the `source` spells out its values, lest they cover all the charts.
    void setCursor(std::optional<double> cursor, const QWidget* source = nullptr);
    const QWidget* cursorSource() const { return m_cursorSource; }
    void setLogarithmic(bool isLogarithmic);
    void setSmoothingRadius(std::int64_t radius);
    /// Drops the zoom and the cursor, which mean nothing for other data.
    void reset();

Q_SIGNALS:
    void changed();

private:
    ChartView m_view;
    const QWidget* m_cursorSource = nullptr;
};

/// Curves that can be zoomed, panned, read at a cursor and exported. A frame's cost follows its
/// pixels, whatever the number of points.
class LineChart : public Picture {
    Q_OBJECT

public:
    /// Without a link, it has a view of its own.
    explicit LineChart(const QString& title, ChartLink* link = nullptr);

    void setData(ChartData data);
    const ChartData& data() const { return m_data; }
    ChartLink& link() const { return *m_link; }
    ChartScene scene() const;
    QString source() const override { return m_data.source; }
    /// Checkable.
    QAction* logarithmicY() const { return m_logarithmicY; }

Q_SIGNALS:
    /// By a click or Return, at the cursor. Only while it has points.
    void picked(double x);

private:
    void paint(QPainter& painter) override;
    QString toolTipAt(const QPointF& position) const override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

    QAction* addCommand(const QString& text, Qt::Key key);
    /// Fills the plot with what now lies between two pixels, as far as the data goes.
    void showPixels(Interval pixels);
    void zoom(double factor, double pixel);
    void pan(double pixels);
    double cursorPixel() const;
    void pointAt(double pixel);
    void pickAtCursor();
    void stepCursor(int direction);

    ChartLink* m_link;
    QAction* m_logarithmicY;
    ChartData m_data;
    double m_pressX = 0;
    double m_dragX = 0;
};

} // namespace weft::studio
