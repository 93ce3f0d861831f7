//! Spots shell commands that would dump the environment or print a secret. It stops accidents, not
//! an adversary, and has no opinion on what it cannot parse.

use rable::{Node, NodeKind};

use crate::pattern;

/// A longer or deeper command is let through, since parsing it could take long.
const MAX_BYTES: usize = 64 << 10;
const MAX_NESTING: usize = 12;
const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ash", "ksh"];
const DUMPS: &str = "would print the whole environment";

pub(super) struct Guard<'a> {
    pub is_secret: &'a dyn Fn(&str) -> bool,
    pub depth: usize,
}

/// A word as the command sees it, with expansions left as they are written.
fn unquoted(word: &Node) -> String {
    let NodeKind::Word { value, .. } = &word.kind else { return String::new() };
    let (mut text, mut quote, mut characters) = (String::new(), None, value.chars());
    while let Some(c) = characters.next() {
        match c {
            '\\' if quote != Some('\'') => text.extend(characters.next()),
            '\'' | '"' if quote.is_none_or(|open| open == c) => quote = quote.xor(Some(c)),
            _ => text.push(c),
        }
    }
    text
}

fn children(node: &Node) -> Vec<&Node> {
    use NodeKind::*;
    match &node.kind {
        Word { parts, .. } | Array { elements: parts } => parts.iter().collect(),
        Command { assignments, words, redirects } => {
            assignments.iter().chain(words).chain(redirects).collect()
        }
        Pipeline { commands, .. } => commands.iter().collect(),
        List { items } => items.iter().map(|item| &item.command).collect(),
        If { condition, then_body, else_body, redirects } => {
            [&**condition, then_body].into_iter().chain(else_body.as_deref()).chain(redirects).collect()
        }
        While { condition, body, redirects } | Until { condition, body, redirects } => {
            [&**condition, body].into_iter().chain(redirects).collect()
        }
        For { words, body, redirects, .. } | Select { words, body, redirects, .. } => {
            words.iter().flatten().chain([&**body]).chain(redirects).collect()
        }
        Case { word, patterns, redirects } => [&**word]
            .into_iter()
            .chain(patterns.iter().filter_map(|arm| arm.body.as_ref()))
            .chain(redirects)
            .collect(),
        ForArith { body, redirects, .. } | Subshell { body, redirects } | BraceGroup { body, redirects } => {
            [&**body].into_iter().chain(redirects).collect()
        }
        Function { body: inner, .. }
        | Coproc { command: inner, .. }
        | Redirect { target: inner, .. }
        | CommandSubstitution { command: inner, .. }
        | ProcessSubstitution { command: inner, .. }
        | Negation { pipeline: inner }
        | Time { pipeline: inner, .. } => vec![inner],
        _ => Vec::new(),
    }
}

/// `echo "$TOKEN" | docker login --password-stdin` is the careful way, and shows nothing.
fn swallows_a_secret(command: &Node) -> bool {
    children(command).into_iter().any(|word| matches!(&*unquoted(word), "--password-stdin" | "--with-token"))
}

fn names_an_environ(word: &str) -> bool {
    pattern::matches(b"/proc/*/environ", word.trim_start_matches("if=").as_bytes())
}

/// Skips leading options, and the value of each one in `with_value`.
fn after_options<'w>(mut words: &'w [String], with_value: &[&str]) -> &'w [String] {
    while let [option, rest @ ..] = words
        && option.starts_with('-')
    {
        words = if with_value.contains(&&**option) { rest.get(1..).unwrap_or_default() } else { rest };
    }
    words
}

impl Guard<'_> {
    /// Why `script` must not run.
    pub(super) fn script(&self, script: &str) -> Option<String> {
        let nesting = script.bytes().scan(0usize, |open, byte| {
            *open = (*open + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            Some(*open)
        });
        if script.len() > MAX_BYTES || self.depth + nesting.max().unwrap_or(0) > MAX_NESTING {
            return None;
        }
        let inner = Guard { depth: self.depth + 1, ..*self };
        rable::parse(script, true).ok()?.iter().find_map(|node| inner.node(node))
    }

    fn node(&self, node: &Node) -> Option<String> {
        let own = match &node.kind {
            NodeKind::Pipeline { commands, .. }
                if commands.len() == 2 && commands.last().is_some_and(swallows_a_secret) =>
            {
                return None;
            }
            NodeKind::Command { words, redirects, .. } => {
                self.command(&words.iter().map(unquoted).collect::<Vec<_>>(), words, redirects)
            }
            NodeKind::Redirect { target, .. } if names_an_environ(&unquoted(target)) => {
                Some(format!("reading /proc/PID/environ {DUMPS}"))
            }
            _ => None,
        };
        own.or_else(|| children(node).into_iter().find_map(|child| self.node(child)))
    }

    /// A secret that `word` expands to. `${X:+set}` and `${#X}` show nothing of it.
    fn expanded_secret(&self, word: &Node) -> Option<String> {
        match &word.kind {
            NodeKind::ParamExpansion { param, op, .. } => {
                (!op.as_deref().is_some_and(|op| op.ends_with('+')) && (self.is_secret)(param))
                    .then(|| param.clone())
            }
            NodeKind::Word { parts, .. } => parts.iter().find_map(|part| self.expanded_secret(part)),
            NodeKind::Redirect { op, target, .. } if op == "<<<" => self.expanded_secret(target),
            NodeKind::HereDoc { content, quoted: false, .. } => {
                let names = content.split('$').skip(1).filter_map(|rest| {
                    rest.trim_start_matches('{')
                        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                        .next()
                });
                names.into_iter().find(|name| (self.is_secret)(name)).map(str::to_owned)
            }
            _ => None,
        }
    }

    /// `words` is the end of `nodes`, unquoted.
    fn command(&self, words: &[String], nodes: &[Node], redirects: &[Node]) -> Option<String> {
        let (program, arguments) = words.split_first()?;
        let program = program.rsplit('/').next()?;
        let has = |wanted: &[&str]| arguments.iter().any(|argument| wanted.contains(&&**argument));
        let run = |rest: &[String]| {
            (nodes.len() - words.len() < 64).then(|| self.command(rest, nodes, redirects)).flatten()
        };
        let (dump, prints) = (
            || Some(format!("`{program}` {DUMPS}")),
            |name: String| format!("`{program}` would print the secret {name}"),
        );
        let named = |names: &[String]| names.iter().find(|name| (self.is_secret)(name)).cloned().map(prints);
        let operands = after_options(arguments, &[]);
        match program {
            "command" if has(&["-v", "-V"]) => None,
            "sudo" | "doas" | "nice" | "command" | "builtin" | "exec" | "nohup" | "busybox" | "stdbuf"
            | "setsid" | "xargs" | "watch" => run(after_options(arguments, &["-u", "-g", "-n", "-I"])),
            "timeout" => run(after_options(arguments, &["-s", "-k"]).get(1..)?),
            "env" => {
                let rest = after_options(arguments, &["-u", "--unset", "-C", "--chdir"]);
                match rest.iter().position(|word| !word.contains('=')).and_then(|command| rest.get(command..))
                {
                    Some(command) => run(command),
                    None if has(&["-i", "-", "--ignore-environment", "--help", "--version"]) => None,
                    None => dump(),
                }
            }
            "printenv" if has(&["--help", "--version"]) => None,
            "printenv" | "export" if operands.is_empty() && !has(&["-f", "-n"]) => dump(),
            "printenv" => named(operands),
            "set" if arguments.is_empty() => dump(),
            "declare" | "typeset" if operands.is_empty() && !has(&["-f", "-F"]) => dump(),
            "declare" | "typeset" | "export" if has(&["-p"]) => named(operands),
            "ps" if arguments
                .first()
                .is_some_and(|style| style.contains('e') && style.chars().all(|c| "aefuwx".contains(c))) =>
            {
                dump()
            }
            "echo" | "printf" | "print" if has(&["-v"]) => None,
            "echo" | "printf" | "print" => {
                nodes.iter().find_map(|word| self.expanded_secret(word)).map(prints)
            }
            "eval" => self.script(&arguments.join(" ")),
            _ if SHELLS.contains(&program) => {
                let flag = arguments
                    .iter()
                    .position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'));
                let fed = redirects.iter().find_map(|redirect| match &redirect.kind {
                    NodeKind::HereDoc { content, .. } => Some(content),
                    _ => None,
                });
                self.script(
                    flag.and_then(|flag| after_options(arguments.get(flag..)?, &["-o"]).first()).or(fed)?,
                )
            }
            _ if program == "node" || program.starts_with("python") => {
                let whole =
                    ["log(process.env)", "stringify(process.env", "print(os.environ)", "(dict(os.environ))"];
                let is_dump =
                    |code: &String| code == "process.env" || whole.iter().any(|call| code.contains(call));
                arguments.iter().any(is_dump).then(dump).flatten()
            }
            _ if program != "git" && arguments.iter().any(|word| names_an_environ(word)) => {
                Some(format!("reading /proc/PID/environ {DUMPS}"))
            }
            "cat" | "tee" | "base64" | "xxd" | "od" | "rev" | "head" | "tail" => {
                redirects.iter().find_map(|redirect| self.expanded_secret(redirect)).map(prints)
            }
            _ => None,
        }
    }
}
