#include "core/calibration/topology.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/calibration/tool_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weft {
namespace {

/// Of any GPU so far. Counts that add up to more can only be the same links, through a switch.
constexpr int kMostNvLinks = 18;

constexpr std::int64_t kMostGpusInANode = 1024;

/// From a GPU to another, or to a network card.
struct MatrixCell {
    int nvLinks = 0;
    bool sharesPcieSwitch = false;
};

/// By GPU, then by column.
using Cells = std::vector<std::vector<MatrixCell>>;

[[noreturn]] void refuseMatrix(int line, const std::string& problem) {
    throw InputError(fmt::format("line {}: {}", line, problem),
                     "Save the whole output, as with nvidia-smi topo -m > topo.txt.");
}

bool isPathOverPcie(const std::string& cell) {
    constexpr std::string_view kPaths[] = {"pix", "pxb", "phb", "node", "sys", "soc", "c2c"};
    return std::ranges::count(kPaths, cell) > 0;
}

bool namesAGpu(const std::string& word) {
    return numberAfter("gpu", word).has_value();
}

bool isMatrixHeader(const OutputLine& line) {
    return normalised(line.words.front()) == "gpu0" && !line.find("x");
}

std::vector<MatrixCell> readMatrixRow(const OutputLine& line, const OutputLine& header,
                                      std::size_t gpu, std::size_t columns) {
    const std::string& name = header.words[gpu];
    if (normalised(line.words.front()) != normalised(name)) {
        refuseMatrix(line.number, fmt::format("expected the row of {}, found {}", name,
                                              quote(line.words.front())));
    }
    if (line.words.size() <= columns) {
        refuseMatrix(line.number,
                     fmt::format("the row of {} has {}, and the header names {}", name,
                                 counted(std::ssize(line.words) - 1, "cell"), columns));
    }
    std::vector<MatrixCell> cells;
    for (std::size_t column = 0; column < columns; ++column) {
        const std::string cell = normalised(line.words[1 + column]);
        cells.push_back({numberAfter("nv", cell).value_or(0), cell == "pix" || cell == "pxb"});
        const bool isPath = cells.back().nvLinks > 0 || isPathOverPcie(cell);
        if (column == gpu ? cell != "x" : !isPath) {
            refuseMatrix(line.number,
                         fmt::format("between {} and {} stands {}, and not {}", name,
                                     quote(header.words[column]), quote(line.words[1 + column]),
                                     column == gpu ? "X" : "NV#, PIX, PXB, PHB, NODE or SYS"));
        }
    }
    return cells;
}

bool isJoinedByNvLinks(const Cells& cells) {
    std::vector<std::size_t> reached{0};
    std::vector<bool> isReached(cells.size());
    isReached[0] = true;
    for (std::size_t next = 0; next < reached.size(); ++next) {
        for (std::size_t other = 0; other < cells.size(); ++other) {
            if (cells[reached[next]][other].nvLinks > 0 && !isReached[other]) {
                isReached[other] = true;
                reached.push_back(other);
            }
        }
    }
    return reached.size() == cells.size();
}

void addNodeLink(const Cells& cells, Topology& topology) {
    std::vector<int> sums(cells.size());
    std::set<int> counts;
    for (std::size_t gpu = 0; gpu < cells.size(); ++gpu) {
        for (std::size_t other = 0; other < cells.size(); ++other) {
            if (other != gpu) {
                sums[gpu] += cells[gpu][other].nvLinks;
                counts.insert(cells[gpu][other].nvLinks);
            }
        }
    }
    const int fewest = std::ranges::min(sums);
    if (!isJoinedByNvLinks(cells)) {
        topology.link = NodeLink::Pcie;
        topology.nvLinksPerGpu = std::ranges::max(sums);
    } else if (counts.size() == 1 && fewest > kMostNvLinks) {
        topology.link = NodeLink::NvSwitch;
        topology.nvLinksPerGpu = *counts.begin();
    } else {
        topology.link = NodeLink::NvLink;
        topology.nvLinksPerGpu = fewest;
    }
}

void addNetworkCards(const Cells& cells, Topology& topology) {
    int near = 0;
    for (std::size_t column = cells.size(); column < cells.front().size(); ++column) {
        const auto sharesSwitch = [column](const std::vector<MatrixCell>& row) {
            return row[column].sharesPcieSwitch;
        };
        near += std::ranges::any_of(cells, sharesSwitch) ? 1 : 0;
        ++topology.listedCards;
    }
    topology.networkCards = std::min(near > 0 ? near : topology.listedCards, topology.gpus);
}

/// From the lines after the header.
Cells readMatrix(const OutputLine& header, OutputLines& lines) {
    const std::vector<std::string>& names = header.words;
    const std::int64_t gpus = std::ranges::find_if_not(names, namesAGpu) - names.begin();
    if (gpus > kMostGpusInANode) {
        refuseMatrix(header.number,
                     fmt::format("the header names {}, over the limit of {}", counted(gpus, "GPU"),
                                 formatCount(kMostGpusInANode)));
    }
    const std::size_t columns = header.find("cpu").value_or(names.size());
    Cells cells;
    for (std::int64_t gpu = 0; gpu < gpus; ++gpu) {
        const std::optional<OutputLine> row = lines.next();
        if (!row) {
            refuseMatrix(header.number, fmt::format("the header names {}, and {} follow",
                                                    counted(gpus, "GPU"), counted(gpu, "line")));
        }
        cells.push_back(readMatrixRow(*row, header, gpu, columns));
    }
    if (const std::optional<OutputLine> after = lines.next();
        after && namesAGpu(after->words.front()) && !isMatrixHeader(*after)) {
        refuseMatrix(after->number, "the header has no column for " + after->words.front());
    }
    return cells;
}

} // namespace

std::optional<Topology> readTopology(std::string_view output) {
    OutputLines lines(output);
    std::optional<OutputLine> header = lines.next();
    while (header && !isMatrixHeader(*header)) {
        header = lines.next();
    }
    if (!header) {
        return std::nullopt;
    }
    const Cells cells = readMatrix(*header, lines);
    Topology topology{static_cast<int>(cells.size())};
    if (topology.gpus > 1) {
        addNodeLink(cells, topology);
    }
    addNetworkCards(cells, topology);
    return topology;
}

} // namespace weft
