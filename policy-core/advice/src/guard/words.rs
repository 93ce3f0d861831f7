//! The words of a command, and what they expand to.

use policy_rules::pattern;
use rable::{Node, NodeKind};

use super::Guard;

/// What some text would give away.
#[derive(Debug, Clone)]
pub(super) enum Leak {
    /// `NAME=value` lines of the whole environment. The string describes their source, for the message.
    Listing(String),
    /// The value of the variable with this name.
    Secret(String),
}

/// One word of a command.
pub(super) struct Word {
    /// Without quotes, and with expansions left as they are written.
    pub text: String,
    pub leak: Option<Leak>,
}

pub(super) fn unquoted(word: &Node) -> String {
    let NodeKind::Word { value, .. } = &word.kind else { return String::new() };
    let (mut text, mut quote, mut characters) = (String::new(), None, value.chars());
    while let Some(c) = characters.next() {
        match c {
            '\\' if quote != Some('\'') => text.extend(characters.next()),
            '\'' | '"' if quote == Some(c) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(c),
            _ => text.push(c),
        }
    }
    text
}

/// The name that `text` starts with, and the rest.
pub(super) fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// Skips leading options, and the value of each one in `with_value`.
pub(super) fn after_options<'w>(mut words: &'w [Word], with_value: &[&str]) -> &'w [Word] {
    loop {
        words = match words {
            [option, _, rest @ ..] if with_value.contains(&&*option.text) => rest,
            [option, rest @ ..] if option.text.starts_with('-') => rest,
            _ => return words,
        };
    }
}

pub(super) fn has_any(words: &[Word], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&&*word.text))
}

/// Whether one of `letters` is among the short options, alone or in a group such as `-qi`.
pub(super) fn has_letter(words: &[Word], letters: &str) -> bool {
    let mut groups = words.iter().filter_map(|word| word.text.strip_prefix('-'));
    groups.any(|group| {
        group.chars().all(|c| c.is_ascii_alphanumeric()) && group.contains(|c| letters.contains(c))
    })
}

/// The value of an option, whether it is written `-d x`, `-dx`, `--long x` or `--long=x`.
pub(super) fn option_value<'w>(words: &'w [Word], short: &str, long: &str) -> Option<&'w str> {
    words.iter().enumerate().find_map(|(position, Word { text, .. })| {
        if text == short || text == long {
            return words.get(position + 1).map(|value| &*value.text);
        }
        text.strip_prefix(long).and_then(|rest| rest.strip_prefix('=')).or_else(|| text.strip_prefix(short))
    })
}

impl Guard<'_> {
    pub(super) fn word(&mut self, node: &Node) -> Word {
        Word { text: unquoted(node), leak: self.expansion(node) }
    }

    fn expansion(&mut self, node: &Node) -> Option<Leak> {
        match &node.kind {
            NodeKind::Word { parts, .. } | NodeKind::Array { elements: parts } => {
                parts.iter().find_map(|part| self.expansion(part))
            }
            NodeKind::ParamExpansion { param, op, arg } => {
                self.parameter(param, op.as_deref(), arg.as_deref())
            }
            NodeKind::ParamIndirect { param, op, arg } => {
                self.parameter(self.indirect.get(param)?, op.as_deref(), arg.as_deref())
            }
            NodeKind::CommandSubstitution { command, .. } | NodeKind::ProcessSubstitution { command, .. } => {
                self.node(command, None)
            }
            _ => None,
        }
    }

    /// What a `${…}` expansion leaks. `${X:+set}` shows nothing of `X`, but its alternative may leak.
    fn parameter(&self, name: &str, operator: Option<&str>, alternative: Option<&str>) -> Option<Leak> {
        let is_shown = !operator.is_some_and(|operator| operator.ends_with('+'));
        self.variable(name).filter(|_| is_shown).or_else(|| self.mentioned_in(alternative?))
    }

    pub(super) fn variable(&self, name: &str) -> Option<Leak> {
        match self.variables.get(name) {
            Some(assigned) => assigned.clone(),
            None => {
                (split_name(name).1.is_empty() && (self.is_secret)(name)).then(|| Leak::Secret(name.into()))
            }
        }
    }

    /// The first leak among the `$NAME`s in text that the parser does not split up, such as a here-document.
    pub(super) fn mentioned_in(&self, text: &str) -> Option<Leak> {
        let text = text.replace("\\$", "");
        let names = text.split('$').skip(1).map(|rest| split_name(rest.trim_start_matches('{')));
        names.filter(|(_, after)| !after.starts_with(":+")).find_map(|(name, _)| self.variable(name))
    }

    /// What a program reads from the file that `word` names.
    pub(super) fn content_of(&self, word: &Word) -> Option<Leak> {
        let path = word.text.trim_start_matches("if=");
        if pattern::matches(b"/proc/*/environ", path.as_bytes()) {
            return Some(Leak::Listing("reading /proc/PID/environ".into()));
        }
        if path.starts_with("<(") { word.leak.clone() } else { self.stored.get(path).cloned() }
    }

    /// Takes note of `NAME=value` and `NAME+=value`.
    pub(super) fn assign(&mut self, word: &Word) {
        let (name, rest) = split_name(&word.text);
        let (appends, rest) = rest.strip_prefix('+').map_or((false, rest), |rest| (true, rest));
        let Some(value) = rest.strip_prefix('=') else { return };
        let earlier = if appends { self.variable(name) } else { None };
        // `TOKEN=$(gh auth token)` is a secret by its name. `PASS=$(grep -c ok log)` is a count.
        let is_fetched = value.contains('`') || (value.contains("$(") && !value.contains("$(("));
        let is_count = ["PASS", "KEY"].contains(&name) || value.contains("| wc");
        let by_name = (is_fetched && !is_count && (self.is_secret)(name)).then(|| Leak::Secret(name.into()));
        self.variables.insert(name.into(), word.leak.clone().or(by_name).or(earlier));
    }
}
