//! A line of output as its words, so that a phrase is found whatever the case and punctuation.

/// Lower-case words with one space before and after each. `_` is part of a word.
pub(super) struct Words(String);

impl Words {
    pub(super) fn of(line: &str) -> Self {
        let mut spaced = String::from(" ");
        for word in line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()) {
            spaced.extend(word.chars().flat_map(char::to_lowercase));
            spaced.push(' ');
        }
        Self(spaced)
    }

    /// Where the earliest of `phrases` starts. Each is lower-case words with single spaces.
    pub(super) fn find_any(&self, phrases: &[&str]) -> Option<usize> {
        phrases.iter().filter_map(|phrase| self.0.find(&format!(" {phrase} "))).min()
    }

    pub(super) fn has_any(&self, phrases: &[&str]) -> bool {
        self.find_any(phrases).is_some()
    }

    pub(super) fn starts_with_any(&self, phrases: &[&str]) -> bool {
        self.find_any(phrases) == Some(0)
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }
}
