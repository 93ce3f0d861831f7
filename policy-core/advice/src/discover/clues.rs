//! What one file shows, and what the clues of all files add up to.

use std::borrow::Cow;

use policy_secrets::secret::label;
use policy_types::interface::{Clue, Read};
use policy_types::text::Lines;
use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::module_name;

/// A place that may read the environment.
struct Place<'a> {
    offset: usize,
    /// The variable's name, or `None` if it is only known at run time.
    name: Option<Cow<'a, str>>,
    /// The imported function, object or schema that the read goes through. The place counts as a read only if
    /// some file offers that name.
    through: Option<String>,
}

/// The clues of one file, before they have line numbers.
#[derive(Default)]
pub(super) struct FileClues<'a> {
    places: Vec<Place<'a>>,
    /// The functions, objects and schemas that stand for the environment.
    pub offers: FxHashSet<String>,
    /// A script's own variables.
    pub assigned: Vec<&'a str>,
    /// The paths that a script sources.
    pub sourced: Vec<&'a str>,
}

impl<'a> FileClues<'a> {
    pub(super) fn read(&mut self, offset: usize, name: Option<&'a str>) {
        self.places.push(Place { offset, name: name.map(Cow::from), through: None });
    }

    /// Records a read, which counts only if `through` is `None` or some file offers that name.
    pub(super) fn read_through(
        &mut self,
        offset: usize,
        name: impl Into<Cow<'a, str>>,
        through: Option<&str>,
    ) {
        self.places.push(Place { offset, name: Some(name.into()), through: through.map(str::to_owned) });
    }

    pub(super) fn finish(self, file: &str, text: &str) -> Vec<Clue> {
        let lines = Lines::new(if self.places.is_empty() { b"" } else { text.as_bytes() });
        let mut places: Vec<_> = self
            .places
            .into_iter()
            .map(|place| (lines.number(place.offset), place.name, place.through))
            .collect();
        places.sort_unstable();
        places.dedup();
        let mut clues: Vec<_> = self.offers.into_iter().map(Clue::Offer).collect();
        for (line, name, through) in places {
            let read = Read { name: name.map(|name| label(&*name)), file: file.to_owned(), line };
            clues.push(match through {
                Some(through) => Clue::ReadThrough((through, read)),
                None => Clue::Read(read),
            });
        }
        clues.extend(self.assigned.into_iter().map(|name| Clue::Assignment((file.into(), label(name)))));
        clues.extend(
            self.sourced.into_iter().map(|path| Clue::Inclusion((file.into(), module_name(path).into()))),
        );
        clues
    }
}

/// The name under which the default export of `module` is offered.
pub(super) fn default_export(module: &str) -> String {
    format!("default of {}", module_name(module))
}

/// Scripts share their variables with those that they source, and with those that source them.
#[derive(Default)]
struct Scripts<'c> {
    /// For each file, the modules that it sources.
    sources: FxHashMap<&'c str, FxHashSet<&'c str>>,
    /// Each module, with every variable that it or a script which sources it assigns.
    variables: FxHashSet<(&'c str, &'c str)>,
    sourced: FxHashSet<&'c str>,
}

impl<'c> Scripts<'c> {
    const MOST_SOURCED: usize = 32;

    fn new(clues: &'c [Clue]) -> Self {
        let mut scripts = Self::default();
        for clue in clues {
            if let Clue::Inclusion((file, module)) = clue {
                let modules = scripts.sources.entry(file).or_default();
                if modules.len() < Self::MOST_SOURCED {
                    modules.insert(module);
                    scripts.sourced.insert(module);
                }
            }
        }
        for clue in clues {
            if let Clue::Assignment((file, name)) = clue {
                let pairs: Vec<_> = scripts.modules_of(file).map(|module| (module, name.as_str())).collect();
                scripts.variables.extend(pairs);
            }
        }
        scripts
    }

    /// The modules whose variables `file` shares.
    fn modules_of(&self, file: &'c str) -> impl Iterator<Item = &'c str> {
        let own = Some(module_name(file)).filter(|module| self.sourced.contains(module));
        self.sources.get(file).into_iter().flatten().copied().chain(own)
    }

    fn is_own(&self, read: &'c Read) -> bool {
        let Some(name) = read.name.as_deref() else { return false };
        self.modules_of(&read.file).any(|module| self.variables.contains(&(module, name)))
    }
}

/// Every read, sorted by name, file and line.
pub(super) fn resolve(clues: &[Clue]) -> Vec<Read> {
    let offers: FxHashSet<_> = clues
        .iter()
        .filter_map(|clue| if let Clue::Offer(name) = clue { Some(name) } else { None })
        .collect();
    let scripts = Scripts::new(clues);
    let mut reads = Vec::new();
    for clue in clues {
        match clue {
            Clue::Read(read) if !scripts.is_own(read) => reads.push(read.clone()),
            Clue::ReadThrough((through, read)) if offers.contains(through) => reads.push(read.clone()),
            _ => {}
        }
    }
    reads.sort_unstable_by(|a, b| (&a.name, &a.file, a.line).cmp(&(&b.name, &b.file, b.line)));
    reads.dedup();
    reads
}
