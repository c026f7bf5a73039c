#include "core/calibration/nccl_table.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/calibration/tool_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

namespace weft {
namespace {

using Words = std::span<const std::string>;

constexpr std::int64_t kMostTables = 10'000;
constexpr std::size_t kMostGpuNameBytes = 100;

[[noreturn]] void refuseRow(int line, const std::string& problem) {
    throw InputError(fmt::format("line {}: {}", line, problem),
                     "Save the program's output as it is printed, or delete the line.");
}

bool isElementType(const std::string& word) {
    const std::string type = normalised(word);
    constexpr std::array kStems{"float", "half", "double", "bfloat", "int", "uint", "f8", "fp8"};
    return std::ranges::any_of(kStems, [&](const char* stem) { return type.starts_with(stem); });
}

/// NCCL logs as "host:pid:tid [0] NCCL INFO ...", also in the middle of a row.
Words beforeLogging(Words words) {
    const auto isTag = [](const std::string& word) { return word.find(':') != std::string::npos; };
    return {words.begin(), std::ranges::find_if(words, isTag)};
}

/// From the size on; none if the line is no row.
Words rowIn(const OutputLine& line) {
    const Words words = line.words;
    for (std::size_t type = 2; type < words.size() && !words.front().starts_with('#'); ++type) {
        const auto startsWithDigit = [](const std::string& word) {
            return std::isdigit(static_cast<unsigned char>(word.front())) != 0;
        };
        if (startsWithDigit(words[type - 2]) && startsWithDigit(words[type - 1]) &&
            isElementType(words[type])) {
            return beforeLogging(words.subspan(type - 2));
        }
    }
    return {};
}

class TableFinder {
public:
    std::vector<NcclTable> read(OutputLines lines) {
        while (const std::optional<OutputLine> line = lines.next()) {
            take(*line);
        }
        endRow();
        return std::move(m_tables);
    }

private:
    void take(const OutputLine& line) {
        if (const Words row = rowIn(line); !row.empty() && !m_tables.empty()) {
            endRow();
            m_cells.assign(row.begin(), row.end());
            m_rowLine = line.number;
        } else if (line.find("size") && line.find("algbw") && line.find("busbw")) {
            beginTable(line);
        } else if (line.find("rank") && line.find("pid") && line.find("device")) {
            addDevice(line);
        } else if (!m_cells.empty() && m_cells.size() < m_fewestCells &&
                   numberIn(line.words.front())) {
            std::ranges::copy(beforeLogging(line.words), std::back_inserter(m_cells));
        } else {
            noteProgram(line);
        }
    }

    void beginTable(const OutputLine& header) {
        endRow();
        if (std::ssize(m_tables) == kMostTables) {
            throw InputError("it has more than " + counted(kMostTables, "table"),
                             "Keep the last run of each collective and each group of ranks.");
        }
        m_next.line = header.number;
        m_tables.push_back(std::exchange(m_next, {}));
        m_hasRootColumn = header.find("root").has_value();
        m_countsWrong = header.find("#wrong").has_value();
        m_fewestCells = m_hasRootColumn ? 7 : 6;
    }

    /// "# Rank 0 Group 0 Pid 1 on node0 device 0 [0x07] NVIDIA A100". Groups run side by side, and
    /// the table is of the first.
    void addDevice(const OutputLine& line) {
        const auto after = [&](std::string_view word) {
            const std::size_t place = line.find(word).value_or(line.words.size()) + 1;
            return Words(line.words).subspan(std::min(place, line.words.size()));
        };
        const Words group = after("group");
        const Words device = after("device");
        if (after("rank").empty() || after("on").empty() ||
            (!group.empty() && group.front() != "0")) {
            return;
        }
        if (after("rank").front() == "0") {
            m_next.hosts.clear();
        }
        m_next.hosts.push_back(after("on").front());
        if (device.size() > 2) {
            m_next.gpuName =
                fmt::to_string(fmt::join(device.subspan(2), " ")).substr(0, kMostGpuNameBytes);
        }
    }

    /// In the banner of newer releases, or in a command line.
    void noteProgram(const OutputLine& line) {
        const bool isAboutLastTable = line.find("concluded:").has_value();
        for (const std::string& word : line.words) {
            const std::string file = normalised(word.substr(word.rfind('/') + 1));
            if (!isAboutLastTable && (file.ends_with("_perf") || file.ends_with("_perf_mpi"))) {
                m_next.program = file.substr(0, file.rfind("_perf"));
            }
        }
    }

    double takeNumber(Words& cells, std::string_view column) const {
        const std::optional<double> number = cells.empty() ? std::nullopt : numberIn(cells.front());
        if (!number) {
            refuseRow(m_rowLine, cells.empty() ? fmt::format("the row ends before its {}", column)
                                               : fmt::format("the {} is {}, which is no number",
                                                             column, quote(cells.front())));
        }
        cells = cells.subspan(1);
        return *number;
    }

    void checkValues(Words cells) const {
        // Older releases print the largest rounding error there.
        for (std::size_t index = 0; m_countsWrong && index < std::min<std::size_t>(cells.size(), 5);
             index += 4) {
            if (numberIn(cells[index]) > 0) {
                throw InputError(fmt::format("line {}: nccl-tests found {} wrong values", m_rowLine,
                                             cells[index]),
                                 "The cluster is faulty. Mend it, and run the test again.");
            }
        }
    }

    void endRow() {
        const std::vector<std::string> words = std::exchange(m_cells, {});
        if (words.empty()) {
            return;
        }
        Words cells = words;
        NcclRow row{m_rowLine, takeNumber(cells, "size")};
        cells = cells.subspan(std::min<std::size_t>(2, cells.size()));
        if (!cells.empty() && std::isalpha(static_cast<unsigned char>(cells.front()[0])) != 0) {
            row.reduces = normalised(cells.front()) != "none";
            cells = cells.subspan(1);
        }
        row.hasRoot = m_hasRootColumn && takeNumber(cells, "root") >= 0;
        row.seconds = takeNumber(cells, "time") / 1e6;
        row.algorithmGbPerSecond = takeNumber(cells, "algbw");
        row.busGbPerSecond = takeNumber(cells, "busbw");
        row.isCheckedOnce = cells.size() >= 5 && numberIn(cells[0]) && !numberIn(cells[4]);
        checkValues(cells);
        // A size that is too small to be cut among the ranks is printed as 0.
        if (row.bytes != 0) {
            checkTime(row);
            m_tables.back().rows.push_back(row);
        }
    }

    static void checkTime(const NcclRow& row) {
        if (row.bytes < 1 || row.bytes > 1e15 || row.seconds < 1e-9 || row.seconds > 1e5) {
            refuseRow(row.line, fmt::format("{} bytes in {:g} us cannot have been measured",
                                            row.bytes, row.seconds * 1e6));
        }
        // Old releases left a rank's own block out of algbw, which for two ranks is half.
        constexpr double kPrintedPrecision = 0.01;
        const double implied = row.bytes / row.seconds / 1e9;
        if (row.algorithmGbPerSecond > 1.1 * implied + kPrintedPrecision ||
            row.algorithmGbPerSecond < 0.45 * implied - kPrintedPrecision) {
            refuseRow(row.line,
                      fmt::format("{} bytes in {:g} us are {:.2f} GB/s, and algbw says {}",
                                  row.bytes, row.seconds * 1e6, implied, row.algorithmGbPerSecond));
        }
    }

    std::vector<NcclTable> m_tables;
    NcclTable m_next; ///< What has been said ahead of the next header.
    bool m_hasRootColumn = false;
    bool m_countsWrong = false;
    std::size_t m_fewestCells = 0;
    std::vector<std::string> m_cells; ///< Of the row that is being read.
    int m_rowLine = 0;
};

} // namespace

std::vector<NcclTable> findNcclTables(std::string_view output) {
    return TableFinder().read(OutputLines(output));
}

} // namespace weft
