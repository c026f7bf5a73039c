#include "core/interchange/megatron/launch_command.h"

#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/interchange/shell/script.h"
#include "core/interchange/shell/unknown.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <sstream>

namespace weft::megatron {
namespace {

using shell::Command;

/// Megatron has under a thousand.
constexpr std::int64_t kMaxFlags = 10'000;

bool isFlag(std::string_view word) {
    return word.size() > 2 && word.starts_with("--");
}

/// Scripts quote a flag together with its value, and count on a later expansion to part them.
Command splitIntoWords(const Command& command) {
    Command words;
    for (const std::string& word : command) {
        std::istringstream parts(word);
        std::string part;
        if (!(parts >> part) || !isFlag(part)) {
            words.push_back(word);
            continue;
        }
        do {
            std::erase_if(part, [](char letter) {
                return letter == '\'' || letter == '"' || letter == '\\';
            });
            words.push_back(part);
        } while (parts >> part);
    }
    std::erase(words, "");
    return words;
}

std::vector<Flag> toFlags(std::span<const std::string> words) {
    std::vector<Flag> flags;
    for (const std::string& word : words) {
        if (isFlag(word)) {
            const std::size_t sign = word.find('=');
            Flag& flag = flags.emplace_back(Flag{normalised(word.substr(0, sign).substr(2))});
            std::ranges::replace(flag.name, '_', '-');
            if (sign != std::string::npos) {
                flag.values.push_back(word.substr(sign + 1));
            }
        } else if (!flags.empty()) {
            flags.back().values.push_back(word);
        }
    }
    return flags;
}

std::int64_t tellingFlagsIn(const Command& command) {
    constexpr std::string_view kTelling[] = {"num-layers",
                                             "hidden-size",
                                             "num-attention-heads",
                                             "seq-length",
                                             "micro-batch-size",
                                             "global-batch-size",
                                             "tensor-model-parallel-size",
                                             "pipeline-model-parallel-size"};
    const std::vector<Flag> flags = toFlags(command);
    return std::ranges::count_if(kTelling, [&](std::string_view name) {
        return std::ranges::find(flags, name, &Flag::name) != flags.end();
    });
}

/// A line that starts with a flag goes on with the line before, whose backslash was left out.
std::vector<Command> candidatesAmong(const std::vector<Command>& commands) {
    std::vector<Command> joined(1);
    for (const Command& command : commands) {
        const Command words = splitIntoWords(command);
        if (words.empty() || words[0] == "echo" || words[0] == "printf") {
            continue;
        }
        Command& target = isFlag(words[0]) ? joined.back() : joined.emplace_back();
        target.insert(target.end(), words.begin(), words.end());
    }
    std::erase_if(joined, [](const Command& command) { return tellingFlagsIn(command) == 0; });
    return joined;
}

/// The user's, and what Slurm sets from the directives.
shell::Environment environmentOf(const std::vector<Flag>& directives, const Importer& importer) {
    constexpr std::pair<std::string_view, const char*> kVariables[] = {
        {"nodes", "SLURM_NNODES"},
        {"nodes", "SLURM_JOB_NUM_NODES"},
        {"gpus-per-node", "SLURM_GPUS_PER_NODE"},
        {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"}};
    shell::Environment environment = importer.options.environment;
    for (const auto& [name, variable] : kVariables) {
        const auto flag = std::ranges::find(directives, name, &Flag::name);
        if (flag != directives.end() && !flag->values.empty()) {
            environment.try_emplace(variable, flag->values.front());
        }
    }
    return environment;
}

Command wordsOfScript(std::string_view text, const std::vector<Flag>& directives,
                      Importer& importer) {
    const shell::Reading reading = shell::readScript(text, environmentOf(directives, importer));
    Remarks& assumed = importer.result.assumed;
    assumed.insert(assumed.end(), reading.guesses.begin(), reading.guesses.end());
    std::vector<Command> candidates = candidatesAmong(reading.commands);
    if (candidates.size() > 1) {
        assumed.push_back({fmt::format("{} launches", candidates.size()),
                           "the first with the most settings was read"});
    }
    if (!candidates.empty()) {
        std::vector<std::int64_t> settings(candidates.size());
        std::ranges::transform(candidates, settings.begin(), tellingFlagsIn);
        return candidates[std::ranges::max_element(settings) - settings.begin()];
    }
    assumed.push_back({"no launch", "the flags in all the variables were read"});
    Command words;
    for (const Command& variable : reading.variables) {
        if (const Command own = splitIntoWords(variable); !own.empty() && isFlag(own[0])) {
            words.insert(words.end(), own.begin(), own.end());
        }
    }
    return words;
}

/// A script may start with a bracket and a quote too, as in [ "$1" = small ].
bool isJsonList(std::string_view text) {
    std::string letters(text);
    std::erase_if(letters, [](unsigned char letter) { return std::isspace(letter) != 0; });
    const std::string_view afterFirstItem =
        std::string_view(letters).substr(letters.find('"', 2) + 1);
    return letters.starts_with("[\"") &&
           (afterFirstItem.starts_with(',') || letters.ends_with("\"]"));
}

/// As a debugger's configuration or a Kubernetes job lists them.
Command wordsOfList(std::string_view text) {
    Command words;
    for (const Json& item : parseJson(text)) {
        words.push_back(item.is_string() ? item.get<std::string>() : item.dump());
    }
    return splitIntoWords(words);
}

/// With the short options of Slurm and of mpirun in Slurm's long spelling.
std::vector<Flag> toLauncherFlags(std::span<const std::string> words) {
    const bool isMpi = std::ranges::any_of(words, [](const std::string& word) {
        return word.ends_with("mpirun") || word.ends_with("mpiexec");
    });
    const std::pair<std::string_view, std::string> spellings[] = {
        {"-N", isMpi ? "--ntasks-per-node" : "--nodes"},
        {"-npernode", "--ntasks-per-node"},
        {"--np", "--ntasks"},
        {"-np", "--ntasks"},
        {"-n", "--ntasks"}};
    Command spelledOut(words.begin(), words.end());
    for (std::string& word : spelledOut) {
        for (const auto& [brief, whole] : spellings) {
            if (word.starts_with(brief) &&
                word.find_first_not_of("0123456789", brief.size()) == word.npos) {
                word.replace(0, brief.size(), word == brief ? whole : whole + "=");
            }
        }
    }
    return toFlags(spelledOut);
}

std::vector<Flag> slurmFlags(std::string_view text) {
    Command words;
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
        std::istringstream parts(line);
        if (std::string part; parts >> part && part == "#SBATCH") {
            while (parts >> part && !part.starts_with('#')) {
                words.push_back(part);
            }
        }
    }
    return toLauncherFlags(words);
}

void refuseOtherPrograms(const std::string& program) {
    for (const char* kind : {"bert", "t5", "mamba", "hybrid", "retro", "vlm", "vision"}) {
        if (program.find(fmt::format("pretrain_{}", kind)) != std::string::npos) {
            throw InputError(fmt::format("{} trains a kind of model that this release cannot build",
                                         quote(shell::readable(program))),
                             "Import a launch of pretrain_gpt.py.");
        }
    }
}

} // namespace

LaunchCommand findLaunchCommand(std::string_view text, Importer& importer) {
    const std::vector<Flag> directives = slurmFlags(text);
    Command words =
        isJsonList(text) ? wordsOfList(text) : wordsOfScript(text, directives, importer);
    if (tellingFlagsIn(words) == 0) {
        throw InputError("it is not JSON, and has none of Megatron's flags, such as --num-layers",
                         "Give a launch script or its arguments, a Hugging Face config.json or a "
                         "DeepSpeed config.");
    }
    if (const std::int64_t flags = std::ranges::count_if(words, isFlag); flags > kMaxFlags) {
        throw InputError(fmt::format("its launch has {}, over the limit of {}",
                                     counted(flags, "flag"), formatCount(kMaxFlags)),
                         "Import one launch at a time.");
    }
    if (std::erase(words, shell::unsetVariable("@")) > 0) {
        importer.result.assumed.push_back({"$@", "unknown, and taken to hold no flags"});
    }
    auto program =
        std::ranges::find_if(words, [](const std::string& word) { return word.ends_with(".py"); });
    if (program == words.end() || tellingFlagsIn({words.begin(), program}) > 0) {
        program = words.begin();
    }
    refuseOtherPrograms(*program);
    LaunchCommand command{directives, toFlags({program, words.end()})};
    std::ranges::move(toLauncherFlags({words.begin(), program}),
                      std::back_inserter(command.launcherFlags));
    // Where the program goes by no such name, the launcher's flags are among its own.
    for (const Flag& flag : command.flags) {
        if (flag.name == "nnodes" || flag.name == "nproc-per-node") {
            command.launcherFlags.push_back(flag);
        }
    }
    return command;
}

} // namespace weft::megatron
