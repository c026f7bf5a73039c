#include "app/studio/work/background_task.h"

#include "app/studio/look/text.h"
#include "app/studio/work/threads.h"
#include "core/base/check.h"

#include <condition_variable>
#include <limits>
#include <mutex>
#include <utility>

namespace weft::studio {

/// A task's threads, and the one piece of work that waits for one of them.
class BackgroundTask::Turns : public std::enable_shared_from_this<Turns> {
public:
    explicit Turns(int mostThreads) : m_spareThreads(mostThreads) {}

    void run(std::function<void()> piece) {
        const std::lock_guard lock(m_mutex);
        if (m_spareThreads == 0) {
            m_waiting = std::move(piece);
            return;
        }
        --m_spareThreads;
        runOnNewThread([turns = shared_from_this(), piece = std::move(piece)]() mutable {
            while (piece) {
                std::exchange(piece, nullptr)();
                piece = turns->takeNext();
            }
        });
    }

private:
    /// Empty if there is none, and the thread is then given back.
    std::function<void()> takeNext() {
        const std::lock_guard lock(m_mutex);
        m_spareThreads += m_waiting ? 0 : 1;
        return std::exchange(m_waiting, nullptr);
    }

    std::mutex m_mutex;
    int m_spareThreads;
    std::function<void()> m_waiting;
};

void BackgroundTask::Line::post(std::function<void()> show) const {
    runOnUiThread([cancellation = m_cancellation, show = std::move(show)] {
        if (!cancellation.stop_requested()) {
            show();
        }
    });
}

BackgroundTask::BackgroundTask() : BackgroundTask(std::numeric_limits<int>::max()) {}

BackgroundTask::BackgroundTask(int mostAtOnce) : m_turns(std::make_shared<Turns>(mostAtOnce)) {}

void BackgroundTask::start(std::function<void(const Line&)> work, Ending ended) {
    cancel();
    m_stop = {};
    m_isBusy = true;
    m_turns->run(
        [this, line = Line(m_stop.get_token()), work = std::move(work), ended = std::move(ended)] {
            QString failure;
            try {
                work(line);
            } catch (const std::exception& error) {
                failure = capitalised(explain(error));
            }
            line.post([this, ended, failure] {
                m_isBusy = false;
                ended(failure);
            });
        });
}

void BackgroundTask::cancel() {
    m_stop.request_stop();
    m_isBusy = false;
}

void BackgroundTask::abortOver(const QString& failure) {
    if (!failure.isEmpty()) {
        brokenInvariant(failure.toStdString());
    }
}

bool restFor(std::chrono::milliseconds time, const std::stop_token& cancellation) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, cancellation, time, [] { return false; });
    return !cancellation.stop_requested();
}

} // namespace weft::studio
