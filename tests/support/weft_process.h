#pragma once

#include "core/trace/run_folder.h"
#include "core/trace/run_record.h"
#include "tests/support/plans.h"

#include <QJsonObject>
#include <QProcess>

namespace weft::test {

struct Outcome {
    int status = -1;
    std::string out;
    std::string err;

    /// Empty unless standard output is exactly one JSON object.
    QJsonObject json() const;
};

/// The real `weft` program, with a folder to work in.
class WeftProcess {
public:
    ~WeftProcess();

    const TemporaryFolder& folder() const { return m_folder; }
    RunFolder runFolder() const { return {m_folder / "run"}; }
    qint64 processId() const { return m_process.processId(); }

    void setEnvironment(const QString& name, const QString& value);

    void start(const QStringList& arguments);
    /// Saves the plan, and starts `weft COMMAND plan.json ARGUMENTS`.
    void start(const QString& command, const Plan& plan, const QStringList& arguments = {});
    Outcome finish();

    template <class... Arguments>
    Outcome operator()(const Arguments&... arguments) {
        start(arguments...);
        return finish();
    }
    /// Trains into `runFolder`.
    Outcome run(const Plan& plan);

    /// What the log of `runFolder` holds so far.
    RunRecord record() const;

private:
    TemporaryFolder m_folder;
    QProcessEnvironment m_environment = QProcessEnvironment::systemEnvironment();
    QProcess m_process;
};

} // namespace weft::test
