#include "app/cli/install/man_pages.h"

#include "app/cli/install/definitions.h"
#include "core/base/files.h"
#include "core/base/words.h"

#include <fmt/format.h>

namespace weft::cli {
namespace {

/// Text that roff prints as it is, so that a command can be copied from the page.
std::string roff(std::string_view text) {
    static const std::map<char, std::string> kEscapes{
        {'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'`', "\\(ga"},
        {'^', "\\(ha"}, {'~', "\\(ti"}, {'\n', "\n\\&"},
    };
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    for (const char letter : text) {
        escaped += kEscapes.contains(letter) ? kEscapes.at(letter) : std::string(1, letter);
    }
    return escaped;
}

/// "weft target add", with that separator.
std::string fullName(const CLI::App& command, char separator) {
    const CLI::App* parent = command.get_parent();
    return (parent != nullptr ? fullName(*parent, separator) + separator : "") + command.get_name();
}

std::string referenceTo(const CLI::App& command) {
    return fmt::format("\\fB{}\\fR(1)", roff(fullName(command, '-')));
}

std::string section(std::string_view heading, const std::string& body) {
    return body.empty() ? "" : fmt::format(".SH {}\n{}", heading, body);
}

std::string synopsisOf(const CLI::App& command) {
    std::string text = fmt::format("\\fB{}\\fR [\\fIOPTIONS\\fR]", roff(fullName(command, ' ')));
    for (const CLI::Option* argument : argumentsOf(command)) {
        const std::string name = fmt::format("\\fI{}\\fR{}", roff(argument->get_name()),
                                             argument->get_expected_max() > 1 ? "..." : "");
        text += argument->get_required() ? " " + name : " [" + name + "]";
    }
    return text + (listedCommands(command).empty() ? "\n" : " \\fICOMMAND\\fR\n");
}

std::string namesOf(const std::set<CLI::Option*>& options) {
    std::vector<std::string> names;
    names.reserve(options.size());
    for (const CLI::Option* option : options) {
        names.push_back(option->get_name());
    }
    std::ranges::sort(names);
    return listOf(names, "and");
}

/// Its description, and what --help says beside its name.
std::string paragraphOn(const CLI::Option& option) {
    std::vector<std::string> sentences;
    const auto add = [&](const char* opening, const std::string& words) {
        if (!words.empty()) {
            sentences.push_back(opening + words + (words.ends_with('.') ? "" : "."));
        }
    };
    add("", option.get_description());
    if (const std::vector<std::string> choices = choicesOf(option); !choices.empty()) {
        add("One of ", listOf(choices));
    }
    add("By default ", option.get_default_str());
    add("", option.get_required() && option.nonpositional() ? "Required" : "");
    add("Needs ", namesOf(option.get_needs()));
    add("Excludes ", namesOf(option.get_excludes()));
    return fmt::format("{}", fmt::join(sentences, " "));
}

/// Without the choices or the range that CLI11 adds after a colon. "HOST[:SLOTS]" stays whole.
std::string valueNameOf(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    const std::size_t colon = type.find(':');
    return colon < type.find('[') ? type.substr(0, colon) : type;
}

std::string entriesFor(const std::vector<const CLI::Option*>& options) {
    std::string text;
    for (const CLI::Option* option : options) {
        text += fmt::format(".TP\n\\fB{}\\fR", roff(option->get_name()));
        if (option->nonpositional() && takesValue(*option)) {
            text += fmt::format(" \\fI{}\\fR", roff(valueNameOf(*option)));
        }
        text += fmt::format("\n\\&{}\n", roff(paragraphOn(*option)));
    }
    return text;
}

std::string commandsUnder(const CLI::App& parent) {
    std::string text;
    for (const CLI::App* command : listedCommands(parent)) {
        text +=
            fmt::format(".TP\n{}\n{}\n", referenceTo(*command), roff(command->get_description()));
    }
    return text;
}

struct Footer {
    std::string description;
    std::string examples;
};

/// In a footer, indented lines keep their layout, and the examples come last.
Footer footerOf(const CLI::App& command) {
    constexpr std::string_view kExample = "Example: ";
    Footer footer;
    bool isAmongExamples = false;
    std::istringstream lines(command.get_footer());
    for (std::string line; std::getline(lines, line);) {
        if (line == "Examples:") {
            isAmongExamples = true;
        } else if (line.starts_with(kExample)) {
            footer.examples += roff(line.substr(kExample.size())) + '\n';
        } else if (isAmongExamples) {
            footer.examples += roff(line.starts_with("  ") ? line.substr(2) : line) + '\n';
        } else if (line.starts_with(' ')) {
            footer.description += fmt::format(".nf\n{}\n.fi\n", roff(line));
        } else {
            footer.description += line.empty() ? ".PP\n" : roff(line) + '\n';
        }
    }
    return footer;
}

std::string pageOf(const CLI::App& command) {
    const std::string name = fullName(command, '-');
    std::string title = name;
    std::ranges::transform(name, title.begin(), [](unsigned char c) { return std::toupper(c); });
    const std::string summary = roff(command.get_description()) + '\n';
    const auto [description, examples] = footerOf(command);
    const CLI::App* parent = command.get_parent();
    return fmt::format(".TH {} 1 \"\" \"Weft {}\" \"Weft Manual\"\n.nh\n.ad l\n", roff(title),
                       WEFT_VERSION) +
           section("NAME", roff(name) + " \\- " + summary) +
           section("SYNOPSIS", synopsisOf(command)) +
           section("DESCRIPTION", summary + description) +
           section("COMMANDS", commandsUnder(command)) +
           section("ARGUMENTS", entriesFor(argumentsOf(command))) +
           section("OPTIONS", entriesFor(flagsOf(command))) +
           section("EXAMPLES", examples.empty() ? "" : ".nf\n" + examples + ".fi\n") +
           section("SEE ALSO", parent != nullptr
                                   ? referenceTo(*parent) + '\n'
                                   : "\\fBweft\\-studio\\fR(1), and the manual in "
                                     "\\fIshare/weft\\fR under the install prefix.\n");
}

} // namespace

void writeManPages(const CLI::App& command, const std::filesystem::path& folder) {
    writeAtomically(folder / (fullName(command, '-') + ".1"), pageOf(command));
    for (const CLI::App* subcommand : listedCommands(command)) {
        writeManPages(*subcommand, folder);
    }
}

} // namespace weft::cli
