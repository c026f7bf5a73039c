#include "app/studio/timeline/timeline_collector.h"

#include "app/studio/timeline/indexed_timeline.h"

#include <algorithm>
#include <ranges>

namespace weft::studio {
namespace {

void makeRoomForLanes(const TimelineRows& rows, RunHistory& history) {
    history.mostLanes.resize(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
        for (const Stream stream : allValues<Stream>()) {
            const Track& track = rows[row]->tracks()[static_cast<int>(stream)];
            int& most = history.mostLanes[row][stream];
            most = std::max(most, static_cast<int>(track.lanes.size()));
        }
    }
}

} // namespace

void TimelineCollector::add(const RunEvent& event) {
    if (const auto* started = std::get_if<RunStarted>(&event)) {
        m_ranks = started->ranks;
        m_venue = started->venue;
    } else if (const auto* resumed = std::get_if<RunResumed>(&event)) {
        m_earlierSteps = resumed->step;
    } else if (const auto* step = std::get_if<StepFinished>(&event)) {
        addStep(*step);
    } else if (const auto* measured = std::get_if<TimelineMeasured>(&event)) {
        addTimeline(*measured);
    } else if (const auto* restart = std::get_if<RunRestarted>(&event)) {
        restartAfter(restart->step);
    } else if (std::holds_alternative<RunEnded>(event)) {
        m_isLive = false;
    }
}

TimelineSection TimelineCollector::section() const {
    if (!m_published) {
        m_published = std::make_shared<const RunHistory>(m_history);
    }
    TimelineSection section{.provenance = Provenance::Measured,
                            .venue = m_venue,
                            .history = m_published,
                            .isLive = m_isLive};
    if (!m_history.recordings.empty()) {
        section.rows = m_history.recordings.back().rows;
        section.step = m_history.recordings.back().step;
    }
    return section;
}

void TimelineCollector::restartAfter(std::int64_t step) {
    const auto isVoid = [step](const StepBar& bar) { return bar.firstStep > step; };
    std::erase_if(m_history.steps, isVoid);
    std::erase_if(m_history.recordedSteps, isVoid);
    if (!m_history.steps.empty()) {
        m_history.steps.back().lastStep = std::min(m_history.steps.back().lastStep, step);
    }
    while (m_history.recordings.size() > m_history.recordedSteps.size()) {
        account(m_history.recordings.back(), -1);
        m_history.recordings.pop_back();
    }
    m_incomplete.clear();
    m_published.reset();
}

void TimelineCollector::addStep(const StepFinished& step) {
    std::vector<StepBar>& steps = m_history.steps;
    const StepBar last = steps.empty() ? StepBar{.lastStep = m_earlierSteps} : steps.back();
    if (step.step <= last.lastStep) {
        return;
    }
    const double startSeconds = std::max(step.elapsedSeconds - step.seconds, last.endSeconds);
    steps.push_back(
        {startSeconds, std::max(step.elapsedSeconds, startSeconds), step.step, step.step});
    m_published.reset();
    recordIfComplete(step.step);
    if (std::ssize(steps) >= m_limits.stepBars) {
        mergeOldSteps();
    }
}

void TimelineCollector::addTimeline(const TimelineMeasured& measured) {
    const RankTimeline& timeline = measured.timeline;
    const bool isNews =
        m_history.recordings.empty() || measured.step > m_history.recordings.back().step;
    if (!isNews || timeline.rank < 0 || timeline.rank >= m_ranks) {
        return;
    }
    auto& like = m_likes[timeline.pipelineRank];
    like = std::make_shared<const IndexedTimeline>(timeline, like.get());
    m_incomplete[measured.step][timeline.rank] = like;
    recordIfComplete(measured.step);
    if (std::ssize(m_incomplete) > m_limits.incompleteSteps) {
        m_incomplete.erase(m_incomplete.begin());
    }
}

void TimelineCollector::recordIfComplete(std::int64_t step) {
    const auto sent = m_incomplete.find(step);
    if (sent == m_incomplete.end() || std::ssize(sent->second) < m_ranks) {
        return;
    }
    const auto bar = std::ranges::lower_bound(m_history.steps, step, {}, &StepBar::lastStep);
    if (bar == m_history.steps.end() || bar->firstStep != bar->lastStep || bar->lastStep != step) {
        return;
    }
    Recording recording{bar->startSeconds, bar->endSeconds, step, {}};
    recording.rows.reserve(sent->second.size());
    for (const auto& [rank, row] : sent->second) {
        recording.rows.push_back(row);
        recording.endSeconds =
            std::max(recording.endSeconds, recording.startSeconds + row->endSeconds());
    }
    std::ranges::stable_sort(recording.rows, {}, &IndexedTimeline::pipelineRank);
    m_incomplete.erase(m_incomplete.begin(), std::next(sent));

    makeRoomForLanes(recording.rows, m_history);
    account(recording, 1);
    m_history.recordings.push_back(std::move(recording));
    m_history.recordedSteps.push_back(*bar);
    m_published.reset();
    thinRecordings();
}

void TimelineCollector::account(const Recording& recording, int sign) {
    std::int64_t bytes = heldBytesOf(recording.rows);
    for (const auto& row : recording.rows) {
        bytes += row->heldBytes();
        const int usersBefore = m_scriptUsers[&row->script()];
        const int usersAfter = m_scriptUsers[&row->script()] += sign;
        bytes += usersBefore == 0 || usersAfter == 0 ? heldBytesOf(row->script()) : 0;
        if (usersAfter == 0) {
            m_scriptUsers.erase(&row->script());
        }
    }
    m_recordedBytes += sign * bytes;
}

void TimelineCollector::mergeOldSteps() {
    std::vector<StepBar>& steps = m_history.steps;
    const std::ptrdiff_t keptApart = m_limits.stepBars / 4;
    while (std::ssize(steps) > 3 * keptApart) {
        const auto recent = steps.end() - keptApart;
        auto last = steps.begin();
        for (auto next = last + 1; next < recent; ++next) {
            if (next->lastStep - last->firstStep < m_stepsPerBar) {
                last->lastStep = next->lastStep;
                last->endSeconds = next->endSeconds;
            } else {
                *++last = *next;
            }
        }
        steps.erase(last + 1, recent);
        m_stepsPerBar *= std::ssize(steps) > 3 * keptApart ? 2 : 1;
    }
}

void TimelineCollector::thinRecordings() {
    std::vector<Recording>& recordings = m_history.recordings;
    const auto gapWithout = [&recordings](std::ptrdiff_t index) {
        return recordings[index + 1].startSeconds - recordings[index - 1].startSeconds;
    };
    while (recordings.size() > 2 && m_recordedBytes > m_limits.bytes) {
        const std::ptrdiff_t leastMissed = std::ranges::min(
            std::views::iota(std::ptrdiff_t{1}, std::ssize(recordings) - 1), {}, gapWithout);
        account(recordings[leastMissed], -1);
        recordings.erase(recordings.begin() + leastMissed);
        m_history.recordedSteps.erase(m_history.recordedSteps.begin() + leastMissed);
    }
}

} // namespace weft::studio
