// What must hold for every reader of users' files.

#include "tests/readers/trial.h"
#include "tests/support/sanitizers.h"

#include <QStringEncoder>
#include <QTest>

#include <random>

using namespace weft;
using namespace weft::readers;

namespace {

constexpr std::int64_t kSampleCount = 3;

/// A sanitizer's own records triple it.
constexpr std::int64_t kMostRefusalBytes = (test::kIsSanitized ? 3L : 1L) * (512 << 20);

std::string withLineEnds(std::string_view text, std::string_view end) {
    std::string changed;
    for (const char character : text) {
        changed += character == '\n' ? end : std::string_view(&character, 1);
    }
    return changed;
}

/// As Notepad and PowerShell save it.
std::string asUtf16(const std::string& text) {
    QStringEncoder encoder(QStringEncoder::Utf16LE, QStringEncoder::Flag::WriteBom);
    return QByteArray(encoder(QString::fromStdString(text))).toStdString();
}

std::string damaged(std::string bytes, std::mt19937& random) {
    static constexpr std::string_view kInsertions[] = {
        "-", "0", "99999999999", "9223372036854775807", "e999", "\xFF", "\"", "\n", "[", "null"};
    const std::size_t at = random() % bytes.size();
    switch (random() % 4) {
    case 0:
        return bytes.substr(0, at);
    case 1:
        return bytes.erase(at, 1 + random() % 16);
    case 2:
        bytes[at] = static_cast<char>(random());
        return bytes;
    default:
        return bytes.insert(at, kInsertions[random() % std::size(kInsertions)]);
    }
}

void addFormatRows(bool onlyEdited = false) {
    QTest::addColumn<const Format*>("format");
    for (const Format& format : formats()) {
        if (format.isEdited || !onlyEdited) {
            QTest::newRow(std::string(format.name).c_str()) << &format;
        }
    }
}

} // namespace

class ReadersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsItsSample_data() { addFormatRows(); }
    void readsItsSample() {
        QFETCH(const Format*, format);
        const TrialFile file(*format);
        const std::string digest = file.read(format->sample(kSampleCount));
        QVERIFY2(!isRefusal(digest), digest.c_str());
        // Or the tests that compare digests would compare nothing.
        QVERIFY(file.read(format->sample(2 * kSampleCount)) != digest);
    }

    void readsFilesAsPeopleSaveThem_data() { addFormatRows(true); }
    void readsFilesAsPeopleSaveThem() {
        QFETCH(const Format*, format);
        const TrialFile file(*format);
        const std::string clean = format->sample(kSampleCount);
        const std::string digest = file.read(clean);
        QCOMPARE(file.read("\xEF\xBB\xBF" + clean).c_str(), digest.c_str());
        QCOMPARE(file.read(withLineEnds(clean, "\r\n")).c_str(), digest.c_str());
        QCOMPARE(file.read(withLineEnds(clean, " \t\n")).c_str(), digest.c_str());
        QCOMPARE(file.read(clean + "\n\n").c_str(), digest.c_str());

        const std::string wide = file.read(asUtf16(clean));
        QVERIFY2(wide == digest || (isRefusal(wide) && wide.find("UTF-16") != std::string::npos),
                 wide.c_str());
    }

    void refusesPastItsLimits_data() {
        QTest::addColumn<const Format*>("format");
        QTest::addColumn<const Excess*>("excess");
        for (const Format& format : formats()) {
            for (const Excess& excess : format.excesses) {
                const std::string row = std::string(format.name) + ": " + std::string(excess.name);
                QTest::newRow(row.c_str()) << &format << &excess;
            }
        }
    }
    void refusesPastItsLimits() {
        QFETCH(const Format*, format);
        QFETCH(const Excess*, excess);
        const TrialFile file(*format);
        excess->write(file.path());
        const Usage usage = measured([&] { return file.read(); });
        QVERIFY(usage.hasReturned);
        QVERIFY2(isRefusal(usage.result), usage.result.c_str());
        QVERIFY2(usage.result.find(excess->cause) != std::string::npos, usage.result.c_str());
        QCOMPARE_LE(usage.addedBytes, kMostRefusalBytes);
    }

    void refusesAFolder_data() { addFormatRows(); }
    void refusesAFolder() {
        QFETCH(const Format*, format);
        const TrialFile file(*format);
        std::filesystem::create_directory(file.path());
        const std::string reading = file.read();
        QVERIFY2(isRefusal(reading), reading.c_str());
    }

    void readsOrRefusesDamagedFiles_data() { addFormatRows(); }
    void readsOrRefusesDamagedFiles() {
        QFETCH(const Format*, format);
        const TrialFile file(*format);
        const std::string clean = format->sample(kSampleCount);
        const std::string digest = file.read(clean);
        std::mt19937 random(1);
        int noticed = 0;
        for (int trial = 0; trial < 60; ++trial) {
            noticed += file.read(damaged(clean, random)) != digest ? 1 : 0;
        }
        QVERIFY(noticed > 0);
    }

    /// Each of these once crashed its reader, or held it up.
    void survivesTheFuzzersFindings() {
        int findings = 0;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(WEFT_FINDINGS)) {
            if (entry.is_regular_file()) {
                const Format* format = formatNamed(entry.path().parent_path().filename().native());
                QVERIFY2(format != nullptr, entry.path().c_str());
                const TrialFile file(*format);
                std::filesystem::copy_file(entry.path(), file.path());
                const Usage usage = measured([&] { return file.read(); });
                QVERIFY2(usage.hasReturned, entry.path().c_str());
                QCOMPARE_LE(usage.addedBytes, kMostRefusalBytes);
                ++findings;
            }
        }
        QVERIFY(findings > 0);
    }
};

QTEST_APPLESS_MAIN(ReadersTest)
#include "readers_test.moc"
