//! Spots shell commands that would show the model the environment or a secret. It follows each secret
//! through variables, pipes and redirections, and objects only if it ends in the command's output.
//! It stops accidents, not an adversary, and has no opinion on what it cannot parse.

mod code;
mod filters;
mod programs;
#[cfg(test)]
mod tests;
mod words;
mod wrappers;

use std::collections::BTreeMap;

use policy_apply::hook;
use policy_rules::policy::Policy;
use policy_secrets::secret::secrecy;
use policy_syntax::shell::{self, Command, Form, Nest, Redirection};
use policy_types::environment::Variable;
use policy_types::failure::Result;
use policy_types::interface::{HookAnswer, HookCall};

use words::Leak;

/// A command that is longer or more deeply nested than these limits is let through: parsing it could be slow.
const MAX_BYTES: usize = 64 << 10;
const MAX_NESTING: usize = 12;

/// Answers one hook event, with the guard on its shell commands.
pub fn hook(policy: &Policy, call: &HookCall) -> Result<HookAnswer> {
    hook::answer(call, |command| guard(policy, command, call))
}

/// Why the shell `command` of a hook event must not run.
fn guard(policy: &Policy, command: &str, call: &HookCall) -> Result<Option<String>> {
    let variables = call.environment.unpack()?;
    // The shell may have variables that the hook cannot see. Those are judged by their name alone.
    let is_secret = |name: &str| {
        let is_unseen = !name.contains(char::is_lowercase)
            && variables.iter().all(|variable| variable.name != name.as_bytes());
        call.secrets.iter().any(|secret| secret.name == name)
            || (is_unseen
                && secrecy(policy, Variable { name: name.as_bytes(), value: b"any-password-42" }).is_some())
    };
    let known = call
        .secrets
        .iter()
        .map(|secret| format!("{}={}", secret.name, String::from_utf8_lossy(&secret.value)));
    // Claude Code hides this variable from its hooks, so the shell is assumed to have it.
    let lines = known.chain(["CLAUDE_CODE_OAUTH_TOKEN=".into()]);
    let lines: Vec<_> = lines.map(|line| line.to_lowercase()).collect();
    Ok(objection(command, &is_secret, &lines).map(|why| {
        format!("{why}. To see which variables are set, and their lengths, run `envsieve probe`.")
    }))
}

/// Why `script` must not run. `secret_lines` are the lines of `env` that hold a secret.
fn objection(script: &str, is_secret: &dyn Fn(&str) -> bool, secret_lines: &[String]) -> Option<String> {
    let mut guard = Guard {
        is_secret,
        secret_lines,
        variables: BTreeMap::new(),
        indirect: BTreeMap::new(),
        stored: BTreeMap::new(),
        on_stderr: None,
        depth: 0,
    };
    Some(match guard.script(script, None).or(guard.on_stderr)? {
        Leak::Listing(source) => format!("{source} would print the whole environment"),
        Leak::Secret(name) => format!("this would print the secret {name}"),
    })
}

/// Follows secrets through a script. Each method that takes a command returns what its standard output would
/// leak, and takes as `input` what its standard input holds.
struct Guard<'a> {
    is_secret: &'a dyn Fn(&str) -> bool,
    secret_lines: &'a [String],
    /// What the script has put into each of its variables. `None` is harmless.
    variables: BTreeMap<String, Option<Leak>>,
    /// Each variable that holds the name of a secret, and that name. `${!variable}` would read the secret.
    indirect: BTreeMap<String, String>,
    /// Leaks that the script has written to a file, by path, or that a function prints, by `name()`.
    stored: BTreeMap<String, Leak>,
    /// A leak written to standard error or the terminal, where no pipe or substitution captures it.
    on_stderr: Option<Leak>,
    depth: usize,
}

impl Guard<'_> {
    fn script(&mut self, script: &str, input: Option<&Leak>) -> Option<Leak> {
        if script.len() > MAX_BYTES || self.depth > MAX_NESTING {
            return None;
        }
        let commands = shell::parse(script)?;
        self.depth += 1;
        let output = self.sequence(&commands, input);
        self.depth -= 1;
        output
    }

    /// The first leak of `commands`. The rest are still visited, since a later one may leak to standard error.
    fn sequence(&mut self, commands: &[Command<'_>], input: Option<&Leak>) -> Option<Leak> {
        let mut output = None;
        for command in commands {
            output = output.or(self.command(command, input));
        }
        output
    }

    fn command(
        &mut self,
        Command { form, redirections }: &Command<'_>,
        input: Option<&Leak>,
    ) -> Option<Leak> {
        let input = self.redirected_input(redirections, input);
        let output = match form {
            Form::Simple(words) => self.simple_command(words, redirections, input.as_ref()),
            Form::Pipeline(commands) => {
                let mut passed = input;
                for command in commands {
                    passed = self.command(command, passed.as_ref());
                }
                passed
            }
            Form::Function(name, body) => {
                let printed = self.command(body, None);
                self.stored.extend(printed.map(|leak| (format!("{name}()"), leak)));
                None
            }
            Form::For(variable, words, body) => {
                self.loop_over(variable, words);
                self.sequence(body, input.as_ref())
            }
            Form::Compound(commands) => self.sequence(commands, input.as_ref()),
        };
        self.redirected_output(redirections, output?)
    }

    fn loop_over(&mut self, variable: &str, words: &[&str]) {
        let words: Vec<_> = words.iter().map(|word| self.word(word)).collect();
        if let Some(named) = words.iter().find(|word| self.variable(&word.text).is_some()) {
            self.indirect.insert(variable.into(), named.text.clone());
        }
        self.variables.insert(variable.into(), words.into_iter().find_map(|word| word.leak));
    }

    fn redirected_input(&mut self, redirections: &[Redirection<'_>], piped: Option<&Leak>) -> Option<Leak> {
        let mut input = piped.cloned();
        for Redirection { operator, target, body, .. } in redirections {
            match (*operator, body) {
                ("<<<", _) => input = self.word(target).leak,
                ("<", _) => {
                    let file = self.word(target);
                    input = self.content_of(&file);
                }
                (_, Some((body, true))) => input = self.expanded(Some(Nest::HereDocument), body),
                _ => {}
            }
        }
        input
    }

    /// Returns `leak` if standard output is not redirected. Otherwise records where it goes.
    fn redirected_output(&mut self, redirections: &[Redirection<'_>], leak: Leak) -> Option<Leak> {
        let last =
            redirections.iter().rfind(|one| matches!(one.descriptor, "" | "1") && one.operator.contains('>'));
        let Some(last) = last else { return Some(leak) };
        let target = shell::unquoted(last.target);
        match (last.operator, &*target) {
            (">&", "1") | (_, "/dev/stdout" | "/dev/fd/1") => return Some(leak),
            (">&", "2") | (_, "/dev/stderr" | "/dev/fd/2" | "/dev/tty") => self.on_stderr = Some(leak),
            (_, "/dev/null") => {}
            _ => drop(self.stored.insert(target, leak)),
        }
        None
    }
}
