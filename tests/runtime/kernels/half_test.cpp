#include "core/base/half.h"
#include "runtime/cpu/kernels/flush_denormals.h"

#include <QTest>

#include <cmath>
#include <limits>
#include <optional>

using namespace weft;

namespace {

constexpr int kSignBit = 0x8000;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// A 16-bit format as IEEE 754 defines it, and the conversions under test.
struct Format {
    int fractionBits = 0;
    int bias = 0;
    float (*widen)(std::uint16_t) = nullptr;
    std::uint16_t (*narrow)(float) = nullptr;

    int infinity() const { return (2 * bias + 1) << fractionBits; }

    /// Reads infinity's bits as the power of two that would come next, as rounding does.
    double valueOf(int bits) const {
        const int exponent = bits >> fractionBits;
        const int leadingOne = exponent > 0 ? 1 << fractionBits : 0;
        const int significand = leadingOne + bits % (1 << fractionBits);
        return std::ldexp(significand, std::max(exponent, 1) - bias - fractionBits);
    }
};

/// Calls `convert`, with the processor flushing subnormals if the data row says so.
template <class Input, class Output>
Output inRowsMode(Output (*convert)(Input), Input input) {
    QFETCH(const bool, flushes);
    std::optional<cpu::FlushDenormals> mode;
    if (flushes) {
        mode.emplace();
    }
    return convert(input);
}

std::uint32_t bitsOf(float value) {
    return std::bit_cast<std::uint32_t>(value);
}

void addFormats() {
    QTest::addColumn<Format>("format");
    QTest::addColumn<bool>("flushes");
    for (const bool flushes : {false, true}) {
        const char* mode = flushes ? ", flushing" : "";
        QTest::addRow("bf16%s", mode) << Format{7, 127, fromBFloat16, toBFloat16} << flushes;
        QTest::addRow("fp16%s", mode) << Format{10, 15, fromFloat16, toFloat16} << flushes;
    }
}

} // namespace

class HalfTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void convertsEveryPatternExactly_data() { addFormats(); }

    void convertsEveryPatternExactly() {
        QFETCH(const Format, format);
        for (int bits = 0; bits <= 0xFFFF; ++bits) {
            const int magnitude = bits & ~kSignBit;
            const float wide = inRowsMode(format.widen, static_cast<std::uint16_t>(bits));
            const int narrow = inRowsMode(format.narrow, wide);
            if (magnitude > format.infinity()) {
                QVERIFY(std::isnan(wide));
                QCOMPARE_GT(narrow & ~kSignBit, format.infinity());
                continue;
            }
            const bool isFinite = magnitude < format.infinity();
            const float size = isFinite ? static_cast<float>(format.valueOf(magnitude)) : kInfinity;
            QCOMPARE(bitsOf(wide), bitsOf(bits == magnitude ? size : -size));
            QCOMPARE(narrow, bits);
        }
    }

    void roundsToNearestEven_data() { addFormats(); }

    /// The first tie is with zero, and the last with infinity.
    void roundsToNearestEven() {
        QFETCH(const Format, format);
        for (int below = 0; below < format.infinity(); ++below) {
            const int above = below + 1;
            const int even = below % 2 == 0 ? below : above;
            const auto tie =
                static_cast<float>((format.valueOf(below) + format.valueOf(above)) / 2);
            QCOMPARE(inRowsMode(format.narrow, std::nextafter(tie, 0.0F)), below);
            QCOMPARE(inRowsMode(format.narrow, tie), even);
            QCOMPARE(inRowsMode(format.narrow, -tie), kSignBit | even);
            QCOMPARE(inRowsMode(format.narrow, std::nextafter(tie, kInfinity)), above);
        }
    }

    void narrowsTheExtremes_data() { addFormats(); }

    void narrowsTheExtremes() {
        QFETCH(const Format, format);
        using Limits = std::numeric_limits<float>;
        QCOMPARE(inRowsMode(format.narrow, Limits::max()), format.infinity());
        QCOMPARE(inRowsMode(format.narrow, Limits::lowest()), kSignBit | format.infinity());
        QCOMPARE(inRowsMode(format.narrow, -Limits::denorm_min()), kSignBit);
        // Truncation would make the first infinite, and a carry would make the others zero.
        for (const std::uint32_t nan : {0x7F80'0001U, 0x7FFF'FFFFU, 0xFFFF'FFFFU}) {
            QVERIFY(std::isnan(format.widen(inRowsMode(format.narrow, std::bit_cast<float>(nan)))));
        }
    }

    void agreesWithTheCompilersFloat16() {
#if defined(__FLT16_MANT_DIG__)
        for (int bits = 0; bits <= 0xFFFF; ++bits) {
            const auto pattern = static_cast<std::uint16_t>(bits);
            const auto expected = static_cast<float>(std::bit_cast<_Float16>(pattern));
            QVERIFY(std::isnan(expected) || bitsOf(fromFloat16(pattern)) == bitsOf(expected));
        }
        constexpr std::uint64_t kPrimeStride = 4099;
        for (std::uint64_t bits = 0; bits <= 0xFFFF'FFFF; bits += kPrimeStride) {
            const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
            const auto expected = std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
            QVERIFY(std::isnan(value) || toFloat16(value) == expected);
        }
#else
        QSKIP("This compiler has no _Float16.");
#endif
    }
};

QTEST_APPLESS_MAIN(HalfTest)
#include "half_test.moc"
