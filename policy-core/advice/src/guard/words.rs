//! The words of a command, and what they expand to.

use policy_rules::pattern;
use policy_syntax::shell::{self, Expansion, Nest, Parameter, split_name};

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
pub(super) struct JudgedWord {
    /// Without quotes, and with expansions left as they are written.
    pub text: String,
    pub leak: Option<Leak>,
}

/// Skips leading options, and the value of each one in `with_value`.
pub(super) fn after_options<'w>(mut words: &'w [JudgedWord], with_value: &[&str]) -> &'w [JudgedWord] {
    loop {
        words = match words {
            [option, _, rest @ ..] if with_value.contains(&&*option.text) => rest,
            [option, rest @ ..] if option.text.starts_with('-') => rest,
            _ => return words,
        };
    }
}

pub(super) fn has_any(words: &[JudgedWord], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&&*word.text))
}

/// Whether one of `letters` is among the short options, alone or in a group such as `-qi`.
pub(super) fn has_letter(words: &[JudgedWord], letters: &str) -> bool {
    let mut groups = words.iter().filter_map(|word| word.text.strip_prefix('-'));
    groups.any(|group| {
        group.chars().all(|c| c.is_ascii_alphanumeric()) && group.contains(|c| letters.contains(c))
    })
}

/// The value of an option, whether it is written `-d x`, `-dx`, `--long x` or `--long=x`.
pub(super) fn option_value<'w>(words: &'w [JudgedWord], short: &str, long: &str) -> Option<&'w str> {
    words.iter().enumerate().find_map(|(position, JudgedWord { text, .. })| {
        if text == short || text == long {
            return words.get(position + 1).map(|value| &*value.text);
        }
        text.strip_prefix(long).and_then(|rest| rest.strip_prefix('=')).or_else(|| text.strip_prefix(short))
    })
}

impl Guard<'_> {
    pub(super) fn word(&mut self, written: &str) -> JudgedWord {
        JudgedWord { text: shell::unquoted(written), leak: self.expanded(None, written) }
    }

    /// The first leak among what is filled into `text`, which is a word or the inside of a `nest`.
    pub(super) fn expanded(&mut self, nest: Option<Nest>, text: &str) -> Option<Leak> {
        shell::expansions(nest, text).into_iter().find_map(|expansion| match expansion {
            // `${X:+set}` shows nothing of `X`. What its alternative expands comes next in the list.
            Expansion::Parameter(
                Parameter { is_length: true, .. } | Parameter { if_unset: Some('+'), .. },
            ) => None,
            Expansion::Parameter(Parameter { name, is_indirect: true, .. }) => {
                self.variable(self.indirect.get(name)?)
            }
            Expansion::Parameter(Parameter { name, .. }) => self.variable(name),
            Expansion::Output(script) => self.script(script, None),
        })
    }

    pub(super) fn variable(&self, name: &str) -> Option<Leak> {
        match self.variables.get(name) {
            Some(assigned) => assigned.clone(),
            None => {
                (split_name(name).1.is_empty() && (self.is_secret)(name)).then(|| Leak::Secret(name.into()))
            }
        }
    }

    /// What a program reads from the file that `word` names.
    pub(super) fn content_of(&self, word: &JudgedWord) -> Option<Leak> {
        let path = word.text.trim_start_matches("if=");
        if pattern::matches(b"/proc/*/environ", path.as_bytes()) {
            return Some(Leak::Listing("reading /proc/PID/environ".into()));
        }
        if path.starts_with("<(") { word.leak.clone() } else { self.stored.get(path).cloned() }
    }

    /// Takes note of `NAME=value` and `NAME+=value`.
    pub(super) fn assign(&mut self, word: &JudgedWord) {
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
