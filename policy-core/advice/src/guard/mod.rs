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
use policy_types::environment::Variable;
use policy_types::failure::Result;
use policy_types::interface::{HookAnswer, HookCall};
use rable::{Node, NodeKind};

use words::{Leak, unquoted};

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

fn deepest_nesting(script: &str) -> usize {
    let (mut open, mut deepest) = (0usize, 0);
    for byte in script.bytes() {
        match byte {
            b'(' => open += 1,
            b')' => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

fn redirections(node: &Node) -> &[Node] {
    use NodeKind::*;
    match &node.kind {
        Command { redirects, .. }
        | If { redirects, .. }
        | While { redirects, .. }
        | Until { redirects, .. }
        | For { redirects, .. }
        | ForArith { redirects, .. }
        | Select { redirects, .. }
        | Case { redirects, .. }
        | Subshell { redirects, .. }
        | BraceGroup { redirects, .. } => redirects,
        _ => &[],
    }
}

/// The commands inside a compound one, which share its input and output.
fn inner_commands(node: &Node) -> Vec<&Node> {
    use NodeKind::*;
    match &node.kind {
        List { items } => items.iter().map(|item| &item.command).collect(),
        If { condition, then_body, else_body, .. } => {
            [&**condition, then_body].into_iter().chain(else_body.as_deref()).collect()
        }
        While { condition, body, .. } | Until { condition, body, .. } => vec![condition, body],
        Case { patterns, .. } => patterns.iter().filter_map(|arm| arm.body.as_ref()).collect(),
        For { body, .. }
        | ForArith { body, .. }
        | Select { body, .. }
        | Subshell { body, .. }
        | BraceGroup { body, .. }
        | Negation { pipeline: body }
        | Time { pipeline: body, .. } => vec![body],
        _ => Vec::new(),
    }
}

impl Guard<'_> {
    fn script(&mut self, script: &str, input: Option<&Leak>) -> Option<Leak> {
        if script.len() > MAX_BYTES || self.depth + deepest_nesting(script) > MAX_NESTING {
            return None;
        }
        let nodes = rable::parse(script, true).ok()?;
        self.depth += 1;
        let output = self.sequence(&nodes, input);
        self.depth -= 1;
        output
    }

    /// The first leak of `nodes`. The rest are still visited, since a later one may leak to standard error.
    fn sequence<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n Node>,
        input: Option<&Leak>,
    ) -> Option<Leak> {
        let mut output = None;
        for node in nodes {
            output = output.or(self.node(node, input));
        }
        output
    }

    fn node(&mut self, node: &Node, input: Option<&Leak>) -> Option<Leak> {
        let redirects = redirections(node);
        let input = self.redirected_input(redirects, input);
        let output = match &node.kind {
            NodeKind::Command { assignments, words, .. } => {
                self.simple_command(assignments, words, redirects, input.as_ref())
            }
            NodeKind::Pipeline { commands, .. } => {
                let mut passed = input;
                for command in commands {
                    passed = self.node(command, passed.as_ref());
                }
                passed
            }
            NodeKind::Function { name, body } => {
                let printed = self.node(body, None);
                self.stored.extend(printed.map(|leak| (format!("{name}()"), leak)));
                None
            }
            NodeKind::For { var, words: Some(words), .. } => {
                self.loop_over(var, words);
                self.sequence(inner_commands(node), input.as_ref())
            }
            _ => self.sequence(inner_commands(node), input.as_ref()),
        };
        self.redirected_output(redirects, output?)
    }

    fn loop_over(&mut self, variable: &str, words: &[Node]) {
        let words: Vec<_> = words.iter().map(|word| self.word(word)).collect();
        if let Some(named) = words.iter().find(|word| self.variable(&word.text).is_some()) {
            self.indirect.insert(variable.into(), named.text.clone());
        }
        self.variables.insert(variable.into(), words.into_iter().find_map(|word| word.leak));
    }

    fn redirected_input(&mut self, redirects: &[Node], piped: Option<&Leak>) -> Option<Leak> {
        let mut input = piped.cloned();
        for redirect in redirects {
            match &redirect.kind {
                NodeKind::Redirect { op, target, .. } if op == "<<<" => input = self.word(target).leak,
                NodeKind::Redirect { op, target, .. } if op == "<" => {
                    let file = self.word(target);
                    input = self.content_of(&file);
                }
                NodeKind::HereDoc { content, quoted: false, .. } => input = self.mentioned_in(content),
                _ => {}
            }
        }
        input
    }

    /// Returns `leak` if standard output is not redirected. Otherwise records where it goes.
    fn redirected_output(&mut self, redirects: &[Node], leak: Leak) -> Option<Leak> {
        let last = redirects.iter().rev().find_map(|redirect| match &redirect.kind {
            NodeKind::Redirect { op, target, fd: -1 | 1, varfd: None } if op.contains('>') => {
                Some((op, unquoted(target)))
            }
            _ => None,
        });
        let Some((op, target)) = last else { return Some(leak) };
        match (&**op, &*target) {
            (">&", "1") | (_, "/dev/stdout" | "/dev/fd/1") => return Some(leak),
            (">&", "2") | (_, "/dev/stderr" | "/dev/fd/2" | "/dev/tty") => self.on_stderr = Some(leak),
            (_, "/dev/null") => {}
            _ => drop(self.stored.insert(target, leak)),
        }
        None
    }
}
