//! Reads of the environment in shell scripts and Dockerfiles: each `$NAME` that is not the script's own.

use std::ops::Range;

use policy_rules::pattern;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clues::FileClues;
use super::language::Language;
use super::syntax::{last_word, word};

/// The shell sets these itself.
const SET_BY_SHELL: &str = "_ BASH BASH_* BASHPID COLUMNS COMP_* COMPREPLY DIRSTACK EPOCHREALTIME EPOCHSECONDS \
    EUID FUNCNAME GROUPS HOSTNAME HOSTTYPE IFS LINENO MACHTYPE MAPFILE OLDPWD OPTARG OPTIND OSTYPE PIPESTATUS \
    PPID RANDOM REPLY SECONDS SHLVL SRANDOM UID ZSH_VERSION";

/// One `$NAME`. The name is absent for `${!indirect}`.
struct Expansion<'a> {
    at: usize,
    name: Option<&'a str>,
    /// Whether the script allows for the variable being unset, as in `${NAME:-default}` or `[ -z "$NAME" ]`.
    is_optional: bool,
    is_in_function: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Single,
    Double,
    /// A `$(…)`, in which quoting starts afresh.
    Command,
}

struct HereDocument<'a> {
    end: &'a str,
    expands: bool,
}

/// Follows quotes and here-documents from line to line.
#[derive(Default)]
struct Lexer<'a> {
    quoting: Vec<Quoting>,
    here_document: Option<HereDocument<'a>>,
    is_in_function: bool,
    expansions: Vec<Expansion<'a>>,
}

impl<'a> Lexer<'a> {
    /// Notes the expansions of the line at `start`, and returns the part of it that may hold commands.
    fn line(&mut self, start: usize, line: &'a str) -> &'a str {
        if let Some(HereDocument { end, expands }) = self.here_document {
            if line.trim() == end {
                self.here_document = None;
            } else if expands {
                for (at, _) in line.match_indices('$').filter(|(at, _)| !line[..*at].ends_with('\\')) {
                    self.expansion(start, line, at);
                }
            }
            return "";
        }
        let header = line.trim_end().trim_end_matches(['{', ' ']);
        if line.starts_with("function ")
            || (header.ends_with("()") && !header.contains([' ', '=']) || header.ends_with(" ()"))
        {
            self.is_in_function = true;
        } else if line.starts_with('}') {
            self.is_in_function = false;
        }
        let mut characters = line.char_indices();
        while let Some((at, c)) = characters.next() {
            let (before, rest) = line.split_at(at);
            match (self.quoting.last(), c) {
                (Some(Quoting::Single), '\'')
                | (Some(Quoting::Double), '"')
                | (Some(Quoting::Command), ')') => {
                    self.quoting.pop();
                }
                (Some(Quoting::Single), _) => {}
                (_, '\\') => {
                    characters.next();
                }
                (_, '$') if rest.starts_with("$(") => {
                    characters.next();
                    self.quoting.push(Quoting::Command);
                }
                (_, '$') => self.expansion(start, line, at),
                (Some(Quoting::Double), _) => {}
                (Some(Quoting::Command), '(') => self.quoting.push(Quoting::Command),
                (_, '\'') => self.quoting.push(Quoting::Single),
                (_, '"') => self.quoting.push(Quoting::Double),
                (_, '#') if before.is_empty() || before.ends_with(char::is_whitespace) => return before,
                (_, '<') if rest.starts_with("<<") && !before.ends_with('<') => self.open_here_document(rest),
                _ => {}
            }
        }
        line
    }

    fn open_here_document(&mut self, operator: &'a str) {
        let marker = operator.trim_start_matches("<<").trim_start_matches(['-', ' ']);
        let (end, _) = word(marker.trim_start_matches(['\'', '"', '\\']));
        if end.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            self.here_document = Some(HereDocument { end, expands: marker.starts_with(end) });
        }
    }

    fn expansion(&mut self, start: usize, line: &'a str, at: usize) {
        let after = &line[at + 1..];
        let braced = after.strip_prefix('{');
        let (name, rest) = word(braced.map_or(after, |inner| inner.trim_start_matches(['#', '!'])));
        if !name.starts_with(|c: char| !c.is_ascii_digit()) || line[..at].ends_with('$') {
            return;
        }
        let is_indirect = after.starts_with("{!") && !rest.starts_with('[');
        let has_default = braced.is_some() && rest.trim_start_matches(':').starts_with(['-', '=', '?', '+']);
        let test = line[..at].trim_end_matches(['"', ' ']);
        self.expansions.push(Expansion {
            at: start + at,
            name: (!is_indirect).then_some(name),
            is_optional: has_default || test.ends_with("-z") || test.ends_with("-n"),
            is_in_function: self.is_in_function,
        });
    }
}

/// The words of a command, from its name on.
fn command_words(command: &str) -> impl Iterator<Item = &str> {
    let is_lead = |word: &&str| {
        matches!(*word, "while" | "until" | "do" | "then" | "else" | "if" | "!" | "{") || word.contains('=')
            // The second half of `IFS=" "`.
            || matches!(*word, "\"" | "'")
    };
    command.split_whitespace().skip_while(is_lead)
}

/// The names that a command gives a value.
fn assigned(command: &str, language: Language) -> Vec<&str> {
    let mut names = Vec::new();
    for (at, _) in command.match_indices('=') {
        let target = command[..at].trim_end_matches('+');
        let array = target
            .strip_suffix(']')
            .and_then(|index| super::syntax::before(index, index.len()).rsplit_once('['));
        let (before, name) = last_word(array.map_or(target, |(array, _)| array));
        if before.is_empty() || before.ends_with([' ', '\t', '(', ')']) {
            names.push(name);
        }
    }
    let mut words = command_words(command);
    let count = match words.next() {
        Some("read" | "local" | "declare" | "typeset" | "mapfile" | "readarray" | "getopts") => usize::MAX,
        Some("for" | "select") => 1,
        Some("printf") if words.next() == Some("-v") => 1,
        Some(keyword) if language == Language::Dockerfile => {
            usize::from(keyword.eq_ignore_ascii_case("ARG") || keyword.eq_ignore_ascii_case("ENV"))
        }
        _ => 0,
    };
    names.extend(words.take(count).map(|name| word(name).0));
    names.retain(|name| !name.is_empty());
    names
}

/// Whether `expansion` reads a value from the environment, and not one that the script set. `assignment` is
/// the span of the first command that assigns `name`.
fn is_inherited(expansion: &Expansion<'_>, name: &str, assignment: Option<&Range<usize>>) -> bool {
    let is_customary =
        !name.contains(char::is_lowercase) || name.ends_with("_proxy") || name.starts_with("npm_");
    match assignment {
        None => is_customary || expansion.is_optional,
        // As in `PATH=$PATH:bin`.
        Some(assignment) if assignment.contains(&expansion.at) => is_customary,
        // A read before the assignment is inherited, except in a function, which may be called after it.
        Some(assignment) => {
            is_customary
                && expansion.at < assignment.start
                && (expansion.is_optional || !expansion.is_in_function)
        }
    }
}

pub(super) fn sweep(text: &str, language: Language) -> FileClues<'_> {
    let (mut lexer, mut clues) = (Lexer::default(), FileClues::default());
    let mut assignments = FxHashMap::default();
    let mut line_start = 0;
    for line in text.split_inclusive('\n') {
        let mut start = line_start;
        for command in lexer.line(line_start, line).split([';', '|', '&']) {
            for name in assigned(command, language) {
                assignments.entry(name).or_insert(start..start + command.len());
            }
            if matches!(command_words(command).next(), Some("source" | ".")) {
                let path = command_words(command).filter(|word| !word.contains('>')).last();
                clues.sourced.extend(path.map(|path| path.trim_matches(['"', '\''])));
            }
            start += command.len() + 1;
        }
        line_start += line.len();
    }

    let set_by_shell: Vec<_> = SET_BY_SHELL.split_whitespace().collect();
    let mut inherited = FxHashSet::default();
    for expansion in &lexer.expansions {
        let Some(name) = expansion.name else {
            clues.read(expansion.at, None);
            continue;
        };
        if is_inherited(expansion, name, assignments.get(name))
            && !pattern::listed(&set_by_shell, name.as_bytes())
        {
            inherited.insert(name);
            clues.read(expansion.at, Some(name));
        }
    }
    clues.assigned = assignments.into_keys().filter(|name| !inherited.contains(name)).collect();
    clues
}

#[cfg(test)]
mod tests {
    use super::super::names_in;

    #[test]
    fn a_scripts_own_variables_are_left_out() {
        let script = r#"
report() {
  echo "$LATER $A"
}
LATER=1; echo $LATER
case $1 in -v) VERBOSE=1 ;; esac
printf -v STAMP '%s' "$VERBOSE"; IFS=" " read -a ROWS < file; TABLE[x]=1
echo "$STAMP ${ROWS[0]} ${TABLE[x]} $(awk '{
  print $NF }' "$B")"
cat <<'END'
$QUOTED
END
cat <<END
it's $C, not \$ESCAPED
END
"#;
        assert_eq!(names_in(&[("a.sh", script)]), "A B C");
    }

    #[test]
    fn a_name_that_is_read_before_it_is_set_is_inherited() {
        let script = "A=${A:-1}\nB=$B:bin\nif [ -z \"$C\" ]; then C=1; fi\necho $http_proxy";
        assert_eq!(names_in(&[("a.sh", script)]), "A B C http_proxy");
    }

    #[test]
    fn scripts_share_their_variables_with_what_they_source() {
        let files = [
            ("lib/common.sh", "RED=31\necho $TARGET"),
            ("deploy.sh", ". \"$(dirname \"$0\")/lib/common.sh\"\nTARGET=prod\necho $RED $A"),
        ];
        assert_eq!(names_in(&files), "A");
        assert_eq!(names_in(&[files[0], ("other.sh", "echo $RED")]), "RED TARGET");
    }
}
