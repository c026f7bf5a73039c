#include "core/interchange/megatron/flags.h"

namespace weft {

void importMegatron(const Source& source, Importer& importer) {
    const megatron::LaunchCommand command = megatron::findLaunchCommand(source.text, importer);
    megatron::Flags flags(command.flags, importer);
    readTraining(flags, importer);
    readModel(flags, importer);
    readLayout(flags, command.launcherFlags, importer);
    readOptimizer(flags, importer);
    flags.report();
}

} // namespace weft
