#include "app/cli/install/completion.h"

#include "app/cli/install/definitions.h"

#include <fmt/core.h>

namespace weft::cli {
namespace {

/// Where some arguments have led.
struct Position {
    const CLI::App* command = nullptr;
    const CLI::Option* awaitsValue = nullptr;
    std::size_t argumentsGiven = 0;
};

struct Offer {
    std::string word;
    std::string description;
};

Position after(Position position, const std::string& word) {
    if (std::exchange(position.awaitsValue, nullptr) != nullptr) {
        return position;
    }
    if (word.starts_with('-')) {
        const CLI::Option* flag = position.command->get_option_no_throw(word);
        position.awaitsValue = flag != nullptr && takesValue(*flag) ? flag : nullptr;
        return position;
    }
    for (const CLI::App* command : listedCommands(*position.command)) {
        if (command->get_name() == word) {
            return {command};
        }
    }
    ++position.argumentsGiven;
    return position;
}

/// The option that `word` is a value of, if any.
const CLI::Option* receiverOf(const Position& position, const std::string& word) {
    if (position.awaitsValue != nullptr) {
        return position.awaitsValue;
    }
    if (word.starts_with('-')) {
        const std::size_t sign = word.find('=');
        return sign == std::string::npos
                   ? nullptr
                   : position.command->get_option_no_throw(word.substr(0, sign));
    }
    const std::vector<const CLI::Option*> arguments = argumentsOf(*position.command);
    return position.argumentsGiven < arguments.size() ? arguments[position.argumentsGiven]
                                                      : nullptr;
}

std::vector<Offer> offersAt(const Position& position, const std::string& word) {
    std::vector<Offer> offers;
    if (const CLI::Option* receiver = receiverOf(position, word)) {
        // A value may follow "--flag=", or other values of a list.
        const std::string stem = word.substr(0, word.find_last_of("=,") + 1);
        for (const std::string& choice : choicesOf(*receiver)) {
            offers.push_back({stem + choice});
        }
    } else if (word.starts_with('-')) {
        for (const CLI::Option* flag : flagsOf(*position.command)) {
            offers.push_back({flag->get_name(), flag->get_description()});
        }
    } else {
        for (const CLI::App* command : listedCommands(*position.command)) {
            offers.push_back({command->get_name(), command->get_description()});
        }
    }
    return offers;
}

} // namespace

std::string completionsOf(const CLI::App& program, std::span<char* const> words) {
    Position position{&program};
    for (const char* word : words.first(words.size() - 1)) {
        position = after(position, word);
    }
    std::string lines;
    for (auto& [word, description] : offersAt(position, words.back())) {
        if (word.starts_with(words.back())) {
            std::ranges::replace(description, '\n', ' ');
            lines += fmt::format("{}{}{}\n", word, description.empty() ? "" : "\t", description);
        }
    }
    return lines;
}

} // namespace weft::cli
