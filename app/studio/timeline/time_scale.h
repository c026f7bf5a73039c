#pragma once

#include <algorithm>

namespace weft::studio {

/// Which part of a step is on screen, and where.
class TimeScale {
public:
    double startSeconds() const { return m_startSeconds; }
    double endSeconds() const { return m_startSeconds + m_visibleSeconds; }
    double secondsPerPixel() const { return m_visibleSeconds / m_widthPixels; }
    double left() const { return m_left; }
    double right() const { return m_left + m_widthPixels; }
    bool showsAll() const { return m_visibleSeconds >= m_totalSeconds; }

    double xOf(double seconds) const {
        return m_left + (seconds - m_startSeconds) / secondsPerPixel();
    }
    double secondsAt(double x) const { return m_startSeconds + (x - m_left) * secondsPerPixel(); }

    void place(double left, double widthPixels) {
        m_left = left;
        m_widthPixels = std::max(widthPixels, 1.0);
    }

    /// A view of the whole step stays one; any other keeps its place.
    void setTotalSeconds(double seconds) {
        const bool showedAll = showsAll();
        m_totalSeconds = std::max(seconds, kLeastSeconds);
        show(m_startSeconds, showedAll ? m_totalSeconds : m_visibleSeconds);
    }

    void fit() { show(0, m_totalSeconds); }
    void pan(double pixels) { show(secondsAt(m_left + pixels), m_visibleSeconds); }

    /// Magnifies by `factor`, and keeps the moment at `x` there.
    void zoom(double factor, double x) {
        const double visible = std::clamp(m_visibleSeconds / factor, kLeastSeconds, m_totalSeconds);
        show(secondsAt(x) - visible * (x - m_left) / m_widthPixels, visible);
    }

    void show(double start, double visible) {
        m_visibleSeconds = std::clamp(visible, kLeastSeconds, m_totalSeconds);
        m_startSeconds = std::clamp(start, 0.0, m_totalSeconds - m_visibleSeconds);
    }

private:
    static constexpr double kLeastSeconds = 1e-6;

    double m_totalSeconds = 1;
    double m_startSeconds = 0;
    double m_visibleSeconds = 1;
    double m_left = 0;
    double m_widthPixels = 1;
};

} // namespace weft::studio
