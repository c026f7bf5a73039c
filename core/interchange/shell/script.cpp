#include "core/interchange/shell/script.h"

#include "core/base/diagnostic.h"
#include "core/base/words.h"
#include "core/interchange/shell/arithmetic.h"
#include "core/interchange/shell/conditions.h"
#include "core/interchange/shell/tokens.h"
#include "core/interchange/shell/unknown.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <utility>

namespace weft::shell {
namespace {

using Names = std::initializer_list<std::string_view>;

bool isOneOf(std::string_view word, Names names) {
    return std::ranges::find(names, word) != names.end();
}

/// Of "NAME=" or "NAME+=" at the start of a word; 0 if it is no assignment.
std::size_t assignmentLength(std::string_view word) {
    const std::size_t name = nameLength(word);
    const std::size_t sign = name + (word.substr(name).starts_with("+=") ? 1 : 0);
    return name > 0 && word.substr(sign).starts_with('=') ? sign + 1 : 0;
}

/// The text that `eval` or `sh -c` would read as a script.
std::optional<std::string> scriptInside(const Command& command) {
    const auto shell =
        std::ranges::adjacent_find(command, [](const std::string& word, const std::string& next) {
            return next == "-c" && isOneOf(word.substr(word.rfind('/') + 1), {"sh", "bash"});
        });
    if (command.end() - shell > 2) {
        return shell[2];
    }
    if (command[0] == "eval") {
        return fmt::format("{}", fmt::join(command.begin() + 1, command.end(), " "));
    }
    return std::nullopt;
}

/// Recursive descent that follows the script as it goes. Where `isTaken` is false it only parses.
/// Each part returns whether it succeeds.
class Walker {
public:
    explicit Walker(const Environment& environment) : m_variables(environment) {}

    Reading read(std::string_view script) {
        walkText(script, 1);
        for (const auto& [name, items] : m_variables.all()) {
            m_reading.variables.push_back(items);
        }
        for (const auto& [name, value] : m_variables.defaulted()) {
            m_reading.guesses.push_back({fmt::format("${} = {}", name, quote(readable(value))),
                                         "not set, so the script's own default"});
        }
        return std::move(m_reading);
    }

private:
    struct Position {
        std::shared_ptr<const std::vector<Token>> tokens;
        std::size_t index = 0;
    };

    const Token& peek() const { return (*m_at.tokens)[m_at.index]; }
    bool isAtEnd() const { return peek().kind == Token::Kind::End; }

    const Token& take() {
        m_effort.spendOnBytes(peek().text.size());
        return (*m_at.tokens)[isAtEnd() ? m_at.index : m_at.index++];
    }

    bool accept(Names texts) {
        const bool isNext = isOneOf(peek().text, texts);
        if (isNext) {
            take();
        }
        return isNext;
    }

    void skip(Names texts) {
        while (accept(texts)) {
        }
    }

    void expect(std::string_view text) {
        if (!accept({text})) {
            refuse(fmt::format("expected {}, found {}", quote(text),
                               isAtEnd() ? "the end" : quote(peek().text)));
        }
    }

    [[noreturn]] void refuse(const std::string& what) const {
        throw InputError(fmt::format("line {}: {}", peek().line, what),
                         "Correct the script, or import the list of arguments that it launches.");
    }

    void guess(std::string_view reason) {
        if (m_guessed.emplace(peek().line, reason).second) {
            m_reading.guesses.push_back({fmt::format("line {}", peek().line), std::string(reason)});
        }
    }

    bool decide(std::optional<bool> truth) {
        if (!truth) {
            guess("the condition depends on the machine, and was taken as false");
        }
        return truth.value_or(false);
    }

    void walkText(std::string_view text, int firstLine) {
        const Position outer =
            std::exchange(m_at, {std::make_shared<std::vector<Token>>(tokenize(text, firstLine))});
        walkList(true, {});
        m_at = outer;
    }

    bool walkList(bool isTaken, Names closers) {
        if (++m_depth > kMaxNesting) {
            refuse(fmt::format("nested more than {} deep", kMaxNesting));
        }
        bool succeeds = true;
        for (skip({"\n", ";", "&"}); !isAtEnd() && !isOneOf(peek().text, closers);
             skip({"\n", ";", "&"})) {
            succeeds = walkCommand(isTaken);
            while (isOneOf(peek().text, {"&&", "||", "|"})) {
                const std::string joint = take().text;
                const bool runs = joint == "|" || succeeds == (joint == "&&");
                skip({"\n", "&"});
                const bool next = walkCommand(isTaken && runs);
                succeeds = runs ? next : succeeds;
            }
        }
        --m_depth;
        return succeeds;
    }

    bool walkUntil(bool isTaken, std::string_view closer) {
        const bool succeeds = walkList(isTaken, {closer});
        expect(closer);
        return succeeds;
    }

    bool walkCommand(bool isTaken) {
        const bool isNegated = accept({"!"});
        bool succeeds = true;
        if (accept({"if"})) {
            walkIf(isTaken);
        } else if (accept({"case"})) {
            walkCase(isTaken);
        } else if (isOneOf(peek().text, {"for", "while", "until"})) {
            walkLoop(isTaken);
        } else if (isOneOf(peek().text, {"{", "("})) {
            succeeds = walkUntil(isTaken, take().text == "{" ? "}" : ")");
        } else if (isOneOf(peek().text, {"[", "[[", "test"}) || peek().text.starts_with("((")) {
            succeeds = walkTest(isTaken);
        } else if (accept({"function"}) || isAtFunction()) {
            defineFunction(isTaken);
        } else {
            return walkSimple(isTaken, isNegated);
        }
        return succeeds != isNegated;
    }

    void walkIf(bool isTaken) {
        do {
            const bool wasInCondition = std::exchange(m_isInCondition, true);
            const bool holds = walkUntil(isTaken, "then");
            m_isInCondition = wasInCondition;
            walkList(isTaken && holds, {"elif", "else", "fi"});
            isTaken = isTaken && !holds;
        } while (accept({"elif"}));
        accept({"else"});
        walkUntil(isTaken, "fi");
    }

    void walkCase(bool isTaken) {
        const std::string subject = m_variables.joined(take().text);
        if (isTaken && hasOpaqueValue(subject)) {
            guess("what the case compares depends on the machine, and was taken as empty");
        }
        skip({"\n"});
        expect("in");
        for (skip({"\n"}); !accept({"esac"}); skip({"\n", ";;"})) {
            bool matches = false;
            accept({"("});
            do {
                matches =
                    matchesPattern(subject, m_variables.joined(take().text), m_effort) || matches;
            } while (accept({"|"}));
            expect(")");
            walkList(isTaken && matches, {";;", "esac"});
            isTaken = isTaken && !matches;
        }
    }

    /// A `for` is a sweep, of which one run is read. A `while` reads arguments, and there are none.
    void walkLoop(bool isTaken) {
        const bool isFor = take().text == "for";
        if (isTaken) {
            guess(isFor ? "only the first turn of the loop was read" : "the loop was passed over");
        }
        if (isFor) {
            const std::string name = take().text;
            if (accept({"in"}) && isTaken) {
                m_variables[name] = m_variables.fields(peek().text);
            }
        }
        walkUntil(false, "do");
        walkUntil(isTaken && isFor, "done");
    }

    bool walkTest(bool isTaken) {
        const std::string opening = take().text;
        if (opening.starts_with("((")) {
            const std::string number = m_variables.arithmetic(opening);
            return isTaken &&
                   decide(isWhollyUnknown(number) ? std::nullopt : std::optional(number != "0"));
        }
        std::vector<std::string> words;
        while (!isAtEnd() && !accept({"]", "]]"}) &&
               (opening == "[[" || peek().kind == Token::Kind::Word)) {
            if (!accept({"\n"})) {
                words.push_back(m_variables.joined(take().text));
            }
        }
        return isTaken && decide(evaluateTest(words, m_effort));
    }

    bool isAtFunction() const {
        return peek().kind == Token::Kind::Word && assignmentLength(peek().text) == 0 &&
               (*m_at.tokens)[m_at.index + 1].text == "(";
    }

    void defineFunction(bool isTaken) {
        const std::string name = take().text;
        skip({"(", ")", "\n"});
        expect("{");
        if (isTaken) {
            m_functions[name] = m_at;
        }
        walkUntil(false, "}");
    }

    bool walkSimple(bool isTaken, bool isNegated) {
        if (peek().kind == Token::Kind::Operator) {
            refuse("unexpected " + quote(peek().text));
        }
        Command command;
        const bool declares = accept({"export", "declare", "local", "readonly"});
        while (peek().kind == Token::Kind::Word || peek().kind == Token::Kind::Redirection) {
            const Token& token = take();
            if (token.kind == Token::Kind::Redirection) {
                // A flag follows the end of a <PLACEHOLDER> that was never filled in.
                if (!peek().text.starts_with("--")) {
                    skipTarget();
                }
            } else if (command.empty() && assignmentLength(token.text) > 0) {
                walkAssignment(isTaken, token.text);
            } else if (isTaken && !declares) {
                std::ranges::move(m_variables.fields(token.text), std::back_inserter(command));
            }
        }
        if (command.empty()) {
            return !isNegated;
        }
        if (isOneOf(command[0], {"true", "false"})) {
            return (command[0] == "true") != isNegated;
        }
        follow(std::move(command));
        return m_isInCondition ? decide(std::nullopt) : !isNegated;
    }

    void skipTarget() {
        if (accept({"("})) {
            walkUntil(false, ")");
        } else if (peek().kind == Token::Kind::Word) {
            take();
        }
    }

    std::vector<std::string> takeArray() {
        std::vector<std::string> words;
        for (skip({"\n"}); peek().kind == Token::Kind::Word; skip({"\n"})) {
            words.push_back(take().text);
        }
        expect(")");
        return words;
    }

    void walkAssignment(bool isTaken, const std::string& word) {
        const std::size_t length = assignmentLength(word);
        const bool appends = word[length - 2] == '+';
        const bool isArray = length == word.size() && accept({"("});
        const std::vector<std::string> words =
            isArray ? takeArray() : std::vector{word.substr(length)};
        if (!isTaken) {
            return;
        }
        std::vector<std::string> items;
        for (const std::string& each : words) {
            std::ranges::move(isArray ? m_variables.fields(each)
                                      : std::vector{m_variables.joined(each)},
                              std::back_inserter(items));
        }
        std::vector<std::string>& variable = m_variables[word.substr(0, nameLength(word))];
        if (!appends || variable.empty()) {
            variable = std::move(items);
        } else if (isArray) {
            std::ranges::move(items, std::back_inserter(variable));
        } else {
            variable[0] += items[0];
        }
    }

    void call(const Position& body, Command words) {
        Arguments callers = std::exchange(m_variables.arguments(), {std::move(words)});
        const Position caller = std::exchange(m_at, body);
        walkList(true, {"}"});
        m_at = caller;
        m_variables.arguments() = std::move(callers);
    }

    void follow(Command command) {
        if (const auto function = m_functions.find(command[0]); function != m_functions.end()) {
            call(function->second, {command.begin() + 1, command.end()});
        } else if (const std::optional<std::string> script = scriptInside(command)) {
            m_effort.spend(script->size());
            walkText(*script, peek().line);
        } else if (isOneOf(command[0], {"source", "."})) {
            guess("the file that it sources was not read");
        } else if (command[0] == "unset") {
            for (const std::string& name : std::span(command).subspan(1)) {
                m_variables[name].clear();
            }
        } else if (command[0] == "shift") {
            m_variables.arguments().shift(
                command.size() > 1 ? evaluateArithmetic(command[1]).value_or(0) : 1);
        } else {
            m_reading.commands.push_back(std::move(command));
        }
    }

    Variables m_variables;
    std::map<std::string, Position> m_functions;
    Position m_at;
    int m_depth = 0;
    Effort m_effort;
    std::set<std::pair<int, std::string_view>> m_guessed; ///< By line and reason.
    bool m_isInCondition = false; ///< Elsewhere a command is taken to succeed.
    Reading m_reading;
};

} // namespace

Reading readScript(std::string_view script, const Environment& environment) {
    if (isBinary(script)) {
        throw InputError("it holds control characters, such as NUL, and so is not a text file",
                         "Name a launch script or a JSON config.");
    }
    return Walker(environment).read(script);
}

} // namespace weft::shell
