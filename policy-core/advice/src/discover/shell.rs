//! Reads of the environment in shell scripts and Dockerfiles: each `$NAME` that is not the script's own.

use std::ops::Range;

use policy_rules::pattern;
use policy_syntax::shell::{Kind, Lexer, Nest, Parameter, Token};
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
}

impl<'a> Expansion<'a> {
    /// The expansion that `token` starts, if any. Its range counts from `offset` in `text`.
    fn of(text: &'a str, offset: usize, token: &Token) -> Option<Self> {
        if !matches!(token.kind, Kind::Variable | Kind::Open(Nest::Braces | Nest::QuotedBraces)) {
            return None;
        }
        let at = offset + token.range.start;
        let Parameter { name, is_indirect, if_unset, .. } = Parameter::read(&text[at..])?;
        let test = text[..at].trim_end_matches(['"', ' ']);
        let is_optional = if_unset.is_some() || test.ends_with("-z") || test.ends_with("-n");
        Some(Self { at, name: (!is_indirect).then_some(name), is_optional })
    }
}

/// The expansions of `text`, and the parts of it that are neither comments nor here-documents.
fn expansions_and_code(text: &str) -> (Vec<Expansion<'_>>, Vec<Range<usize>>) {
    let (mut expansions, mut code) = (Vec::new(), Vec::<Range<usize>>::new());
    for token in Lexer::new(text.as_bytes()) {
        expansions.extend(Expansion::of(text, 0, &token));
        match (token.kind, code.last_mut()) {
            (Kind::Comment | Kind::Body { expands: false }, _) => {}
            (Kind::Body { expands: true }, _) => {
                let body = Lexer::inside(Some(Nest::HereDocument), text[token.range.clone()].as_bytes());
                expansions.extend(body.filter_map(|inner| Expansion::of(text, token.range.start, &inner)));
            }
            (_, Some(last)) if last.end == token.range.start => last.end = token.range.end,
            _ => code.push(token.range),
        }
    }
    (expansions, code)
}

fn starts_function(line: &str) -> bool {
    let header = line.trim_end().trim_end_matches(['{', ' ']);
    line.starts_with("function ")
        || header.ends_with("()") && !header.contains([' ', '='])
        || header.ends_with(" ()")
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
fn is_inherited(
    expansion: &Expansion<'_>,
    name: &str,
    assignment: Option<&Range<usize>>,
    is_in_function: bool,
) -> bool {
    let is_customary =
        !name.contains(char::is_lowercase) || name.ends_with("_proxy") || name.starts_with("npm_");
    match assignment {
        None => is_customary || expansion.is_optional,
        // As in `PATH=$PATH:bin`.
        Some(assignment) if assignment.contains(&expansion.at) => is_customary,
        // A read before the assignment is inherited, except in a function, which may be called after it.
        Some(assignment) => {
            is_customary && expansion.at < assignment.start && (expansion.is_optional || !is_in_function)
        }
    }
}

pub(super) fn sweep(text: &str, language: Language) -> FileClues<'_> {
    let ((expansions, code), mut clues) = (expansions_and_code(text), FileClues::default());
    let mut assignments = FxHashMap::default();
    // Where each function starts (`true`) and ends.
    let mut functions = vec![(0, false)];
    for Range { mut start, end } in code {
        for line in text[start..end].split_inclusive('\n') {
            if line.starts_with('}') || starts_function(line) {
                functions.push((start, !line.starts_with('}')));
            }
            for command in line.split([';', '|', '&']) {
                for name in assigned(command, language) {
                    assignments.entry(name).or_insert(start..start + command.len());
                }
                if matches!(command_words(command).next(), Some("source" | ".")) {
                    let path = command_words(command).filter(|word| !word.contains('>')).last();
                    clues.sourced.extend(path.map(|path| path.trim_matches(['"', '\''])));
                }
                start += command.len() + 1;
            }
            // No separator follows a line's last command.
            start -= 1;
        }
    }

    let set_by_shell: Vec<_> = SET_BY_SHELL.split_whitespace().collect();
    let mut inherited = FxHashSet::default();
    for expansion in &expansions {
        let Some(name) = expansion.name else {
            clues.read(expansion.at, None);
            continue;
        };
        #[expect(
            clippy::indexing_slicing,
            reason = "the first entry is at 0, and so never after an expansion"
        )]
        let (_, is_in_function) = functions[functions.partition_point(|&(at, _)| at <= expansion.at) - 1];
        if is_inherited(expansion, name, assignments.get(name), is_in_function)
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
