#include "core/program/program_text.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <set>

namespace weft {
namespace {

std::string operandText(const Operand& operand) {
    std::string text =
        fmt::format("{}+{} {}[{}, {}]", nameOf(operand.region), operand.offsetBytes,
                    nameOf(operand.element), operand.shape.rows, operand.shape.columns);
    if (const std::optional<BlockChoice>& choice = operand.choice) {
        text +=
            fmt::format(" at block ({}{:+}) mod {}{}", nameOf(choice->group), choice->turn,
                        choice->period, choice->run > 1 ? fmt::format(" / {}", choice->run) : "");
    }
    return operand.rowStride == operand.shape.columns
               ? text
               : fmt::format("{} of {}", text, operand.rowStride);
}

std::string instructionText(const Instruction& instruction) {
    if (const auto* record = std::get_if<Record>(&instruction.action)) {
        return fmt::format("record e{}", record->event);
    }
    if (const auto* wait = std::get_if<Wait>(&instruction.action)) {
        return fmt::format("wait e{}", wait->event);
    }
    std::vector<std::string> operands;
    for (const Operand& operand : operandsOf(instruction)) {
        operands.push_back(operandText(operand));
    }
    const auto outputs = operands.begin() + static_cast<std::ptrdiff_t>(countOfInputs(instruction));
    if (std::holds_alternative<Transfer>(instruction.action)) {
        return fmt::format("{} ({})", instruction.name, operands.front());
    }
    return fmt::format("{} ({}) -> {}", instruction.name,
                       fmt::join(operands.begin(), outputs, ", "),
                       fmt::join(outputs, operands.end(), ", "));
}

/// Those that the program uses, besides the plain axes.
std::string explainGroups(const Program& program) {
    const Mesh& mesh = program.mesh;
    std::set<Group> used;
    for (const Routine& routine : program.routines) {
        for (const Channel& channel : channelsOf(routine)) {
            used.insert(channel.group);
        }
    }
    for (const Group plain :
         {Group::Tensor, Group::Context, Group::Pipeline, Group::Tied, Group::World}) {
        used.erase(plain);
    }
    if (!mesh.isUneven() && mesh.size(Axis::Context) == 1) {
        used.erase(Group::Data);
    }
    std::string text;
    for (const Group group : used) {
        text += fmt::format("{} groups:", nameOf(group));
        for (int rank = 0; rank < mesh.rankCount(); ++rank) {
            if (const Membership own = membershipOf(mesh, group, rank);
                own.place == 0 && own.size > 1) {
                text += fmt::format(" [{}]", fmt::join(groupMembers(mesh, group, rank), ","));
            }
        }
        text += "\n";
    }
    return text;
}

/// The ranks that each microbatch of a round goes through.
std::string explainPipelines(const Mesh& mesh) {
    std::string text = "pipelines:";
    for (int turn = 0; turn < mesh.roundSize(); ++turn) {
        std::vector<int> ranks(mesh.rowCount());
        for (int row = 0; row < mesh.rowCount(); ++row) {
            ranks[row] = mesh.moved(0, Axis::Pipeline, mesh.pipelineRankFor(row, turn));
        }
        text += fmt::format(" [{}]", fmt::join(ranks, ","));
    }
    return text + "\n";
}

std::string explainMesh(const Program& program) {
    const Mesh& mesh = program.mesh;
    std::string text = counted(mesh.rankCount(), "rank") + ", fastest axis first\n";
    for (const Axis axis : mesh.order()) {
        if (axis == Axis::Pipeline && mesh.isUneven()) {
            text += explainPipelines(mesh);
            continue;
        }
        if (mesh.size(axis) == 1) {
            continue;
        }
        text += fmt::format("{} {}:", nameOf(axis), mesh.size(axis));
        for (const std::vector<int>& group : mesh.groups(axis)) {
            text += fmt::format(" [{}]", fmt::join(group, ","));
        }
        text += "\n";
    }
    return text + explainGroups(program);
}

std::string explainStages(const Program& program) {
    std::string text;
    std::int64_t first = 0;
    const bool hasEnds = program.model.blocks.front().kind != BlockKind::Layer;
    for (std::size_t stage = 0; stage < program.layersPerStage.size(); ++stage) {
        const std::int64_t count = program.layersPerStage[stage];
        text += fmt::format("stage {}: {}{}", stage, hasEnds && stage == 0 ? "embedding, " : "",
                            counted(count, "layer"));
        if (count > 0) {
            text += count == 1 ? fmt::format(" ({})", first)
                               : fmt::format(" ({} to {})", first, first + count - 1);
        }
        text += hasEnds && stage + 1 == program.layersPerStage.size() ? ", head\n" : "\n";
        first += count;
    }
    return text;
}

std::string explainGraphs(const Program& program) {
    std::string text;
    for (const Graph& graph : program.model.graphs) {
        text += toText(graph);
    }
    return text;
}

std::string explainSchedule(const Program& program) {
    std::string text = toText(program.schedule);
    if (!program.tokenSlices.empty()) {
        text += fmt::format("each microbatch is {}, numbered in turn, of these tokens: {}\n",
                            counted(std::ssize(program.tokenSlices), "slice"),
                            fmt::join(program.tokenSlices, ", "));
    }
    if (program.mesh.isUneven()) {
        text += fmt::format(
            "each cell is a round of {} microbatches, which its row's replicas take in turn\n",
            program.mesh.roundSize());
    }
    if (program.rule != UpdateRule::Synchronous) {
        text += fmt::format(
            "with no flush: the next step's forwards go on between the last backwards; {} a step\n",
            counted(program.updatesPerStep, "update"));
    }
    return text;
}

std::string explainRoutines(const Program& program) {
    std::string text;
    for (const Routine& routine : program.routines) {
        text += fmt::format("routine {} (scratch {})\n", routine.name,
                            formatBytes(routine.scratchBytes));
        for (const Instruction& instruction : routine.instructions) {
            text += fmt::format("  {:<10} {}\n", nameOf(instruction.stream),
                                instructionText(instruction));
        }
    }
    return text;
}

std::string numberedCalls(const Program& program, const std::vector<Call>& calls) {
    std::string text;
    int index = 0;
    for (const Call& call : calls) {
        text += fmt::format("  {:>4} {:<10} {}", index++,
                            nameOf(program.routines[call.routine].stream), toText(program, call));
        text += call.lane > 0 ? fmt::format(", lane {}", call.lane) : "";
        for (const int awaited : call.awaits) {
            text += awaited >= 0 ? fmt::format(", after {}", awaited) : "";
        }
        text += "\n";
    }
    return text;
}

std::string explainCalls(const Program& program) {
    std::string text;
    for (std::size_t position = 0; position < program.ranks.size(); ++position) {
        const RankProgram& rank = program.ranks[position];
        text += fmt::format("pipeline rank {}\n", position);
        for (const Call& call : rank.prologue) {
            text += fmt::format("  once {:<10} {}\n", nameOf(program.routines[call.routine].stream),
                                toText(program, call));
        }
        text += numberedCalls(program, rank.train);
        for (const Act& act : rank.acts) {
            text += fmt::format("  act {}: {} from {}\n", nameOf(act.kind),
                                counted(act.endCall - act.firstCall, "call"), act.firstCall);
        }
        for (const EntryPoint entry :
             {EntryPoint::Evaluate, EntryPoint::Prefill, EntryPoint::Decode}) {
            if (!rank.callsOf(entry).empty()) {
                text += fmt::format("pipeline rank {}, {}\n{}", position, nameOf(entry),
                                    numberedCalls(program, rank.callsOf(entry)));
            }
        }
    }
    return text;
}

std::string lifeOf(const Buffer& buffer) {
    if (buffer.persistent) {
        return "always";
    }
    return buffer.lastCall < 0 ? "outside the training step"
                               : fmt::format("calls {} to {}", buffer.firstCall, buffer.lastCall);
}

std::string explainMemory(const Program& program) {
    std::string text;
    for (std::size_t position = 0; position < program.ranks.size(); ++position) {
        const RankProgram& rank = program.ranks[position];
        text += fmt::format("pipeline rank {}: arena of {} bytes\n", position, rank.arenaBytes());
        for (const Buffer& buffer : rank.buffers) {
            text += fmt::format("  {:>14} +{:<14} {:<12} {}\n", buffer.offsetBytes, buffer.bytes,
                                nameOf(buffer.category), lifeOf(buffer));
        }
    }
    return text;
}

} // namespace

std::string toText(const Program& program, const Call& call) {
    std::vector<std::string> parts;
    for (const auto& [name, value] :
         {std::pair{"stage", call.purpose.stage}, std::pair{"microbatch", call.purpose.microbatch},
          std::pair{"layer", call.purpose.layer}, std::pair{"peer", call.peer}}) {
        if (value >= 0) {
            parts.push_back(fmt::format("{} {}", name, value));
        }
    }
    const std::string& name = program.routines[call.routine].name;
    return parts.empty() ? name : fmt::format("{} ({})", name, fmt::join(parts, ", "));
}

std::string explain(const Program& program, Level level) {
    constexpr EnumArray<Level, std::string (*)(const Program&)> kPrinters{
        {explainMesh, explainStages, explainGraphs, explainSchedule, explainRoutines, explainCalls,
         explainMemory}};
    return kPrinters[level](program);
}

} // namespace weft
