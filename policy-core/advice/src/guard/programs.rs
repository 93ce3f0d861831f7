//! What one simple command prints.

use policy_syntax::shell::{Redirection, split_name};

use super::Guard;
use super::words::{JudgedWord, Leak, after_options, has_any, has_letter};
use super::wrappers::wrapped;

const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ash", "ksh"];
const MAX_WRAPPERS: usize = 16;

fn base_name(program: &JudgedWord) -> &str {
    program.text.rsplit_once('/').map_or(&program.text, |(_, name)| name)
}

/// `NAME=value`, `NAME+=value` or `NAME[key]=value`.
fn is_assignment(word: &str) -> bool {
    let (_, rest) = split_name(word);
    rest.starts_with('=') || rest.starts_with("+=") || (rest.starts_with('[') && rest.contains("]="))
}

fn after_assignments(words: &[JudgedWord]) -> &[JudgedWord] {
    words.split_at(words.iter().take_while(|word| is_assignment(&word.text)).count()).1
}

/// `words` from the program that does the work, past `sudo`, `env A=1` and their like.
fn innermost(mut words: &[JudgedWord]) -> &[JudgedWord] {
    for _ in 0..MAX_WRAPPERS {
        let [program, arguments @ ..] = words else { break };
        let inner = match base_name(program) {
            "env" => Some(after_options(arguments, &["-u", "--unset", "-C", "--chdir"])),
            // `xargs echo` prints its input, as `xargs` alone does.
            "xargs" if has_any(arguments, &["echo", "printf"]) => None,
            other => wrapped(other, arguments),
        };
        match inner.map(after_assignments) {
            Some(inner) if !inner.is_empty() => words = inner,
            _ => break,
        }
    }
    words
}

impl Guard<'_> {
    pub(super) fn simple_command(
        &mut self,
        words: &[&str],
        redirections: &[Redirection<'_>],
        input: Option<&Leak>,
    ) -> Option<Leak> {
        let words: Vec<_> = words.iter().map(|written| self.word(written)).collect();
        let (assignments, words) = words.split_at(words.len() - after_assignments(&words).len());
        let Some((program, arguments)) = innermost(words).split_first() else {
            assignments.iter().for_each(|word| self.assign(word));
            return None;
        };
        let program = base_name(program);
        let fed = redirections.iter().find_map(|redirection| Some(redirection.body?.0));
        match program {
            "read" => {
                self.read(arguments, has_any(assignments, &["IFS=="]), input);
                None
            }
            "eval" => {
                self.script(&arguments.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "), input)
            }
            _ if SHELLS.contains(&program) => {
                let flag = arguments.chunks(1).position(|word| has_letter(word, "c"));
                let script = flag.and_then(|flag| after_options(arguments.split_at(flag).1, &["-o"]).first());
                self.script(script.map(|word| &*word.text).or(fed)?, input)
            }
            _ => self
                .printed_variables(program, arguments)
                .or_else(|| self.printed_by_code(program, arguments, fed))
                .or_else(|| self.filtered(program, arguments, input))
                .or_else(|| self.stored.get(&format!("{program}()")).cloned()),
        }
    }

    /// Records what `read` puts into its variables. With `IFS== read name value` on a listing of the
    /// environment, the first variable gets only names, which are harmless.
    fn read(&mut self, arguments: &[JudgedWord], splits_at_equals: bool, input: Option<&Leak>) {
        let names = after_options(arguments, &["-d", "-p", "-t", "-n"]);
        let first_is_name = splits_at_equals && names.len() > 1 && matches!(input, Some(Leak::Listing(_)));
        for (position, name) in names.iter().enumerate() {
            self.variables
                .insert(name.text.clone(), input.filter(|_| position > 0 || !first_is_name).cloned());
        }
    }

    /// Handles the programs and builtins whose job is to print or set variables.
    fn printed_variables(&mut self, program: &str, arguments: &[JudgedWord]) -> Option<Leak> {
        let listing = Some(Leak::Listing(format!("`{program}`")));
        let has = |wanted: &[&str]| has_any(arguments, wanted);
        let operands = after_options(arguments, &[]);
        match program {
            "env" | "printenv" if has(&["--help", "--version"]) => None,
            "env" if has(&["-i", "-", "--ignore-environment"]) => None,
            "env" => listing,
            "set" if arguments.is_empty() => listing,
            "printenv" | "export" | "declare" | "typeset" if operands.is_empty() => {
                listing.filter(|_| !has(&["-f", "-F", "-n"]))
            }
            "printenv" => self.named(operands),
            "export" | "declare" | "typeset" if has(&["-p"]) => self.named(operands),
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                operands.iter().for_each(|word| self.assign(word));
                None
            }
            "unset" => {
                self.variables.extend(operands.iter().map(|name| (name.text.clone(), None)));
                None
            }
            // In BSD's style, `e` adds each process's environment.
            "ps" => arguments
                .first()
                .filter(|style| style.text.contains('e') && style.text.chars().all(|c| "aefuwx".contains(c)))
                .and(listing),
            "printf" | "print" if has(&["-v"]) => None,
            "echo" | "printf" | "print" => arguments.iter().find_map(|word| word.leak.clone()),
            _ => None,
        }
    }

    fn named(&self, names: &[JudgedWord]) -> Option<Leak> {
        names.iter().find_map(|JudgedWord { text, .. }| match text.strip_prefix('$') {
            Some(pointer) => self.variable(self.indirect.get(pointer.trim_matches(['{', '}']))?),
            None => self.variable(text),
        })
    }
}
