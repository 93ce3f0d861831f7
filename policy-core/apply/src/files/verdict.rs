//! Combines the files that a host found into one verdict: the covers, the report, and what to mask.

use std::collections::BTreeSet;

use policy_rules::policy::{Policy, Rule, Section};
use policy_secrets::secret::label;
use policy_types::environment::Variable;
use policy_types::failure::Result;
use policy_types::interface::FileKind::*;
use policy_types::interface::{
    Cover, CoveredFile, Environment, FileKind, FileReason, FileShape, FileVerdict, FileView, FoundFile,
    Isolate, Secret,
};

use super::contents::{Contents, Stored, stored_in};
use super::layers::{self, Layer};
use super::refusal::{tainted, without_covers};
use super::saved::recipe_for;
use super::sieve::{Sieve, variable_of};
use super::spans::Pair;
use super::store;

/// Limits on the values taken from files. They keep a large file from pushing the redactor past its own
/// limits, which would stop the run.
const MOST_VALUES: usize = 5_000;
const MOST_BYTES: usize = 512 << 10;

/// The verdict on one found file, before overlaps with other files are resolved.
struct Judged<'a> {
    view: FileView,
    reason: FileReason,
    rule: Option<&'a Rule>,
    copy: Vec<u8>,
    /// The values that the file's cover withholds from the child, or would withhold if the file were covered.
    withheld: Vec<Pair>,
}

/// Whether a file of this kind is covered in order to hide a secret. `State` and `SocketFolder` are
/// covered only to stop the child from creating a way to reach a secret.
fn holds_secrets(kind: FileKind) -> bool {
    !matches!(kind, State | SocketFolder | Visible | Exposed)
}

/// Whether its content is one of `blobs`.
pub(super) fn is_among(file: &FoundFile, blobs: &[Vec<u8>]) -> bool {
    file.content.as_ref().is_some_and(|content| blobs.contains(content))
}

/// Decides what the child sees of each `found` file. `known` are the secrets of the parent's environment,
/// and `given` is the environment that the child gets. `can_cover` only changes the report.
pub fn judge_files(
    policy: &Policy,
    found: &[FoundFile],
    known: &[Secret],
    given: &Environment,
    can_cover: bool,
) -> Result<FileVerdict> {
    let given = given.unpack()?;
    let contents: Vec<_> = found.iter().map(|file| Contents::of(policy, file)).collect();
    let mut secrets: Vec<_> = contents.iter().flat_map(|contents| contents.secrets.clone()).collect();
    secrets.sort_by(|a, b| (&a.name, &a.value).cmp(&(&b.name, &b.value)));
    secrets.dedup_by(|a, b| (&a.name, &a.value) == (&b.name, &b.value));
    let sieve = Sieve::new(policy, known.iter().chain(&secrets), &given);
    let judged: Vec<_> = found
        .iter()
        .zip(&contents)
        .map(|(file, contents)| judge_file(policy, file, contents, &sieve))
        .collect();

    let layer = |(position, judged): (usize, &Option<Judged<'_>>)| {
        let view = judged.as_ref()?.view;
        let file = &found[position];
        let reported = Some(position).filter(|_| !matches!(file.kind, Visible | Exposed));
        Some(Layer { position, file, view, is_covered: view != FileView::Original, reported })
    };
    let layers = layers::settle(judged.iter().enumerate().filter_map(layer).collect());
    let (mut covers, mut files) = (Vec::new(), Vec::new());
    #[expect(clippy::expect_used, reason = "each layer was made from one")]
    let judged_at = |position: usize| judged[position].as_ref().expect("a judged file");
    for Layer { position, file, view, is_covered, reported } in layers {
        if is_covered && policy.isolate != Isolate::Off {
            covers.push(Cover {
                found: position as u32,
                view,
                content: judged_at(position).copy.clone(),
                // Many tools do not start unless they can write to their folder.
                is_writable: view == FileView::OwnFolder
                    || (file.kind, file.shape) == (Store, FileShape::Folder),
                is_kept_from_git: matches!(view, FileView::Copy | FileView::Nothing) && file.kind != Socket,
                recipe: recipe_for(file),
            });
        }
        files.extend(
            reported.map(|position| report_on(policy, &found[position], judged_at(position), can_cover)),
        );
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));

    let mut readable = Vec::new();
    for (contents, judged) in contents.iter().zip(&judged) {
        let covered = judged.as_ref().filter(|judged| judged.view != FileView::Original);
        let withheld: BTreeSet<_> =
            covered.iter().flat_map(|judged| &judged.withheld).map(|(_, value)| value).collect();
        readable.extend(contents.secrets.iter().filter(|secret| !withheld.contains(&secret.value)));
    }
    let needing_cover = found.iter().zip(&judged).filter_map(|(file, judged)| {
        let judged = judged.as_ref().filter(|judged| judged.view != FileView::Original)?;
        holds_secrets(file.kind).then_some((file, &judged.withheld[..]))
    });
    let (tainted, mut notices, refusal) = tainted(policy, &secrets, &given);
    let (to_mask, is_all) = to_mask(&secrets, known);
    if !is_all {
        notices.push("the files hold more secrets than can be masked, so the longest are not".into());
    }
    Ok(FileVerdict {
        covers,
        files,
        readable: environment_of(readable.into_iter().map(variable_of)),
        variables: environment_of(contents.iter().flat_map(Contents::variables)),
        uncovered: without_covers(policy, needing_cover.collect(), &sieve),
        tainted,
        notices,
        refusal,
        secrets: to_mask,
    })
}

/// `None` for a file that there is nothing to say about.
fn judge_file<'p>(
    policy: &'p Policy,
    file: &FoundFile,
    contents: &Contents<'_>,
    sieve: &Sieve<'_>,
) -> Option<Judged<'p>> {
    let (mut copy, mut withheld) = contents.sift(sieve, &Stored::default());
    let (view, reason) = match (file.kind, file.shape) {
        (Visible | Exposed, _) => (FileView::Original, FileReason::Exposed),
        (State, FileShape::Folder | FileShape::File) => (FileView::ReadOnly, FileReason::BuiltIn),
        (SocketFolder, FileShape::Folder) => (FileView::OwnFolder, FileReason::BuiltIn),
        (Socket, FileShape::Socket) | (Hidden, _) => (FileView::Nothing, FileReason::BuiltIn),
        (OtherProject, FileShape::Folder) => (FileView::Nothing, FileReason::BuiltIn),
        (State | SocketFolder | Socket, _) | (Dotenv | Filtered | Shell | Settings, FileShape::Folder) => {
            return None;
        }
        // The child cannot read it either, nor change its mode.
        (Dotenv | Filtered | Shell | Settings | Store | Key, FileShape::File)
            if file.content.is_none() && !file.is_ours =>
        {
            return None;
        }
        _ if file.is_empty && file.kind != OtherProject => return None,
        (Key, _) if !file.content.as_deref().is_some_and(store::is_private_key) => return None,
        (Dotenv | Filtered | Shell | Settings, _) => match copy {
            Some(_) if withheld.is_empty() => return None,
            Some(_) => (FileView::Copy, FileReason::BuiltIn),
            None => (FileView::Nothing, FileReason::Unparsable),
        },
        (Store | Key | Keyring | History | OtherProject, _) => (FileView::Nothing, FileReason::BuiltIn),
    };
    let mut is_in_history = false;
    // The history of another repository is not at hand, so a secret in it is withheld all the same.
    if let Some(blobs) = file.stored.as_ref().filter(|_| file.is_in_work_tree) {
        let (new_copy, uncommitted) = contents.sift(sieve, &stored_in(file, blobs, sieve));
        is_in_history = is_among(file, blobs) || !contents.has_uncommitted_secret(&uncommitted, sieve);
        if !is_in_history {
            (copy, withheld) = (new_copy, uncommitted);
        }
    }
    let rule_of = |section| file.spellings.iter().find_map(|path| policy.path_rule(section, path));
    let (view, reason, rule) = match file.kind {
        Hidden => (view, FileReason::Listed, rule_of(Section::Hide)),
        _ if is_in_history => (FileView::Original, FileReason::Tracked, None),
        Filtered if view == FileView::Copy => (view, FileReason::Listed, rule_of(Section::Filter)),
        Filtered => (view, reason, rule_of(Section::Filter)),
        _ if file.selected_by.is_some() => (FileView::Original, FileReason::Selected, None),
        _ => match rule_of(Section::Expose) {
            Some(rule) => (FileView::Original, FileReason::Exposed, Some(rule)),
            None => (view, reason, None),
        },
    };
    let copy = copy.filter(|_| view == FileView::Copy).unwrap_or_default();
    Some(Judged { view, reason, rule, copy, withheld })
}

fn report_on(policy: &Policy, file: &FoundFile, judged: &Judged<'_>, can_cover: bool) -> CoveredFile {
    let names: BTreeSet<_> = judged.withheld.iter().map(|(name, _)| label(name)).collect();
    let (sees, reason) = match judged.view {
        FileView::Original => (judged.view, judged.reason),
        _ if policy.isolate == Isolate::Off => (FileView::Original, FileReason::IsolationOff),
        _ if !can_cover => (FileView::Original, FileReason::CannotCover),
        _ => (judged.view, judged.reason),
    };
    CoveredFile {
        path: file.spellings[0].clone(),
        kind: file.kind,
        sees,
        reason,
        rule: judged.rule.map(|rule| rule.pattern.clone()).or_else(|| file.selected_by.clone()),
        source: judged.rule.map(Rule::source),
        withheld: names.into_iter().collect(),
    }
}

/// All of `variables` if they fit within the limits, or else as many of the shortest as do.
fn within_limits<'a>(variables: impl Iterator<Item = Variable<'a>>) -> Vec<Variable<'a>> {
    let (mut variables, mut bytes): (Vec<_>, usize) = (variables.collect(), 0);
    let size = |variable: &Variable<'_>| variable.name.len() + variable.value.len();
    if variables.len() > MOST_VALUES || variables.iter().map(size).sum::<usize>() > MOST_BYTES {
        variables.sort_by_key(size);
        variables.truncate(MOST_VALUES);
        variables.retain(|variable| {
            bytes += size(variable);
            bytes <= MOST_BYTES
        });
    }
    variables
}

/// The files' `secrets` that are not `known` already and fit within the limits, and whether all of them fit.
fn to_mask(secrets: &[Secret], known: &[Secret]) -> (Vec<Secret>, bool) {
    let known: BTreeSet<_> = known.iter().map(|secret| (&secret.name, &secret.value)).collect();
    let new: Vec<_> =
        secrets.iter().filter(|secret| !known.contains(&(&secret.name, &secret.value))).collect();
    let fitting = within_limits(new.iter().copied().map(variable_of));
    let fitting: BTreeSet<_> = fitting.iter().map(|secret| (secret.name, secret.value)).collect();
    let fits = |secret: &&Secret| fitting.contains(&(secret.name.as_bytes(), &secret.value[..]));
    (new.iter().copied().filter(fits).cloned().collect(), fitting.len() == new.len())
}

/// Packs the variables that fit within the limits. Any with a NUL byte is dropped, as NUL separates fields.
fn environment_of<'a>(variables: impl Iterator<Item = Variable<'a>>) -> Environment {
    let whole = within_limits(variables)
        .into_iter()
        .filter(|variable| !variable.name.contains(&0) && !variable.value.contains(&0));
    Environment::of(whole.map(|variable| (variable.name, variable.value)))
}
