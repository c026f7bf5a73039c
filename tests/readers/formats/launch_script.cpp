#include "tests/readers/formats/imports.h"

#include <fmt/core.h>

namespace weft::readers::launch_script_format {
namespace {

constexpr const char* kSmallGpt =
    "--num-layers 4 --hidden-size 64 --num-attention-heads 8 --seq-length 32 ";

constexpr const char* kScriptStart = R"sh(#!/bin/bash
#SBATCH --nodes=2 --gpus-per-node=8
TP=2; PP=$(( (8 - 4) / TP )); SIZE=${1:-small}
case "$SIZE" in
    s*|tiny) LAYERS=`expr 2 \* 4` ;;
    *) LAYERS=32 ;;
esac
MODEL=(
    --num-layers $LAYERS --hidden-size 64 --num-attention-heads 8 # as published
    --seq-length 32 --position-embedding-type rope --swiglu --normalization RMSNorm
    --disable-bias-linear --num-experts 4 --expert-model-parallel-size 2 --window-size 15,0
)
if [[ "$SIZE" == s* && -z "$PLAIN" ]]; then MORE="--bf16"; elif [ $TP -gt 8 ]; then exit; fi
cat > note.txt <<END
--num-layers 1
END
launch() {
    local program=$1; shift
    torchrun --nnodes $SLURM_NNODES $program "${MODEL[@]}" "$@" 2>&1 | tee log
}
)sh";

constexpr const char* kScriptEnd = R"sh(for rate in 3e-4 1e-4; do
    eval launch pretrain_gpt.py $MORE --lr $rate --lr-decay-style cosine --train-samples 6400 \
        --tensor-model-parallel-size $TP --pipeline-model-parallel-size ${PP} \
        --pipeline-model-parallel-layout "'Et*2|(tt|)*2t*2L'" --global-batch-size 64
done
)sh";

std::string read(const std::filesystem::path& file) {
    return planImportedFrom(file);
}

std::string sample(std::int64_t count) {
    std::string script = kScriptStart;
    for (std::int64_t flag = 0; flag < count; ++flag) {
        script += fmt::format("V{0}=$(({0} + TP)); MORE+=\" --log-{0} $V{0}\"\n", flag);
    }
    return script + kScriptEnd;
}

void writeCallsOfCalls(const std::filesystem::path& file) {
    std::string script = "f0() { false && A=" + std::string(500'000, 'a') + "; }\n";
    for (int level = 1; level < 25; ++level) {
        script += fmt::format("f{0}() {{ f{1}; f{1}; }}\n", level, level - 1);
    }
    writeFile(file, script + "f24\n");
}

void writeDoubling(const std::filesystem::path& file) {
    writeFile(file, "A=0123456789\n" + repeated("A=$A$A\n", 60));
}

void writeManyFields(const std::filesystem::path& file) {
    writeFile(file, "A='a '\n" + repeated("A=$A$A\n", 20) + "run $A\n");
}

void writeIdleLookUps(const std::filesystem::path& file) {
    writeFile(file, "A=a\n" + repeated("A=$A$A\n", 20) + repeated("B=${A:+b}\n", 90'000));
}

void writeLongEval(const std::filesystem::path& file) {
    writeFile(file, "A=';'\n" + repeated("A=$A$A\n", 21) + "eval \"$A\"\n");
}

void writeLongPattern(const std::filesystem::path& file) {
    writeFile(file, "A=a\n" + repeated("A=$A$A\n", 19) + "[[ $A$A == *${A}b ]]\n");
}

void writeDeepBraces(const std::filesystem::path& file) {
    writeFile(file, repeated("f() { ", 100'000));
}

void writeDeepDefaults(const std::filesystem::path& file) {
    writeFile(file, repeated("${A:-", 100'000));
}

void writeManyFlags(const std::filesystem::path& file) {
    writeFile(file, kSmallGpt + repeated("--a ", 10'001));
}

void writeManyGpus(const std::filesystem::path& file) {
    writeFile(file,
              std::string("torchrun --nnodes 1000000 --nproc_per_node 1000000 a.py ") + kSmallGpt);
}

void writeLongLayout(const std::filesystem::path& file) {
    writeFile(file, kSmallGpt + std::string("--pipeline-model-parallel-layout 'E(t*999)*999L'"));
}

Format describe() {
    return {.name = "launch_script",
            .fileName = "pretrain.sh",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 200,
            .excesses = {
                {"size", writeGibibyteHole, "1.00 MiB"},
                {"doubling", writeDoubling, "16.0 MiB"},
                {"fields", writeManyFields, "16.0 MiB"},
                {"look-ups", writeIdleLookUps, "16.0 MiB"},
                {"calls", writeCallsOfCalls, "2,097,152 steps"},
                {"eval", writeLongEval, "2,097,152 steps"},
                {"pattern", writeLongPattern, "2,097,152 steps"},
                {"braces", writeDeepBraces, "32 deep"},
                {"defaults", writeDeepDefaults, "32 deep"},
                {"flags", writeManyFlags, "limit of 10,000"},
                {"GPUs", writeManyGpus, "limit of 1,048,576"},
                {"layout", writeLongLayout, "32768 letters"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::launch_script_format
