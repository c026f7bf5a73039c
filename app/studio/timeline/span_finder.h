#pragma once

#include "app/studio/timeline/span_search.h"
#include "app/studio/work/background_task.h"

#include <QObject>

#include <deque>

namespace weft::studio {

/// A search that goes on off the UI thread, and the user's place among its matches.
class SpanFinder : public QObject {
    Q_OBJECT

public:
    explicit SpanFinder(const TimelineContent& content) : m_content(content) {}

    /// Goes to the first match after `from`. An empty query ends the search.
    void search(const QString& query, const MatchOrder& from);
    void step(Way way);
    /// Counts again, and stays where it is.
    void contentChanged();

    const QString& query() const { return m_query; }
    const SpanMatches& matches() const { return m_matches; }
    bool isBusy() const { return m_task.isBusy(); }
    /// "3 of 1,204".
    QString status() const;

Q_SIGNALS:
    void changed();
    void found(const weft::studio::Spot& match);

private:
    /// Without a way, it only counts.
    void start(std::optional<Way> way);
    void take(SpanMatches matches, bool moves);

    const TimelineContent& m_content;
    QString m_query;
    MatchOrder m_place;
    SpanMatches m_matches;
    bool m_isStale = false;
    std::deque<Way> m_waitingSteps;
    BackgroundTask m_task;
};

} // namespace weft::studio
