#include "app/cli/command_set.h"
#include "app/cli/install/man_pages.h"
#include "app/cli/report.h"
#include "core/base/words.h"
#include "core/plan/examples.h"
#include "core/plan/plan_file.h"
#include "runtime/launch/programs.h"

#include <fmt/format.h>
#include <unistd.h>

namespace weft::cli {
namespace {

constexpr const char* kExampleFooter = R"(
Examples:
  weft example
  weft example tiny-gpt > plan.json && weft run plan.json)";

std::vector<std::string> exampleIds() {
    std::vector<std::string> ids;
    std::ranges::transform(examples(), std::back_inserter(ids), &Example::id);
    return ids;
}

ExitStatus listExamples(bool json) {
    OrderedJson list = OrderedJson::array();
    std::string text;
    for (const auto& [id, plan] : examples()) {
        list.push_back({{"id", id}, {"name", *plan.name}, {"description", *plan.description}});
        text += fmt::format("{:<20} {}\n", id, *plan.name);
    }
    if (json) {
        printJson({{"examples", list}}, true, {});
    } else {
        fmt::print("{}", text);
    }
    return ExitStatus::Done;
}

ExitStatus printExample(const std::string& id) {
    const auto example = std::ranges::find(examples(), normalised(id), &Example::id);
    if (example == examples().end()) {
        const std::optional<std::string> closest = closestWord(id, exampleIds());
        throw InputError("there is no example " + quote(id),
                         closest ? fmt::format("Did you mean {}?", *closest)
                                 : "weft example lists them.");
    }
    fmt::print("{}", toJson(example->plan));
    return ExitStatus::Done;
}

void addExample(CommandSet& commands) {
    const auto id = std::make_shared<std::optional<std::string>>();
    CLI::App* app = commands.addCommand(
        "example", "List the example plans, or print one.", kExampleFooter, [&commands, id] {
            return *id ? printExample(**id) : listExamples(commands.planOptions().json);
        });
    // Named lazily, so that the other commands do not parse every example.
    app->add_option("ID", *id, "The one to print")->type_name_fn([] {
        return fmt::format("{{{}}}", fmt::join(exampleIds(), ","));
    });
    commands.addJsonFlag(app);
}

ExitStatus bundleCommand(const std::filesystem::path& out, bool isUnpacked) {
    const std::filesystem::path packer = findOwnProgram("pack-bundle");
    ::execl(packer.c_str(), packer.c_str(), packer.parent_path().c_str(),
            isUnpacked ? "folder" : "archive", out.c_str(), nullptr);
    throw std::system_error(errno, std::generic_category(), "cannot start " + packer.string());
}

void addBundle(CommandSet& commands) {
    struct Flags {
        std::filesystem::path out = ".";
        bool isUnpacked = false;
    };
    const auto flags = std::make_shared<Flags>();
    CLI::App* app = commands.addCommand(
        "bundle", "Pack this Weft and its libraries for a machine that has neither.",
        "A launch on a target does this by itself.\nExample: weft bundle weft.tar.gz",
        [flags] { return bundleCommand(flags->out, flags->isUnpacked); });
    CLI::Option* out =
        app->add_option("OUT", flags->out, "The archive, or a folder for it; by default this one")
            ->type_name("PATH");
    app->add_flag("--unpacked", flags->isUnpacked, "Make OUT a new folder, and no archive")
        ->needs(out);
}

/// This is for the build, and is in no help.
void addManPages(CommandSet& commands) {
    const auto folder = std::make_shared<std::filesystem::path>();
    const auto write = [&commands, folder] {
        create_directories(*folder);
        writeManPages(commands.app(), *folder);
        return ExitStatus::Done;
    };
    commands.addCommand("man-pages", "Write the man pages.", "", write)
        ->group("")
        ->add_option("FOLDER", *folder)
        ->required();
}

} // namespace

void addInstallCommands(CommandSet& commands) {
    addExample(commands);
    addBundle(commands);
    addManPages(commands);
}

} // namespace weft::cli
