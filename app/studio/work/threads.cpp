#include "app/studio/work/threads.h"

#include <QCoreApplication>

#include <deque>
#include <future>
#include <mutex>
#include <vector>

namespace weft::studio {
namespace {

class Dispatcher : public QObject {
public:
    Dispatcher() : QObject(QCoreApplication::instance()) {
        qAddPostRoutine([] { instance().m_threads.clear(); });
    }

    static Dispatcher& instance() {
        static auto* const dispatcher = new Dispatcher;
        return *dispatcher;
    }

    void spawn(std::function<void()> work) {
        std::erase_if(m_threads, [](const std::future<void>& thread) {
            return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        });
        m_threads.push_back(std::async(std::launch::async, std::move(work)));
    }

    void post(std::function<void()> action) {
        const std::lock_guard lock(m_mutex);
        m_actions.push_back(std::move(action));
        QCoreApplication::postEvent(this, new QEvent(QEvent::User));
    }

private:
    /// One action an event, since it may open a dialog whose loop takes the next.
    void customEvent(QEvent*) override {
        std::unique_lock lock(m_mutex);
        const std::function<void()> action = std::move(m_actions.front());
        m_actions.pop_front();
        lock.unlock();
        action();
    }

    std::vector<std::future<void>> m_threads; ///< To destroy one waits for it.
    std::mutex m_mutex;
    std::deque<std::function<void()>> m_actions;
};

} // namespace

void runOnNewThread(std::function<void()> work) {
    Dispatcher::instance().spawn(std::move(work));
}

void runOnUiThread(std::function<void()> action) {
    Dispatcher::instance().post(std::move(action));
}

} // namespace weft::studio
