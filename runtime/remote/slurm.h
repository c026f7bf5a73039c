#pragma once

#include "runtime/remote/mirror.h"
#include "runtime/remote/survey.h"

// Slurm's own formats.

namespace weft::remote {

void checkSlurmSettings(const SlurmSettings& settings, Diagnostics& diagnostics);

/// Has sinfo print what `nodesIn` reads.
std::string nodeListCommand(const SlurmSettings& settings);
/// Those of the partition, or else of the default one, that can be given jobs. Throws InputError
/// past kMaxRanks nodes and GPUs.
std::vector<SurveyedHost> nodesIn(std::string_view listing, const SlurmSettings& settings);

/// One "#SBATCH" line, which sbatch reads as exactly that option.
std::string sbatchLine(std::string_view option);

/// Of what squeue prints for `askQueue`. Without a state if it does not list the job.
QueueState queueStateIn(std::string_view listing, const std::string& job);
/// Asks squeue, on the login node. Throws std::runtime_error if Slurm does not answer.
QueueState askQueue(const std::string& job);
bool isOver(const QueueState& queue);

} // namespace weft::remote
