#include "runtime/remote/target_store.h"

#include "core/base/files.h"
#include "core/base/json_record.h"
#include "core/base/words.h"
#include "runtime/launch/run_index.h"
#include "runtime/remote/hostfile.h"
#include "runtime/remote/shell_text.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <set>

namespace weft::remote {
namespace {

constexpr int kTargetsVersion = 1;
constexpr std::int64_t kMostTargetsBytes = 4 << 20;

std::vector<std::string> textsOf(JsonRecord& record, const std::string& key) {
    const Json* list = record.find(key);
    if (list == nullptr) {
        return {};
    }
    if (!list->is_array() || !std::all_of(list->begin(), list->end(),
                                          [](const Json& item) { return item.is_string(); })) {
        throw InputError(fmt::format("{} is {}", key, weft::describe(*list)),
                         R"(Write a list of texts: ["one", "two"].)");
    }
    return list->get<std::vector<std::string>>();
}

std::optional<int> countOf(JsonRecord& record, const std::string& key) {
    constexpr int kMost = 1'000'000;
    const Json* value = record.find(key);
    if (value != nullptr && !asInteger(*value)) {
        throw InputError(fmt::format("{} is {}", key, weft::describe(*value)),
                         "Write a whole number.");
    }
    return value == nullptr ? std::nullopt
                            : std::optional(static_cast<int>(record.number(key, 0, kMost)));
}

Target targetFrom(const Json& entry, const std::filesystem::path& folder) {
    JsonRecord record(entry);
    const auto word = [&](const char* key) { return trimmed(record.text(key, "")); };
    const auto file = [&](const char* key) {
        const std::string path = record.text(key, "");
        return path.empty() ? std::filesystem::path() : folder / path;
    };
    Target target{
        .name = word("name"),
        .kind = record.choice<TargetKind>("kind"),
        .login = word("login"),
        .hosts = parseHostList(word("hosts")),
        .hostfile = file("hostfile"),
        .folder = record.text("folder", Target().folder),
        .environment = textsOf(record, "environment"),
        .setup = textsOf(record, "setup"),
        .weft = word("weft"),
        .mpirun = word("mpirun"),
        .bundle = file("bundle"),
        .slurm = {.partition = word("partition"),
                  .account = word("account"),
                  .timeLimit = word("time_limit"),
                  .gpuType = word("gpu_type"),
                  .gpusPerNode = countOf(record, "gpus_per_node"),
                  .warningSeconds =
                      countOf(record, "warning_seconds").value_or(SlurmSettings().warningSeconds),
                  .options = textsOf(record, "sbatch_options")},
    };
    record.refuseOtherKeys();
    return target;
}

OrderedJson entryOf(const Target& target) {
    OrderedJson entry{{"name", trimmed(target.name)}, {"kind", nameOf(target.kind)}};
    const auto add = [&entry](const char* key, const auto& value) {
        if (!value.empty()) {
            entry[key] = value;
        }
    };
    const auto addFile = [&add](const char* key, const std::filesystem::path& path) {
        add(key, path.empty() ? std::string() : absolute(path).string());
    };
    add("login", target.login);
    add("hosts", toHostList(target.hosts));
    addFile("hostfile", target.hostfile);
    add("folder", target.folder);
    add("environment", target.environment);
    add("setup", target.setup);
    add("weft", target.weft);
    add("mpirun", target.mpirun);
    addFile("bundle", target.bundle);
    if (target.kind == TargetKind::Slurm) {
        add("partition", target.slurm.partition);
        add("account", target.slurm.account);
        add("time_limit", target.slurm.timeLimit);
        add("gpu_type", target.slurm.gpuType);
        if (target.slurm.gpusPerNode) {
            entry["gpus_per_node"] = *target.slurm.gpusPerNode;
        }
        entry["warning_seconds"] = target.slurm.warningSeconds;
        add("sbatch_options", target.slurm.options);
    }
    return entry;
}

void requireSound(const Target& target) {
    Diagnostics diagnostics;
    checkTarget(target, diagnostics);
    if (diagnostics.hasErrors()) {
        const Diagnostic& first = diagnostics.firstError();
        throw InputError(
            fmt::format("target {}: {}: {}", quote(target.name), first.field, first.message),
            first.remedy);
    }
}

auto isTargetNamed(std::string_view name) {
    return
        [wanted = normalised(name)](const Target& each) { return normalised(each.name) == wanted; };
}

std::vector<Target> targetsIn(const Json& document, const std::filesystem::path& folder) {
    JsonRecord record(document);
    record.number("weft_targets", kTargetsVersion, kTargetsVersion);
    const Json* entries = record.find("targets");
    record.refuseOtherKeys();
    if (entries == nullptr || !entries->is_array()) {
        throw InputError("it has no list of targets", R"(Write "targets": [...].)");
    }
    std::vector<Target> targets;
    std::set<std::string> names;
    for (const Json& entry : *entries) {
        try {
            Target target = targetFrom(entry, folder);
            // Its other problems wait until it is used, so that it can still be edited or removed.
            if (target.name.empty() || hasControlCharacter(target.name)) {
                throw InputError("its name is " + quote(target.name), "Give it a plain one.");
            }
            if (!names.insert(normalised(target.name)).second) {
                throw InputError("an earlier one is called " + quote(target.name), "Rename one.");
            }
            targets.push_back(std::move(target));
        } catch (const InputError& error) {
            throw InputError(fmt::format("target {}: {}", targets.size() + 1, error.what()),
                             error.remedy());
        }
    }
    return targets;
}

/// Under a lock, so that the studio and the command line lose none of each other's changes.
void changeTargets(const std::function<void(std::vector<Target>&)>& change) {
    const std::filesystem::path file = targetsFile();
    try {
        create_directories(file.parent_path());
        const FileHandle lock(::open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
        ::flock(lock.descriptor(), LOCK_EX);
        std::vector<Target> targets = savedTargets();
        change(targets);
        OrderedJson document{{"weft_targets", kTargetsVersion}, {"targets", OrderedJson::array()}};
        for (const Target& target : targets) {
            document["targets"].push_back(entryOf(target));
        }
        writeAtomically(file, weft::toText(document, 2) + "\n");
    } catch (const std::system_error& error) {
        throw InputError(fmt::format("cannot write {}: {}", file.string(), error.code().message()),
                         "Make its folder writable, or set XDG_CONFIG_HOME.");
    }
}

[[noreturn]] void refuseUnknownTarget(std::string_view name, const std::vector<Target>& targets) {
    std::vector<std::string> names{std::string(kThisMachine)};
    for (const Target& target : targets) {
        names.push_back(target.name);
    }
    throw InputError("you have no target called " + quote(name),
                     fmt::format("Choose {}, or save one with weft target add.", listOf(names)));
}

} // namespace

std::filesystem::path targetsFile() {
    return userFolder("XDG_CONFIG_HOME", ".config") / "targets.json";
}

std::vector<Target> savedTargets(const std::filesystem::path& file) {
    if (std::error_code absent; !exists(file, absent)) {
        return {};
    }
    const Json document = readJson(file, kMostTargetsBytes);
    try {
        std::vector<Target> targets = targetsIn(document, file.parent_path());
        std::ranges::sort(targets, {}, [](const Target& each) { return normalised(each.name); });
        return targets;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", file.string(), error.what()), error.remedy());
    }
}

Target findTarget(std::string_view name) {
    if (normalised(name) == kThisMachine) {
        return thisMachine();
    }
    const std::vector<Target> targets = savedTargets();
    const auto found = std::ranges::find_if(targets, isTargetNamed(name));
    if (found == targets.end()) {
        refuseUnknownTarget(name, targets);
    }
    requireSound(*found);
    return *found;
}

void saveTarget(const Target& target) {
    if (target == thisMachine()) {
        throw InputError("local always stands for this machine", "Choose another name.");
    }
    requireSound(target);
    changeTargets([&](std::vector<Target>& targets) {
        std::erase_if(targets, isTargetNamed(target.name));
        targets.push_back(target);
    });
}

void removeTarget(std::string_view name) {
    changeTargets([&](std::vector<Target>& targets) {
        if (std::erase_if(targets, isTargetNamed(name)) == 0) {
            refuseUnknownTarget(name, targets);
        }
    });
}

std::string toJson(const Target& target) {
    return weft::toText(entryOf(target), 2);
}

} // namespace weft::remote
