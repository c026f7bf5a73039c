#include "app/cli/command_set.h"
#include "app/cli/install/completion.h"
#include "app/cli/install/definitions.h"
#include "app/cli/op.h"
#include "app/cli/remote/commands.h"
#include "app/cli/report.h"
#include "app/cli/run_option_flags.h"
#include "core/base/words.h"
#include "core/plan/plan_file.h"

#include <fmt/format.h>

namespace weft::cli {
namespace {

/// Parses the arguments into the command that they ask for.
class CommandLine : CommandSet {
public:
    CommandLine() {
        m_app.name("weft");
        m_app.description("Design, simulate and run parallel training plans.");
        m_app.set_version_flag("--version", WEFT_VERSION);
        m_app.require_subcommand(0, 1);
        m_app.footer(
            "Exit status: 0 done, 1 the work failed, 2 the input was refused.\n"
            "A plan is a JSON file; the smallest is\n"
            R"(  {"weft": 1, "model": {"family": "gpt2", "layers": 2, "hidden": 64, "heads": 4}})"
            "\n`weft schema` describes every key, and weft-studio edits plans on screen.");
        addPlanCommand("check", "List every problem in a plan, each with its remedy.",
                       "Example: weft check plan.json", [this] { return checkCommand(m_plan); });
        addSimulate();
        addExplain();
        addRun();
        addRemoteCommands(*this);
        addAnalyzeCommand(*this);
        addVerify();
        addInferenceCommands(*this);
        addDataCommands(*this);
        addShard();
        addSearchCommand(*this);
        addCalibrationCommands(*this);
        addInterchangeCommands(*this);
        addSchedule();
        addPartition();
        addOp();
        addMachineCommands();
        addInstallCommands(*this);
        addCommand("schema", "Print the JSON Schema of the plan file.",
                   "Example: weft schema > plan.schema.json", [] {
                       fmt::print("{}", planSchema());
                       return ExitStatus::Done;
                   });
    }

    ExitStatus execute(int argc, char** argv) {
        // The words of a line that is still being typed would not parse.
        if (argc > 2 && std::string_view(argv[1]) == "--complete") {
            fmt::print("{}", completionsOf(m_app, {argv + 2, argv + argc}));
            return ExitStatus::Done;
        }
        Diagnostics diagnostics;
        try {
            m_app.parse(argc, argv);
            if (chosen()) {
                return chosen()();
            }
            fmt::print(stderr, "{}", m_app.help());
            return ExitStatus::Refused;
        } catch (const CLI::Success& helpOrVersion) {
            m_app.exit(helpOrVersion);
            return ExitStatus::Done;
        } catch (const CLI::ParseError& error) {
            diagnostics.error({}, error.what(), remedyForArguments(argc > 1 ? argv[1] : ""));
        } catch (const InputError& error) {
            diagnostics.error({}, error);
        } catch (const std::exception& error) {
            diagnostics.error({}, error.what(), {});
            refuse(m_plan, diagnostics);
            return ExitStatus::Failed;
        }
        return refuse(m_plan, diagnostics);
    }

private:
    std::string remedyForArguments(std::string_view first) {
        if (const std::vector<CLI::App*> given = m_app.get_subcommands(); !given.empty()) {
            return fmt::format("See weft {} --help.", given.front()->get_name());
        }
        std::vector<std::string> names;
        for (const CLI::App* command : listedCommands(m_app)) {
            names.push_back(command->get_name());
        }
        const std::optional<std::string> closest = closestWord(first, names);
        return closest ? fmt::format("Did you mean {}?", *closest) : "See weft --help.";
    }

    void addSimulate() {
        CLI::App* app = addPlanCommand(
            "simulate", "Predict step time, MFU, bubble and each rank's memory.",
            "A plan that does not fit is still simulated.\nExample: weft simulate plan.json --json",
            [this] { return simulateCommand(m_plan, m_withMemoryCurves, m_why); });
        app->add_flag("--memory-curves", m_withMemoryCurves,
                      "Add each stage's live bytes by category, over the step")
            ->needs("--json");
        addChoice<Quantity>(app, "--why", m_why, "Show where a figure comes from")
            ->excludes("--json");
    }

    void addExplain() {
        const std::vector<std::string> names(EnumNames<Level>::kNames.begin(),
                                             EnumNames<Level>::kNames.end());
        CLI::App* app = addPlanCommand(
            "explain", "Print what a plan compiles to, level by level.",
            "Example: weft explain plan.json --level graphs,routines", [this, names] {
                std::vector<Level> levels;
                for (const std::string& name : m_levels.empty() ? names : m_levels) {
                    levels.push_back(*valueNamed<Level>(name));
                }
                return explainCommand(m_plan, levels);
            });
        app->add_option("--level", m_levels, "Only these levels, separated by commas")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->transform(CLI::IsMember(names, CLI::ignore_case));
    }

    void addRun() {
        CLI::App* app =
            addPlanCommand("run", "Train a plan on MPI ranks here, or on a target.",
                           "Ctrl-C saves a checkpoint after the current step and stops; a second "
                           "Ctrl-C stops at once.\n"
                           "On a target, Ctrl-C only stops following, and weft stop ends the run.\n"
                           "Example: weft run plan.json --out runs/second --resume runs/first",
                           [this] { return runCommand(m_plan, m_run, m_venue); });
        app->add_option("--out", m_run.out, "A new folder for the run; by default one under ./runs")
            ->type_name("DIR");
        app->add_option_function<std::string>(
               "--resume", [this](const std::string& from) { m_run.resume = from; },
               "Go on from a run's latest checkpoint, or from a checkpoint's own folder, "
               "on any layout")
            ->type_name("FROM_DIR");
        app->add_flag("--restart-data", m_run.restartsData,
                      "Read the plan's data from its start, and not from the checkpoint's position")
            ->needs("--resume");
        addChoice<Venue>(app, "--on", m_venue, kVenueHelp);
        app->add_option("--target", m_run.target, "A saved one; --out then mirrors the run there")
            ->type_name("NAME");
        app->add_flag("--detach", m_run.detaches, "Return once it has started, or is queued");
        app->add_flag("--dry-run", m_run.isDryRun,
                      "Check everything, print the command or batch script, and start nothing");
        app->add_option("--save-script", m_run.script, "Also write that to a file")
            ->type_name("FILE");
        addRuntimeOptionFlags(*app, m_run.runtime);
    }

    void addVerify() {
        CLI::App* app = addPlanCommand(
            "verify", "Prove that a plan trains as one rank does.",
            "Compares the losses of three steps, and every parameter's gradient. Exits with 1 if "
            "they differ.\nExample: weft verify plan.json --on gpu --against cpu",
            [this] { return verifyCommand(m_plan, m_venue, m_referenceVenue); });
        addChoice<Venue>(app, "--on", m_venue, kVenueHelp);
        addChoice<Venue>(app, "--against", m_referenceVenue,
                         "Where the one rank runs; by default where the plan does");
    }

    void addShard() {
        CLI::App* app = addPlanCommand(
            "shard", "Choose how each matmul of a layer lies over the tensor axis.",
            "Minimises compute plus collectives, within the device's memory.\nExample: weft shard "
            "plan.json --out sharded.json",
            [this] { return shardCommand(m_plan, m_limitGibibytes, m_destination); });
        app->add_option("--memory-limit", m_limitGibibytes, "Of a rank; by default its device's")
            ->type_name("GIB")
            ->check([](const std::string& text) {
                const double gibibytes = std::strtod(text.c_str(), nullptr);
                const bool isSane = gibibytes > 0 && gibibytes <= 1e6;
                return isSane ? "" : quote(text) + " is not a size above 0 and up to 1e6 GiB";
            });
        app->add_option("--out", m_destination, "Write the plan with those layouts")
            ->type_name("FILE");
    }

    void addSchedule() {
        CLI::App* app = addCommand(
            "schedule", "Build, search for, time and draw a pipeline schedule. Needs no model.",
            "Times are in any one unit, and memory in microbatches' activations on a device.\n"
            "Example: weft schedule --kind auto --devices 4 --microbatches 8 --costs 2,3,1 "
            "--memory-limit 4",
            [this] { return scheduleCommand(m_schedule, m_plan.json); });
        ScheduleOptions& options = m_schedule;
        app->option_defaults()->always_capture_default();
        CLI::Option* from =
            app->add_option("--from", options.from, "Read the table from a PyTorch schedule CSV")
                ->type_name("FILE")
                ->default_str("");
        app->add_option(
               "--kind", options.kind,
               fmt::format("One of {}", fmt::join(std::span(EnumNames<ScheduleKind>::kNames)
                                                      .first(kEnumCount<ScheduleKind> - 1),
                                                  ", ")))
            ->excludes(from);
        addCount(app, "--devices", options.devices, 1024, "Pipeline ranks")->excludes(from);
        addCount(app, "--microbatches", options.microbatches, kMaxStagePasses, "In a step")
            ->excludes(from);
        addCount(app, "--chunks", options.chunks, 64,
                 "Stages on each device; by default what the schedule needs")
            ->excludes(from);
        addCount(app, "--slices", options.slices, kMaxTokenSlices,
                 "For terapipe: equal slices of each microbatch")
            ->excludes(from);
        app->add_option(
               "--costs", options.costs,
               "A device's forward, input-gradient and weight-gradient times for a microbatch; "
               "or such a triple for each stage, with spaces between")
            ->type_name("F,B,W")
            ->default_str("1,1,1");
        app->add_option("--latency", options.latency, "Of a transfer between devices")
            ->type_name("TIME");
        app->add_option("--memory-limit", options.memoryLimit,
                        "For all devices, or for each with commas between")
            ->type_name("X");
        app->add_option("--input-release", options.inputRelease,
                        "The share of memory that the input gradient frees")
            ->type_name("SHARE");
        for (const auto& [flag, file, help] :
             {std::tuple{"--svg", &options.svg, "Write a picture"},
              {"--html", &options.html, "Write an interactive page"},
              {"--csv", &options.csv, "Write PyTorch's schedule CSV"}}) {
            app->add_option(flag, *file, help)->type_name("FILE")->default_str("");
        }
        addChoice<CsvForm>(app, "--form", options.form, kFormHelp)->needs("--csv");
        addJsonFlag(app);
    }

    void addPartition() {
        CLI::App* app = addCommand(
            "partition", "Split layers over stages so that the slowest is fastest. Needs no model.",
            "A LIST is one number for all, or one for each with commas between. Units are yours.\n"
            "Example: weft partition --stages 3 --times 4,1,1,2,2,3 --loss 2 --speeds 1,1,2",
            [this] { return partitionCommand(m_partition, m_plan.json); });
        PartitionOptions& options = m_partition;
        const auto addList = [app](const char* flag, auto& text, const char* help) {
            return app->add_option(flag, text, help)->type_name("LIST")->capture_default_str();
        };
        addCount(app, "--stages", options.stages, 256, "One on each device")->required();
        app->add_option("--layers", options.layers, "By default as many as --times lists");
        addList("--times", options.times, "Each layer's forward and backward, at speed 1");
        addList("--state", options.state,
                "Each layer's memory for weights, gradients and optimiser");
        addList("--activations", options.activations, "Each layer's memory for a microbatch");
        addList("--embedding", options.embedding, "What the first stage also has")
            ->type_name("TIME[,STATE[,ACTIVATIONS]]");
        addList("--loss", options.loss, "What the last stage also has")
            ->type_name("TIME[,STATE[,ACTIVATIONS]]");
        addList("--speeds", options.speeds, "Each stage's");
        addList("--memory-limit", options.memoryLimit, "Each stage's");
        addList("--in-flight", options.inFlight,
                "The microbatches that each stage holds; by default 1F1B's");
        addJsonFlag(app);
    }

    void addOp() {
        CLI::App* app =
            addCommand("op", "Shard a matmul or a feed-forward block, count its traffic, run it.",
                       "", [this] { return opCommand(m_op, m_plan.json); });
        addOpFlags(*app, m_op);
        addChoice<Venue>(app, "--on", m_op.venue,
                         "CPU ranks, by default; a GPU for each rank; or GPUs shared over MPI")
            ->needs("--run");
        addJsonFlag(app);
    }

    void addMachineCommands() {
        addJsonFlag(addCommand(
            "doctor", "Report MPI, the driver, GPUs and NCCL, and what to do about each gap.",
            "Exits with 1 if no plan can run here.\nExample: weft doctor",
            [this] { return doctorCommand(m_plan.json); }));
        addJsonFlag(addCommand("selftest",
                               "Check every op and a few plans, on the CPU and on any GPUs.",
                               "Exits with 1 if any result is wrong.\nExample: weft selftest",
                               [this] { return selftestCommand(m_plan.json); }));
    }

    CLI::App& m_app = app();
    const PlanOptions& m_plan = planOptions();
    std::filesystem::path m_destination;
    std::optional<Venue> m_venue;
    std::optional<Venue> m_referenceVenue;
    RunOptions m_run;
    ScheduleOptions m_schedule;
    PartitionOptions m_partition;
    OpOptions m_op;
    std::vector<std::string> m_levels;
    std::optional<double> m_limitGibibytes;
    bool m_withMemoryCurves = false;
    std::optional<Quantity> m_why;
};

} // namespace
} // namespace weft::cli

int main(int argc, char** argv) {
    using weft::cli::ExitStatus;
    if (argc > 2 && std::string_view(argv[1]) == "exec") {
        return weft::cli::executeAmongOwnPrograms(argv + 2);
    }
    const ExitStatus status = weft::cli::CommandLine().execute(argc, argv);
    if (std::fflush(stdout) != 0) {
        std::perror("error: cannot write to standard output");
        return static_cast<int>(ExitStatus::Failed);
    }
    return static_cast<int>(status);
}
