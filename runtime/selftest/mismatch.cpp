#include "runtime/selftest/mismatch.h"

#include "runtime/selftest/coded_matrix.h"

#include <fmt/core.h>

#include <cmath>

namespace weft::selftest {

std::optional<std::string> findMismatch(const OpCase& opCase, const std::vector<Matrix>& actual,
                                        const std::vector<Matrix>& expected, double roundedSides) {
    for (std::size_t output = 0; output < expected.size(); ++output) {
        const double* found = actual[output].values.data();
        const double* wanted = expected[output].values.data();
        const std::size_t count = expected[output].values.size();
        double scale = 1;
        for (std::size_t index = 0; index < count; ++index) {
            if (std::abs(wanted[index]) > scale && std::isfinite(wanted[index])) {
                scale = std::abs(wanted[index]);
            }
        }
        const double fp32Limit = kTolerance * opCase.conditioning * scale;
        const std::optional<BlockCoding>& coding = opCase.outputs[output].coding;
        const DataType type = expected[output].type;
        const double roundoff = bytesOf(type) == 2 ? unitRoundoff(type) : 0;
        for (std::size_t index = 0; index < count; ++index) {
            const double limit =
                roundedSides * (fp32Limit + roundoff * (std::abs(wanted[index]) + fp32Limit) +
                                (coding ? gapBetweenLevels(*coding, expected[output], index) : 0));
            const bool isClose =
                std::isfinite(limit) && std::abs(found[index] - wanted[index]) <= limit;
            if (found[index] != wanted[index] && !isClose) {
                return fmt::format("output {}, element {}: {:.9g}, not {:.9g}", output, index,
                                   found[index], wanted[index]);
            }
        }
    }
    return std::nullopt;
}

} // namespace weft::selftest
