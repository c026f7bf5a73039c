#pragma once

#include <QString>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

namespace weft::studio {

/// The studio's one way to work off the UI thread. Only the latest work of a task counts. To cancel
/// or destroy a task never waits: its work is told, and nothing more of it reaches the UI thread.
/// So work must own all that it uses, except in what it posts. The application waits as it ends,
/// so that no ssh or rank is left behind and no file is half written.
class BackgroundTask {
public:
    /// The work's view of its task.
    class Line {
    public:
        const std::stop_token& cancellation() const { return m_cancellation; }
        bool isCancelled() const { return m_cancellation.stop_requested(); }
        /// Runs `show` on the UI thread, unless the work has been cancelled by then.
        void post(std::function<void()> show) const;

    private:
        friend class BackgroundTask;
        explicit Line(std::stop_token cancellation) : m_cancellation(std::move(cancellation)) {}

        std::stop_token m_cancellation;
    };

    /// Gets what the work threw, with the remedy, or else an empty string.
    using Ending = std::function<void(const QString& failure)>;

    BackgroundTask();
    /// For work that cannot be interrupted, or must keep its order. Beyond so many cancelled pieces
    /// that have yet to end, the latest waits its turn. It then runs even if it has been cancelled.
    explicit BackgroundTask(int mostAtOnce);
    BackgroundTask(const BackgroundTask&) = delete;
    BackgroundTask& operator=(const BackgroundTask&) = delete;
    ~BackgroundTask() { cancel(); }

    /// Cancels any earlier work.
    void start(std::function<void(const Line&)> work, Ending ended);

    /// The same for work that only returns a value, which `show` gets. Without `refuse`, to throw
    /// is a fault of Weft's.
    template <class Work, class Show>
    void compute(Work work, Show show, Ending refuse = abortOver) {
        const auto result = std::make_shared<std::optional<decltype(work())>>();
        start(
            [work = std::move(work), result](const Line& line) {
                if (!line.isCancelled()) {
                    result->emplace(work());
                }
            },
            [show = std::move(show), refuse = std::move(refuse), result](const QString& failure) {
                result->has_value() ? show(std::move(**result)) : refuse(failure);
            });
    }

    void cancel();
    bool isBusy() const { return m_isBusy; }

    /// An ending for work that has no way to fail.
    static void abortOver(const QString& failure);

private:
    class Turns;

    std::shared_ptr<Turns> m_turns;
    std::stop_source m_stop;
    bool m_isBusy = false;
};

/// Sleeps so long, or until cancellation; false then.
bool restFor(std::chrono::milliseconds time, const std::stop_token& cancellation);

} // namespace weft::studio
