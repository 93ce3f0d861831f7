//! Sets of variables, held in the packed form that the component takes.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt;

use crate::sandbox::{pool, wit};
use crate::{Input, Result};

/// Variables in order. Names and values need not be UTF-8, and `Debug` shows names only.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Env {
    packed: Vec<u8>,
    /// Where each name starts, where its value starts, and where that ends.
    bounds: Vec<[usize; 3]>,
    /// Only on Unix does safe code get an `OsStr` back from its bytes.
    #[cfg(not(unix))]
    unpacked: Vec<[std::ffi::OsString; 2]>,
}

impl Env {
    /// This process's environment.
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// Reads a dotenv file as npm `dotenv` would. Nothing in it is expanded or run.
    pub fn from_dotenv(input: &Input) -> Result<Self> {
        Self::from_dotenv_over(input, &Self::default())
    }

    /// As [`from_dotenv`](Self::from_dotenv), but leaves out a variable whose value is missing if it would
    /// replace one in `earlier`.
    pub fn from_dotenv_over(input: &Input, earlier: &Self) -> Result<Self> {
        let earlier = Environment::of(earlier.clone()).pack();
        let parsed = pool::call(|exports, store| {
            exports.envsieve_sieve_policies().call_parse_dotenv(store, &input.name, &input.content, &earlier)
        })??;
        Ok(Self::unpack(&parsed.packed))
    }

    /// Parses the packed form: `name NUL value NUL` for each variable.
    pub fn unpack(packed: &[u8]) -> Self {
        let mut fields = packed.split(|&byte| byte == 0).map(os_str);
        std::iter::from_fn(|| Some((fields.next()?, fields.next()?))).collect()
    }

    pub(crate) fn packed(&self) -> &[u8] {
        &self.packed
    }

    /// Adds a variable. An earlier one of the same name stays in the list, but the later one wins.
    pub fn push(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        let start = self.packed.len();
        self.packed.extend_from_slice(name.as_ref().as_encoded_bytes());
        self.packed.push(0);
        let middle = self.packed.len();
        self.packed.extend_from_slice(value.as_ref().as_encoded_bytes());
        self.bounds.push([start, middle, self.packed.len()]);
        self.packed.push(0);
        #[cfg(not(unix))]
        self.unpacked.push([name.as_ref().into(), value.as_ref().into()]);
    }

    /// Each name and value, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&OsStr, &OsStr)> + ExactSizeIterator {
        #[cfg(unix)]
        {
            let field = |from, to| std::os::unix::ffi::OsStrExt::from_bytes(&self.packed[from..to]);
            self.bounds
                .iter()
                .map(move |&[start, middle, end]| (field(start, middle - 1), field(middle, end)))
        }
        #[cfg(not(unix))]
        self.unpacked.iter().map(|[name, value]| (&**name, &**value))
    }

    /// Each name, in order.
    pub fn names(&self) -> impl Iterator<Item = &OsStr> {
        self.iter().map(|(name, _)| name)
    }

    /// The last value under `name`.
    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.iter().rev().find(|(known, _)| *known == name.as_ref()).map(|(_, value)| value)
    }

    /// How many variables there are.
    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    /// Whether there are no variables.
    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }
}

fn os_str(bytes: &[u8]) -> Cow<'_, OsStr> {
    #[cfg(unix)]
    return Cow::Borrowed(std::os::unix::ffi::OsStrExt::from_bytes(bytes));
    #[cfg(not(unix))]
    return Cow::Owned(String::from_utf8_lossy(bytes).into_owned().into());
}

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> Extend<(N, V)> for Env {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, variables: I) {
        let variables = variables.into_iter();
        let expected = variables.size_hint().1.unwrap_or(0).min(1024);
        self.bounds.reserve(expected);
        self.packed.reserve(expected * 64);
        for (name, value) in variables {
            self.push(name, value);
        }
    }
}

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let mut env = Self::default();
        env.extend(variables);
        env
    }
}

impl<'a> IntoIterator for &'a Env {
    type Item = (&'a OsStr, &'a OsStr);
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.names()).finish()
    }
}

/// All that a policy looks at. Any list of name and value pairs converts into one.
#[derive(Debug, Clone, Default)]
pub struct Environment {
    pub(crate) candidates: Env,
    pub(crate) launcher: Env,
    pub(crate) bystanders: Env,
}

impl Environment {
    /// This process's environment.
    pub fn current() -> Self {
        Self::of(Env::current())
    }

    /// The variables that the policy chooses from.
    pub fn of(candidates: Env) -> Self {
        Self { candidates, ..Self::default() }
    }

    /// Adds variables that override earlier ones of the same name. An overridden secret is still masked.
    #[must_use]
    pub fn overlay(mut self, more: &Env) -> Self {
        self.candidates.extend(more);
        self
    }

    /// Adds the launcher's own variables. Each must match `set` or `allow`, and not `deny`.
    #[must_use]
    pub fn set(mut self, variables: &Env) -> Self {
        self.launcher.extend(variables);
        self
    }

    /// Adds variables that are never passed on. Their secrets are still masked, and still count when the
    /// policy checks whether another variable holds a denied secret.
    #[must_use]
    pub fn beside(mut self, variables: &Env) -> Self {
        let known: HashSet<_> = self.candidates.iter().collect();
        self.bystanders.extend(variables.iter().filter(|variable| !known.contains(variable)));
        self
    }

    /// Whether `name` is among the variables that the policy chooses from.
    pub fn offers(&self, name: impl AsRef<OsStr>) -> bool {
        self.candidates.get(name).is_some()
    }

    pub(crate) fn pack(&self) -> wit::Environment {
        let parts = [&self.candidates, &self.launcher, &self.bystanders];
        let [candidates, launcher, bystanders] =
            parts.map(|env| u32::try_from(env.len()).unwrap_or(u32::MAX));
        wit::Environment { packed: parts.map(Env::packed).concat(), candidates, launcher, bystanders }
    }

    /// The variables that the component flagged as kept.
    pub(crate) fn select(&self, flags: &[u8]) -> Env {
        let offered = self.candidates.iter().chain(self.launcher.iter()).zip(flags);
        offered.filter(|(_, flag)| **flag == 1).map(|(variable, _)| variable).collect()
    }
}

impl<I: IntoIterator<Item = (N, V)>, N: AsRef<OsStr>, V: AsRef<OsStr>> From<I> for Environment {
    fn from(variables: I) -> Self {
        Self::of(variables.into_iter().collect())
    }
}
