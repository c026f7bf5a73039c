#include "app/cli/install/definitions.h"

namespace weft::cli {

std::vector<const CLI::App*> listedCommands(const CLI::App& parent) {
    return parent.get_subcommands(
        [](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<const CLI::Option*> flagsOf(const CLI::App& command) {
    return command.get_options([](const CLI::Option* option) {
        return option->nonpositional() && !option->get_group().empty();
    });
}

std::vector<const CLI::Option*> argumentsOf(const CLI::App& command) {
    return command.get_options([](const CLI::Option* option) { return !option->nonpositional(); });
}

bool takesValue(const CLI::Option& option) {
    return option.get_items_expected_max() > 0;
}

std::vector<std::string> choicesOf(const CLI::Option& option) {
    // CLI11 gives them out only in the type's name, as in "TEXT:{cpu,gpu}".
    const std::string type = option.get_type_name();
    const std::size_t brace = type.find('{');
    if (brace == std::string::npos) {
        return {};
    }
    return CLI::detail::split(type.substr(brace + 1, type.find('}') - brace - 1), ',');
}

} // namespace weft::cli
