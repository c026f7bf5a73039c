#include "tests/support/weft_process.h"

#include "core/plan/plan_file.h"
#include "core/trace/run_follower.h"
#include "runtime/launch/programs.h"

#include <QJsonDocument>

namespace weft::test {
namespace {

/// Only a hang comes near this.
constexpr int kPatienceMilliseconds = 120'000;

} // namespace

QJsonObject Outcome::json() const {
    return QJsonDocument::fromJson(QByteArray::fromStdString(out)).object();
}

WeftProcess::~WeftProcess() {
    m_process.terminate();
    m_process.waitForFinished(kPatienceMilliseconds);
}

void WeftProcess::setEnvironment(const QString& name, const QString& value) {
    m_environment.insert(name, value);
}

void WeftProcess::start(const QStringList& arguments) {
    m_process.setProcessEnvironment(m_environment);
    m_process.setWorkingDirectory(m_folder.path().c_str());
    m_process.start(findOwnProgram("weft").c_str(), arguments);
    m_process.waitForStarted();
}

void WeftProcess::start(const QString& command, const Plan& plan, const QStringList& arguments) {
    m_folder.write("plan.json", toJson(plan));
    start(QStringList{command, "plan.json"} + arguments);
}

Outcome WeftProcess::finish() {
    m_process.waitForFinished(kPatienceMilliseconds);
    const bool exited =
        m_process.state() == QProcess::NotRunning && m_process.exitStatus() == QProcess::NormalExit;
    return {exited ? m_process.exitCode() : -1, m_process.readAllStandardOutput().toStdString(),
            m_process.readAllStandardError().toStdString()};
}

Outcome WeftProcess::run(const Plan& plan) {
    start("run", plan, {"--out", "run"});
    return finish();
}

RunRecord WeftProcess::record() const {
    RunRecord record;
    RunFollower follower(runFolder());
    while (runFolder().holdsRun() && !follower.isCaughtUp()) {
        for (RunEvent& event : follower.poll()) {
            record.apply(std::move(event));
        }
    }
    return record;
}

} // namespace weft::test
