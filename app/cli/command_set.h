#pragma once

#include "app/cli/commands.h"

#include <CLI/CLI.hpp>

namespace weft::cli {

inline constexpr const char* kVenueHelp =
    "CPU ranks; a GPU for each rank, over NCCL; or GPUs that ranks may share, over MPI. By default "
    "cpu or gpu, as the plan's device is";

inline constexpr const char* kFormHelp =
    "Cells alone, which any PyTorch loads; with transfers too; or the same for PyTorch 2.13";

/// `target` takes the value of `Enum` that the flag names.
template <class Enum>
CLI::Option* addChoice(CLI::App* app, const char* flag, auto& target, const char* help) {
    const std::vector<std::string> names(EnumNames<Enum>::kNames.begin(),
                                         EnumNames<Enum>::kNames.end());
    const auto choose = [&target](const std::string& name) {
        const Enum value = valueNamed<Enum>(name).value();
        target = value;
    };
    return app->add_option_function<std::string>(flag, choose, help)
        ->transform(CLI::IsMember(names, CLI::ignore_case));
}

CLI::Option* addCount(CLI::App* app, const char* flag, auto& count, std::int64_t most,
                      const std::string& help) {
    return app->add_option(flag, count, help)
        ->check(CLI::Range(std::int64_t{1}, most).description(""));
}

/// What commands add themselves to. A command's flags outlive the parse in what it captures.
class CommandSet {
public:
    using Command = std::function<ExitStatus()>;

    /// `parent` is null for a command of `weft` itself.
    CLI::App* addCommand(const char* name, const char* summary, const char* footer,
                         const Command& command, CLI::App* parent = nullptr) {
        return (parent != nullptr ? parent : &m_app)
            ->add_subcommand(name, summary)
            ->footer(footer)
            ->callback([this, command] { m_command = m_command ? m_command : command; });
    }

    /// One that takes a plan file, and --json.
    CLI::App* addPlanCommand(const char* name, const char* summary, const char* footer,
                             const Command& command) {
        CLI::App* app = addCommand(name, summary, footer, command);
        addPlanArgument(app)->required();
        addJsonFlag(app);
        return app;
    }

    CLI::Option* addPlanArgument(CLI::App* app) {
        return app->add_option("PLAN", m_plan.file, "The plan file")->type_name("FILE");
    }

    void addJsonFlag(CLI::App* app) {
        app->add_flag("--json", m_plan.json, "Print one JSON object, and nothing else");
    }

    const PlanOptions& planOptions() const { return m_plan; }
    /// Empty if the arguments name none.
    const Command& chosen() const { return m_command; }
    CLI::App& app() { return m_app; }

private:
    CLI::App m_app;
    Command m_command;
    PlanOptions m_plan;
};

// Each folder adds its own.
void addAnalyzeCommand(CommandSet& commands);
void addCalibrationCommands(CommandSet& commands);
void addDataCommands(CommandSet& commands);
void addInferenceCommands(CommandSet& commands);
void addInstallCommands(CommandSet& commands);
void addInterchangeCommands(CommandSet& commands);
void addRemoteCommands(CommandSet& commands);
void addSearchCommand(CommandSet& commands);

} // namespace weft::cli
