//! Finds a denied secret inside another variable's value. The secret is said to *taint* that variable.
//!
//! Every call of `filter` builds a `Taint`, so building one must be cheap. It encodes only a few bytes of
//! each part, as a *probe*. Deciding which denied values are secrets, and building a part's full forms, both
//! wait until a probe is found in some value. Encoding whole parts would make `filter` six times as costly, and
//! deciding at once would add 7%.

use std::borrow::Cow;
use std::cell::OnceCell;

use memchr::memmem;
use policy_rules::policy::{Isolate, Policy, Section};
use policy_types::environment::Variable;

use super::evidence::{Look, look};
use super::shape::is_weak;
use super::{forms, name, parts, secrecy};
use crate::bloom::Bloom;

/// The length of a probe. A shorter secret is weak and does not taint, so every form is at least this long.
const PROBE: usize = 6;

struct Denied<'a> {
    /// The index in `Taint::variables` of the variable that this part comes from.
    source: usize,
    part: Cow<'a, [u8]>,
    forms: OnceCell<Vec<Vec<u8>>>,
}

pub struct Taint<'a> {
    variables: Vec<Variable<'a>>,
    /// Whether a variable's value is a secret that taints.
    is_tainting: Box<dyn Fn(Variable<'_>) -> bool + 'a>,
    denied: Vec<Denied<'a>>,
    /// Each probe, with the place of its secret in `denied`.
    probes: Vec<(u64, usize)>,
    /// The entries of `probes` whose variables really taint, sorted. Built on first use.
    sorted: OnceCell<Vec<(u64, usize)>>,
    /// Rules out nearly every window of a value without a search in `sorted`, whose branches are
    /// unpredictable.
    bloom: Bloom,
}

/// `text` without its line breaks. Base64 tools wrap their output, and a secret may have line breaks too.
fn unwrapped(text: &[u8]) -> Cow<'_, [u8]> {
    match memchr::memchr2(b'\n', b'\r', text) {
        None => text.into(),
        Some(_) => text.iter().copied().filter(|byte| !matches!(byte, b'\n' | b'\r')).collect(),
    }
}

fn probe(window: &[u8; PROBE]) -> u64 {
    let [a, b, c, d, e, f] = *window;
    u64::from(u32::from_le_bytes([a, b, c, d])) | u64::from(u16::from_le_bytes([e, f])) << 32
}

/// The bytes to make probes from: the last `PROBE` in a row that no escaping changes, or else all of `part`.
/// The end is used because tokens often share their start.
fn stub(part: &[u8]) -> &[u8] {
    part.windows(PROBE).rfind(|window| window.iter().copied().all(forms::is_unreserved)).unwrap_or(part)
}

/// Whether a denied value is only plain words, like `acme-shop`, with no other sign of being a secret. Such
/// words also appear in paths and host names, which must not be withheld for containing them.
fn is_mere_words(policy: &Policy, Variable { name, value }: Variable<'_>) -> bool {
    value.len() < 20
        && !value.iter().any(u8::is_ascii_digit)
        && look(value) <= Look::Words
        && !name::read(name).is_credential()
        && !policy.lists(Section::Secret, name)
        && parts::credentials_in(name::read(name), value).is_empty()
}

fn is_tainting(policy: &Policy, variable: Variable<'_>) -> bool {
    secrecy(policy, variable).is_some() && !is_mere_words(policy, variable)
}

impl<'a> Taint<'a> {
    /// No value longer than `longest` will be asked about.
    pub fn new(policy: &'a Policy, variables: impl Iterator<Item = Variable<'a>>, longest: usize) -> Self {
        Self::judged_by(Box::new(|variable| is_tainting(policy, variable)), variables.collect(), longest)
    }

    /// Finds any of `secrets`, whatever a policy thinks of their names.
    pub fn of_all(secrets: impl Iterator<Item = Variable<'a>>) -> Self {
        let policy = Policy::new(Vec::new(), Isolate::default(), false).also_denying(["*"]);
        Self::judged_by(
            Box::new(move |variable| is_tainting(&policy, variable)),
            secrets.collect(),
            usize::MAX,
        )
    }

    fn judged_by(
        is_tainting: Box<dyn Fn(Variable<'_>) -> bool + 'a>,
        variables: Vec<Variable<'a>>,
        longest: usize,
    ) -> Self {
        let mut denied = Vec::with_capacity(variables.len());
        for (source, variable) in variables.iter().enumerate() {
            let whole = variable.value.trim_ascii();
            let parts = parts::of(variable.name, whole).into_iter().map(|part| part.bytes);
            let mut strong: Vec<_> = parts.filter(|part| **part != *whole).collect();
            // A value may repeat one part over and over.
            strong.sort_unstable();
            strong.dedup();
            let fits = |part: &[u8]| part.len() <= longest || unwrapped(part).len() <= longest;
            for part in strong.into_iter().chain([whole.into()]).filter(|part| !is_weak(part) && fits(part)) {
                denied.push(Denied { source, part, forms: OnceCell::new() });
            }
        }
        let mut probes = Vec::with_capacity(denied.len() * 8);
        let mut bloom = Bloom::new(denied.len() * 16);
        for (place, secret) in denied.iter().enumerate() {
            forms::for_each(stub(&secret.part), |form| {
                let bytes = match form.encoding {
                    forms::Encoding::Text => unwrapped(form.bytes),
                    _ => form.bytes.into(),
                };
                if let Some(key) = bytes.first_chunk().map(probe) {
                    bloom.insert(key);
                    probes.push((key, place));
                }
            });
        }
        Self { variables, is_tainting, denied, probes, sorted: OnceCell::new(), bloom }
    }

    /// The name of a denied variable whose secret `value` holds, raw or encoded.
    pub fn carried_by(&self, value: &[u8]) -> Option<&'a [u8]> {
        if self.is_clearly_free(value) { None } else { self.all_carried_by(value).into_iter().min() }
    }

    /// Whether `value` certainly holds no secret. This clears most values in one pass, with no allocation.
    /// Without it and the shortcut in `upper_case`, `filter` loses over 5%.
    #[inline]
    fn is_clearly_free(&self, value: &[u8]) -> bool {
        let bloom = self.bloom.view();
        let (mut window, mut hits, mut lowest) = (0, 0, u8::MAX);
        for &byte in value {
            window = window >> 8 | u64::from(byte) << (8 * (PROBE - 1));
            (hits, lowest) = (hits | bloom.probe(window), lowest.min(byte));
        }
        hits & 1 == 0 && lowest > b'\r'
    }

    /// The indexes in `denied` of the secrets that have the probe `wanted`.
    fn places_of(&self, wanted: u64) -> impl Iterator<Item = usize> {
        let sorted = self.sorted.get_or_init(|| {
            let tainting: Vec<_> =
                self.variables.iter().map(|variable| (self.is_tainting)(*variable)).collect();
            let mut sorted = self.probes.clone();
            sorted.retain(|&(_, place)| tainting[self.denied[place].source]);
            sorted.sort_unstable();
            sorted
        });
        let from = sorted.partition_point(|&(key, _)| key < wanted);
        sorted[from..].iter().take_while(move |&&(key, _)| key == wanted).map(|&(_, place)| place)
    }

    pub fn all_carried_by(&self, value: &[u8]) -> Vec<&'a [u8]> {
        if self.denied.is_empty() {
            return Vec::new();
        }
        let value = unwrapped(value);
        let bloom = self.bloom.view();
        let mut seen: Vec<_> = value.array_windows().map(probe).filter(|&key| bloom.contains(key)).collect();
        seen.sort_unstable();
        seen.dedup();
        let mut suspects: Vec<_> = seen.into_iter().flat_map(|key| self.places_of(key)).collect();
        suspects.sort_unstable();
        suspects.dedup();
        let suspects = suspects.into_iter().map(|place| &self.denied[place]);
        suspects
            .filter(|secret| secret.is_in(&value))
            .map(|secret| self.variables[secret.source].name)
            .collect()
    }
}

impl Denied<'_> {
    fn is_in(&self, value: &[u8]) -> bool {
        let forms = self.forms.get_or_init(|| {
            let mut all = Vec::new();
            forms::for_each(&self.part, |form| all.push(unwrapped(&form.bytes[..form.certain]).into()));
            all
        });
        forms.iter().any(|form| memmem::find(value, form).is_some())
    }
}
