#include "runtime/remote/target_store.h"
#include "tests/readers/format.h"

#include <fmt/core.h>

namespace weft::readers::targets {
namespace {

std::string read(const std::filesystem::path& file) {
    std::string digest;
    for (remote::Target& target : remote::savedTargets(file)) {
        Diagnostics problems;
        checkTarget(target, problems);
        target.hostfile = target.hostfile.filename();
        digest += fmt::format("{}\n{}\n{} problems\n", remote::describe(target), toJson(target),
                              problems.all().size());
    }
    return digest;
}

std::string sample(std::int64_t count) {
    std::string text = R"({"weft_targets": 1, "targets": [
  {"name": "big", "kind": "slurm", "login": "login1", "partition": "gpu", "account": "lab",
   "time_limit": "1-12:30", "gpu_type": "h100", "gpus_per_node": 8, "warning_seconds": 300,
   "sbatch_options": ["--qos=high"], "weft": "~/bin/weft", "mpirun": "mpirun"})";
    for (std::int64_t index = 0; index < count; ++index) {
        text += fmt::format(R"(,
  {{"name": "lab{0}", "kind": "ssh", "hosts": "gpu{0}:8, me@other", "folder": "~/weft",
   "environment": ["NCCL_DEBUG=WARN"], "setup": ["module load cuda"]}})",
                            index);
    }
    return text + "\n]}\n";
}

Format describe() {
    return {.name = "targets",
            .fileName = "targets.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 1000,
            .excesses = {
                {"size",
                 [](const std::filesystem::path& file) {
                     writeFile(file, sample(3));
                     resize_file(file, std::uintmax_t{8} << 30);
                 },
                 "limit of 4.00 MiB"},
                {"nesting",
                 [](const std::filesystem::path& file) { writeFile(file, repeated("[", 100'000)); },
                 "more than 32 deep"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::targets
