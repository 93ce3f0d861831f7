//! Keeps the child's git from storing a cover, which a later `git reset --hard` would put in place of the
//! user's real file.
//!
//! The child's git gets three things beside the user's own: patterns that ignore the covered paths, a clean
//! filter that git must not go without, and attributes that give the covered names that filter. They lie in
//! a cover over git's global folder, so they hold in a repository that is made later, and for an agent that
//! empties its tools' environment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::own_folder::{make_own_file, make_own_folder};
use super::{Cover, Covers, Entry, View};
use crate::{Env, Error, ErrorCode, Result};
use envsieve_search::access;
use envsieve_search::git::{Config, GlobalFiles, MOST_READ, Repositories, Repository, path_of, written_from};

const HEADING: &str = "\n# Added by envsieve, for this run only, so that git stores no covered file.\n";

/// The clean filter. A cover is told by its sticky bit, and a copy of a copy by its comment. For a cover
/// that is tracked, the filter answers with the index's blob, so that git sees no change. The empty blob of
/// `git add -N` is no such answer.
const CLEAN: &str = r#"f=%f;
refuse() { printf 'envsieve: %%s stands in for a file with secrets, so git must not store it\n' "$f" >&2; exit 1; };
if [ -k "$f" ]; then
  size=$(git cat-file -s ":0:$f" 2>/dev/null) || refuse;
  [ "$size" -gt 0 ] || git cat-file -e "HEAD:$f" 2>/dev/null || refuse;
  exec git cat-file blob ":0:$f";
fi;
if grep -qsF 'see `envsieve explain`' -- "$f"; then git ls-files --error-unmatch -- ":(literal)$f" >/dev/null 2>&1 || refuse; fi;
exec cat"#;

/// Git follows includes no deeper than this.
const MOST_INCLUDES: usize = 10;

/// What git is to be told about the covered paths.
#[derive(Default)]
struct Rules {
    ignore: BTreeSet<Vec<u8>>,
    attributes: BTreeSet<Vec<u8>>,
    /// For each repository's shared folder, the attributes that must override its own.
    overrides: BTreeMap<PathBuf, BTreeSet<Vec<u8>>>,
    /// The config files of the repositories that hold covered paths.
    configs: BTreeSet<PathBuf>,
    /// Whether each folder's `.gitattributes`, or one above it, names a filter.
    names_a_filter: BTreeMap<PathBuf, bool>,
}

/// The files of patterns that the user's config names in place of git's usual ones.
#[derive(Default)]
struct NamedFiles {
    ignore: BTreeSet<PathBuf>,
    attributes: BTreeSet<PathBuf>,
}

impl Covers {
    /// Adds the covers that keep the others out of git, if any lies in `tree` or in a repository. Returns a
    /// variable that the child needs, where its git would not read the global folder.
    pub(super) fn guard_git(
        &mut self,
        tree: &Path,
        repositories: &mut Repositories,
        env: &Env,
    ) -> Result<Option<(&'static str, OsString)>> {
        let mut rules = Rules::default();
        let mut is_needed = false;
        for cover in self.all.iter().filter(|cover| cover.is_kept_from_git) {
            is_needed |= rules.add(cover, tree, repositories)?;
        }
        if !is_needed {
            return Ok(None);
        }
        let GlobalFiles { home, folder: usual, configs } =
            GlobalFiles::new(|name| env.get(name).map(Into::into));
        let mut named = NamedFiles::default();
        for config in configs.iter().chain(&rules.configs) {
            named.add_from(config, home.as_deref(), 0)?;
        }

        let global = match (&usual, &home) {
            (Some(usual), Some(home)) if env.get("GIT_CONFIG_GLOBAL").is_none() => {
                self.prepare_global_folder(usual, home, tree)?
            }
            _ => None,
        };
        let folder = global.clone().map_or_else(spare_folder, Ok)?;
        let first_new = self.all.len();
        let mut added = Vec::new();
        for (paths, _) in named.with(&rules) {
            for path in paths {
                make_own_file(path)?;
                added.extend(self.visible(path)?.map(|real| (path, real)));
            }
        }
        // These files may lie in a repository too, as the user's dotfiles often do.
        let in_folder = ["config", "ignore", "attributes"].map(|name| folder.join(name));
        for path in added.iter().map(|(_, real)| real).chain(&in_folder) {
            if repositories.above(path)?.is_some() {
                rules.add(&Cover::plain(path.as_ref(), View::File(Vec::new()), 0), tree, repositories)?;
            }
        }
        for (paths, lines) in named.with(&rules) {
            for (_, real) in added.iter().filter(|(path, _)| paths.contains(*path)) {
                self.append_to(real, lines)?;
            }
        }
        for (shared, lines) in &rules.overrides {
            let path = shared.join("info/attributes");
            make_own_file(&path)?;
            if let Some(real) = self.visible(&path)? {
                self.append_to(&real, lines)?;
            }
        }

        let mut config = filter_section();
        if global.is_none() {
            for (key, paths, name) in [
                ("excludesFile", &named.ignore, "ignore"),
                ("attributesFile", &named.attributes, "attributes"),
            ] {
                if paths.is_empty() {
                    config +=
                        &format!("[core]\n\t{key} = {}\n", quoted(&folder.join(name).to_string_lossy()));
                }
            }
        }
        let mut entries = Vec::new();
        for (name, added) in [
            ("config", config.into_bytes()),
            ("ignore", joined(&rules.ignore)),
            ("attributes", joined(&rules.attributes)),
        ] {
            // Git reads the user's own config by itself, unless this cover lies over it.
            let own = usual.as_ref().filter(|_| global.is_some() || name != "config");
            let own = own.map_or(Ok(Vec::new()), |usual| self.content_of(&usual.join(name), first_new))?;
            entries.push((name.into(), Entry::File([&own, HEADING.as_bytes(), &added].concat(), 0o644)));
        }
        self.lay_folder(&folder, entries)?;
        Ok(global.is_none().then(|| include(&folder.join("config"), env)))
    }

    /// Makes git's global folder if need be. Returns its real path, if a cover can lie there.
    fn prepare_global_folder(&self, folder: &Path, home: &Path, tree: &Path) -> Result<Option<PathBuf>> {
        // What is made in the work tree would show in the user's `git status`.
        if home.starts_with(tree) || folder.starts_with(tree) {
            return Ok(None);
        }
        make_own_folder(folder, 2)?;
        let real = self.visible(folder)?.filter(|real| real.is_dir() && !real.starts_with(tree));
        if real.is_some() && !access::exists(&folder.join("config"))? {
            // Otherwise the child's `git config --global` would try to write to the cover.
            make_own_file(&home.join(".gitconfig"))?;
        }
        Ok(real)
    }

    /// The real path of `path`, if something is there and no cover keeps it from the child. An earlier child
    /// may have left a link to a secret at any of git's paths.
    fn visible(&self, path: &Path) -> Result<Option<PathBuf>> {
        Ok(access::real(path)?.filter(|real| !is_hidden_by(&self.all, real)))
    }

    /// What the child could read at `path` under the first `count` covers.
    fn content_of(&self, path: &Path, count: usize) -> Result<Vec<u8>> {
        let Some(real) = access::real(path)? else { return Ok(Vec::new()) };
        let content =
            if is_hidden_by(&self.all[..count], &real) { None } else { access::read(&real, MOST_READ)? };
        Ok(content.unwrap_or_default())
    }

    /// Covers the file at `real` with itself and `lines`.
    fn append_to(&mut self, real: &Path, lines: &BTreeSet<Vec<u8>>) -> Result<()> {
        if let Some(own) = access::read(real, MOST_READ)? {
            let content = [&own, HEADING.as_bytes(), &joined(lines)].concat();
            self.all.push(Cover {
                is_kept_from_git: true,
                ..Cover::plain(real.as_ref(), View::File(content), 0o644)
            });
        }
        Ok(())
    }

    /// Covers `folder` with one that has `entries`, and shows all else that is in it as it is.
    fn lay_folder(&mut self, folder: &Path, mut entries: Vec<(OsString, Entry)>) -> Result<()> {
        let mut originals = Vec::new();
        for entry in access::entries(folder)? {
            let (kind, path) = (entry.file_type()?, entry.path());
            if entries.iter().any(|(name, _)| *name == entry.file_name()) {
                continue;
            }
            if kind.is_symlink() {
                entries.push((entry.file_name(), Entry::Link(path.read_link()?.into())));
            } else {
                originals.push(Cover::plain(
                    path.as_ref(),
                    View::Original { is_folder: kind.is_dir() },
                    0o600,
                ));
            }
        }
        let cover = Cover::plain(folder.as_ref(), View::Folder { entries, is_writable: false }, 0o755);
        // These come first, so that a credential store in the folder is covered on top of them.
        self.all.splice(..0, [Cover { is_kept_from_git: true, ..cover }].into_iter().chain(originals));
        Ok(())
    }
}

/// Whether one of `covers` shows the child something else at `real`.
fn is_hidden_by(covers: &[Cover], real: &Path) -> bool {
    let around = covers.iter().filter(|cover| !matches!(cover.view, View::ReadOnly | View::Link));
    let innermost = around.rev().find(|cover| real.starts_with(&cover.path));
    innermost.is_some_and(|cover| !matches!(cover.view, View::Original { .. }))
}

/// A folder to lay the cover on, where git's own cannot be used.
fn spare_folder() -> Result<PathBuf> {
    let folder = std::env::temp_dir().join(format!("envsieve-git-{}", rustix::process::geteuid().as_raw()));
    make_own_folder(&folder, 1)?;
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir() && crate::survey::is_ours(&found)) {
        let message =
            format!("cannot keep covered files out of git: {} is not ours to use", folder.display());
        return Err(Error::new(ErrorCode::Io, message).help("give the child a HOME that it can write to"));
    }
    Ok(folder.canonicalize()?)
}

/// The variable that has git read `config` after all else, as `git -c include.path=…` does.
fn include(config: &Path, env: &Env) -> (&'static str, OsString) {
    const NAME: &str = "GIT_CONFIG_PARAMETERS";
    let mut value = env.get(NAME).filter(|own| !own.is_empty()).map_or_else(OsString::new, |own| {
        let mut own = own.to_owned();
        own.push(" ");
        own
    });
    value.push(format!("'include.path={}'", config.to_string_lossy().replace('\'', r"'\''")));
    (NAME, value)
}

fn filter_section() -> String {
    let clean = CLEAN.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    format!("[filter \"envsieve\"]\n\tclean = {}\n\tsmudge = cat\n\trequired = true\n", quoted(&clean))
}

/// `text` as a value in git's config.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

fn joined(lines: &BTreeSet<Vec<u8>>) -> Vec<u8> {
    lines.iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect()
}

/// A pattern for `path`, in an ignore or an attributes file. The second kind cannot escape white space, so
/// there `?` stands for it, as it does for a line break in both.
fn pattern(path: &[u8], escapes_spaces: bool) -> Vec<u8> {
    let mut pattern = Vec::new();
    for &byte in path {
        match byte {
            b' ' if escapes_spaces => pattern.extend(b"\\ "),
            b' ' | b'\t' | b'\n' | b'\r' => pattern.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b'!' | b'#' | b'"' => pattern.extend([b'\\', byte]),
            _ => pattern.push(byte),
        }
    }
    pattern
}

impl Rules {
    /// Adds the rules for `cover`. Returns whether it lies where git is to be expected.
    fn add(&mut self, cover: &Cover, tree: &Path, repositories: &mut Repositories) -> Result<bool> {
        let path = Path::new(&cover.path);
        let repository = repositories.above(path)?;
        let is_in_tree = path.starts_with(tree) && path != tree;
        // These patterns apply to every repository. An attribute does no harm to another file of the same
        // name, since the filter passes that unchanged. An ignore pattern would, so only the work tree gets any.
        if is_in_tree {
            let root = repository.as_ref().map_or(tree, |repository| &repository.root);
            self.ignore.insert([b"/", &pattern(&written_from(root, path), true)[..]].concat());
        }
        let ending: &[u8] = match &cover.view {
            View::Folder { entries, .. } if entries.is_empty() => return Ok(is_in_tree),
            View::Folder { .. } => b"/** filter=envsieve",
            _ => b" filter=envsieve",
        };
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        self.attributes.insert([b"**/", &pattern(name, false)[..], ending].concat());
        let Some(repository) = repository else { return Ok(is_in_tree) };
        self.configs.insert(repository.shared.join("config"));
        // The repository's own attributes, as git-crypt's and LFS's are, would override the global ones.
        if self.names_a_filter(&repository, path)? {
            let line = [b"/", &pattern(&written_from(&repository.root, path), false)[..], ending].concat();
            self.overrides.entry(repository.shared.clone()).or_default().insert(line);
        }
        Ok(true)
    }

    fn names_a_filter(&mut self, repository: &Repository, path: &Path) -> Result<bool> {
        let Some(folder) = path.parent() else { return Ok(false) };
        if let Some(&known) = self.names_a_filter.get(folder) {
            return Ok(known);
        }
        let has_the_word = |file: PathBuf| -> Result<bool> {
            let content = access::read(&file, MOST_READ)?;
            Ok(content.is_some_and(|content| content.windows(6).any(|word| word == b"filter")))
        };
        let does = has_the_word(folder.join(".gitattributes"))?
            || if folder == repository.root {
                has_the_word(repository.shared.join("info/attributes"))?
            } else {
                self.names_a_filter(repository, folder)?
            };
        self.names_a_filter.insert(folder.to_owned(), does);
        Ok(does)
    }
}

impl NamedFiles {
    /// Adds the files that `config` names, and those that any config that it may include does.
    fn add_from(&mut self, config: &Path, home: Option<&Path>, depth: usize) -> Result<()> {
        let expanded = |path: Vec<u8>| match (path.strip_prefix(b"~/"), home) {
            (Some(rest), Some(home)) => home.join(path_of(rest)),
            _ => path_of(&path),
        };
        let settings = Config::read(config)?;
        let named = |key| settings.last(key).map(expanded).filter(|path| path.is_absolute());
        self.ignore.extend(named("core.excludesFile"));
        self.attributes.extend(named("core.attributesFile"));
        let includes = [settings.values("include", "path"), settings.values("includeIf", "path")].concat();
        for (_, included) in includes.into_iter().filter(|_| depth < MOST_INCLUDES) {
            self.add_from(&config.with_file_name("").join(expanded(included)), home, depth + 1)?;
        }
        Ok(())
    }

    /// The files of each kind, with the lines that they are to get.
    fn with<'a>(&self, rules: &'a Rules) -> [(&BTreeSet<PathBuf>, &'a BTreeSet<Vec<u8>>); 2] {
        [(&self.ignore, &rules.ignore), (&self.attributes, &rules.attributes)]
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn cover(path: impl AsRef<Path>, view: View) -> Cover {
        Cover::plain(path.as_ref().as_ref(), view, 0o600)
    }

    fn lines(set: &BTreeSet<Vec<u8>>) -> String {
        String::from_utf8(joined(set)).unwrap()
    }

    #[test]
    fn a_name_never_becomes_a_wildcard_a_comment_or_a_second_line() {
        assert_eq!(pattern(b"#a*[b]\n!c d", true), br"\#a\*\[b]?\!c\ d");
        assert_eq!(pattern(b"c d", false), b"c?d");
        assert_eq!(quoted("a\"\\\nb"), r#""a\"\\\nb""#);
    }

    #[test]
    fn the_innermost_cover_says_whether_a_path_is_hidden() {
        let covers = [
            cover("/a", View::Folder { entries: Vec::new(), is_writable: false }),
            cover("/a/kept", View::Original { is_folder: true }),
            cover("/b", View::ReadOnly),
        ];
        let hidden = ["/a/x", "/a/kept/x", "/ab", "/b/x"].map(|path| is_hidden_by(&covers, path.as_ref()));
        assert_eq!(hidden, [true, false, false, false]);
    }

    #[test]
    fn the_childs_own_config_parameters_are_kept() {
        let env = Env::from_iter([("GIT_CONFIG_PARAMETERS", "'a.b=c'")]);
        assert_eq!(include("/it's".as_ref(), &env).1, r"'a.b=c' 'include.path=/it'\''s'");
    }

    #[test]
    fn only_the_work_tree_is_ignored_and_a_repositorys_own_filter_is_overridden() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let tree = root.join("tree");
        fs::create_dir_all(tree.join(".git")).unwrap();
        fs::write(tree.join(".gitattributes"), "* filter=lfs").unwrap();
        let (mut rules, mut repositories) = (Rules::default(), Repositories::default());
        let mut add =
            |path| rules.add(&cover(path, View::File(Vec::new())), &tree, &mut repositories).unwrap();
        assert!(add(tree.join("api/.env")));
        add(root.join(".netrc"));
        assert_eq!(lines(&rules.ignore), "/api/.env\n");
        assert_eq!(lines(&rules.attributes), "**/.env filter=envsieve\n**/.netrc filter=envsieve\n");
        assert_eq!(lines(&rules.overrides[&tree.join(".git")]), "/api/.env filter=envsieve\n");
    }
}
