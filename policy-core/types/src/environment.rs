//! An environment as it crosses the component's boundary: one buffer, however many variables.

use crate::failure::{Problem, Result, limit};
pub use crate::interface::Environment;
use crate::interface::ErrorCode;

const MAX_BYTES: usize = 16 << 20;
const MAX_VARIABLES: usize = 100_000;

/// A name and its value.
#[derive(Clone, Copy)]
#[expect(missing_debug_implementations, reason = "a type that holds a value has no `Debug`")]
pub struct Variable<'a> {
    /// Any bytes but NUL.
    pub name: &'a [u8],
    /// Any bytes but NUL.
    pub value: &'a [u8],
}

impl Environment {
    /// An environment in which every variable is a *candidate*: one that the child may inherit.
    pub fn of<N: AsRef<[u8]>, V: AsRef<[u8]>>(variables: impl IntoIterator<Item = (N, V)>) -> Self {
        let mut environment = Self::default();
        for (name, value) in variables {
            environment.packed.extend([name.as_ref(), b"\0", value.as_ref(), b"\0"].concat());
            environment.candidates += 1;
        }
        environment
    }

    /// The candidates, then the launcher's variables, then the bystanders.
    pub fn unpack(&self) -> Result<Vec<Variable<'_>>> {
        let count =
            [self.candidates, self.launcher, self.bystanders].into_iter().fold(0, u32::saturating_add);
        limit("the environment", self.packed.len(), MAX_BYTES, "bytes")?;
        limit("the environment", count as usize, MAX_VARIABLES, "variables")?;
        let mut start = 0;
        let mut fields = memchr::memchr_iter(0, &self.packed)
            .filter_map(|end| self.packed.get(std::mem::replace(&mut start, end + 1)..end));
        let mut variables = Vec::with_capacity(count as usize);
        while variables.len() < count as usize
            && let (Some(name), Some(value)) = (fields.next(), fields.next())
        {
            variables.push(Variable { name, value });
        }
        // One stray NUL would pair every later name with the wrong value.
        if variables.len() != count as usize || fields.next().is_some() {
            return Err(Problem::new("a name or value holds a NUL byte").fail(ErrorCode::InvalidEnvironment));
        }
        Ok(variables)
    }
}
