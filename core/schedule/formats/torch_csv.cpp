#include "core/schedule/formats/torch_csv.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/schedule/named.h"
#include "core/schedule/transfers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace weft {
namespace {

constexpr std::int64_t kMaxFileBytes = 128 << 20;
/// Four times the ranks of the longest pipeline, and that pipeline's stages with the most chunks.
constexpr int kMostRows = 4096;
constexpr int kMostStages = 1 << 16;
/// A forward and two gradients for each pass.
constexpr std::int64_t kMostCells = 3 * kMaxStagePasses;
/// A spreadsheet may quote a cell, or separate by tabs or semicolons. An overlapped pair is
/// "(0F7;7B3)OVERLAP_F_B".
constexpr std::string_view kSeparators = " \t\r,;\"()";

bool isPassedOver(std::string_view word) {
    if (constexpr std::size_t kLongestWord = 64; word.size() > kLongestWord) {
        return false;
    }
    const std::string lower = normalised(word);
    const std::size_t first = std::min(lower.find_first_not_of("0123456789"), lower.size());
    const std::string name = lower.substr(first, lower.find_last_not_of("0123456789") + 1 - first);
    constexpr std::array<std::string_view, 11> kNames{
        "send_f",      "recv_f",      "send_b",      "recv_b",      "unshard",         "reshard",
        "reduce_grad", "overlap_f_b", "wait_send_f", "wait_send_b", "wait_reduce_grad"};
    return std::ranges::count(kNames, name) > 0;
}

/// Takes a line at a time, and refuses a table as soon as it passes a limit.
class TableReader {
public:
    void addLine(std::string_view line) {
        ++m_lineNumber;
        Row row;
        for (std::size_t start = line.find_first_not_of(kSeparators);
             start != std::string_view::npos;) {
            const std::size_t end = line.find_first_of(kSeparators, start);
            const std::string_view word = line.substr(start, end - start);
            if (const std::optional<Cell> cell = parseCell(word)) {
                count(*cell, start);
                row.push_back(*cell);
            } else if (!isPassedOver(word)) {
                refuse(start, quote(word) + " is no cell",
                       "Write a stage, then F, I, W or B, then a microbatch, such as 3I0.");
            }
            start = line.find_first_not_of(kSeparators, end);
        }
        if (row.empty()) {
            return;
        }
        if (m_table.ranks() == kMostRows) {
            refuse(0, fmt::format("a table may have {} rows at most", formatCount(kMostRows)),
                   "Put all the cells of a pipeline rank on one line.");
        }
        m_table.rows.push_back(std::move(row));
    }

    ScheduleTable finish() && {
        if (m_table.rows.empty()) {
            throw InputError("the table has no cells",
                             "Give each pipeline rank a line such as 0F0,0B0.");
        }
        requireRunnable(m_table);
        return std::move(m_table);
    }

private:
    [[noreturn]] void refuse(std::size_t offset, const std::string& problem,
                             const std::string& remedy) const {
        throw InputError(fmt::format("line {}, column {}: {}", m_lineNumber, offset + 1, problem),
                         remedy);
    }

    void count(const Cell& cell, std::size_t offset) {
        const auto stages = std::max<std::int64_t>(m_table.stages, cell.stage + std::int64_t{1});
        const auto microbatches =
            std::max<std::int64_t>(m_table.microbatches, cell.microbatch + std::int64_t{1});
        if (stages > kMostStages || stages * microbatches > kMaxStagePasses) {
            refuse(offset,
                   fmt::format("{} makes {} and {}, and there may be {} stages at most, and {} "
                               "stages times microbatches",
                               toText(cell), counted(stages, "stage"),
                               counted(microbatches, "microbatch", "microbatches"),
                               formatCount(kMostStages), formatCount(kMaxStagePasses)),
                   "Look for a mistyped number.");
        }
        if (++m_cells > kMostCells) {
            refuse(offset,
                   fmt::format("a table may have {} cells at most", formatCount(kMostCells)),
                   "Give the cells of one step, each once.");
        }
        m_table.stages = static_cast<int>(stages);
        m_table.microbatches = static_cast<int>(microbatches);
    }

    ScheduleTable m_table;
    std::int64_t m_lineNumber = 0;
    std::int64_t m_cells = 0;
};

ScheduleTable parseCsv(std::string_view text) {
    // Spreadsheets on a Mac may end lines with a carriage return alone.
    const char lineEnd = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    TableReader reader;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find(lineEnd));
        // Excel may name its separator on a line of its own.
        reader.addLine(line.starts_with("sep=") ? std::string_view() : line);
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return std::move(reader).finish();
}

void requireExpressible(const ScheduleTable& table) {
    if (table.slices > 1) {
        throw InputError("PyTorch's schedules have no token slices", "Choose another schedule.");
    }
    if (hasTwoCopies(table)) {
        throw InputError("PyTorch keeps each stage on one rank, and this schedule has two copies",
                         "Choose another schedule; dualpipe-v is DualPipe with one copy.");
    }
}

std::string transferCell(std::string_view verb, const Cell& cell) {
    return fmt::format("{}{}_{}{}", cell.stage, verb, cell.kind == CellKind::Forward ? 'F' : 'B',
                       cell.microbatch);
}

/// PyTorch gathers a stage's weights before it computes, and reduces and frees after its last cell.
std::vector<std::string> loweredCells(const Row& row, const std::vector<Action>& actions,
                                      int stages) {
    std::vector<std::string> cells;
    for (const int stage : stagesIn(row)) {
        cells.push_back(fmt::format("{}UNSHARD", stage));
    }
    std::map<int, int> actionsLeft;
    for (const Action& action : actions) {
        ++actionsLeft[action.cell.stage];
    }
    std::vector<std::string> lastWaits;
    for (const auto& [deed, cell, peer, lane] : actions) {
        cells.push_back(deed == Deed::Compute
                            ? toText(cell)
                            : transferCell(deed == Deed::Send ? "SEND" : "RECV", cell));
        if (deed == Deed::Send && cell.kind != CellKind::Forward) {
            lastWaits.push_back(transferCell("WAIT_SEND", cell));
        }
        // A backward shows that the activation has arrived, so this wait costs nothing.
        const bool isBackward =
            cell.kind == CellKind::InputGradient || cell.kind == CellKind::Backward;
        const bool hasSent = cell.stage + 1 < stages && !actionsLeft.contains(cell.stage + 1);
        if (deed == Deed::Compute && isBackward && hasSent) {
            cells.push_back(
                transferCell("WAIT_SEND", {cell.stage, CellKind::Forward, cell.microbatch}));
        }
        if (--actionsLeft[cell.stage] == 0) {
            for (const char* verb : {"REDUCE_GRAD", "WAIT_REDUCE_GRAD", "RESHARD"}) {
                cells.push_back(fmt::format("{}{}", cell.stage, verb));
            }
        }
    }
    cells.insert(cells.end(), lastWaits.begin(), lastWaits.end());
    return cells;
}

} // namespace

ScheduleTable parseTable(const std::vector<std::string>& lines) {
    TableReader reader;
    for (const std::string& line : lines) {
        reader.addLine(line);
    }
    return std::move(reader).finish();
}

ScheduleTable readTorchCsv(const std::filesystem::path& file) {
    const std::string text = readText(file, kMaxFileBytes);
    try {
        return parseCsv(text);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", file.filename().string(), error.what()),
                         error.remedy());
    }
}

std::string toCsv(const ScheduleTable& table) {
    std::string text;
    for (const Row& row : table.rows) {
        text += toText(row) + "\r\n";
    }
    std::ranges::replace(text, ' ', ',');
    return text;
}

void requireFlush(ScheduleKind kind) {
    if (traitsOf(kind).rule != UpdateRule::Synchronous) {
        throw InputError(
            fmt::format("PyTorch's schedules drain at every step, and {} never does", nameOf(kind)),
            "Choose 1f1b, which is the same order with a flush.");
    }
}

std::string toTorchCsv(const ScheduleTable& table, const Timing& timing, CsvForm form) {
    requireExpressible(table);
    if (form == CsvForm::ComputeOnly) {
        return toCsv(table);
    }
    const std::vector<std::vector<Action>> actions = insertTransfers(table, timing);
    std::string text;
    for (int rank = 0; rank < table.ranks(); ++rank) {
        std::vector<std::string> cells =
            loweredCells(table.rows[rank], actions[rank], table.stages);
        if (form == CsvForm::LoweredWithoutWaits) {
            std::erase_if(cells, [](const std::string& cell) {
                return cell.find("WAIT") != std::string::npos;
            });
        }
        text += fmt::format("{}\r\n", fmt::join(cells, ","));
    }
    return text;
}

} // namespace weft
