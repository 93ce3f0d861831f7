//! `projects.json`: which work tree belongs to which project.

use crate::document::{DocumentFile, Input};
use crate::failure::{Problem, Result};
use crate::interface::Registered;
use crate::interface::{ErrorCode, Layout};
use crate::pattern;
use crate::text::label;

/// A relative `workdir` is taken from `root`.
pub fn registered(registry: &Input, root: &str) -> Result<Vec<Registered>> {
    let source = DocumentFile::new(&registry.name, &registry.content, ErrorCode::InvalidRegistry)?;
    let document = source.json()?;
    let projects = document.root().list("projects").map(|project| {
        let word = |key: &str| project.word(key).map(str::to_owned);
        Registered {
            slug: project.required("id").to_owned(),
            repo: word("repo"),
            workdir: project.word("workdir").map(|workdir| absolute(root, workdir)),
            team: word("vercel_team"),
            vercel_project: word("vercel_project_id").or_else(|| word("vercel_project_name")),
        }
    });
    let projects = projects.collect();
    source.verdict().map(|()| projects)
}

fn absolute(root: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    let joined = if is_absolute { path.to_owned() } else { format!("{root}/{path}") };
    let mut parts = Vec::new();
    for part in joined.split(['/', '\\']) {
        match part {
            ".." if parts.len() > 1 => drop(parts.pop()),
            "" | "." | ".." if !parts.is_empty() => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The project whose `workdir` is nearest above the tree. A `*` stays within one folder's name.
pub fn project_for(projects: &[Registered], layout: &Layout, is_pinned: bool) -> Result<String> {
    let Some(tree) = &layout.tree else {
        return Err(Problem::new("name a project or a work tree").fail(ErrorCode::Usage));
    };
    if layout.is_within_reach() && !is_pinned {
        return Err(Problem::new(
            "projects.json lies inside the work tree, so an agent could choose its own project",
        )
        .help("name the project, or pin its manifest")
        .fail(ErrorCode::UntrustedPolicy));
    }
    let tree = absolute("", tree);
    let depth = |project: &Registered| {
        let (wanted, mut actual) = (project.workdir.as_ref()?.split('/'), tree.split('/'));
        wanted
            .clone()
            .all(|part| actual.next().is_some_and(|name| pattern::matches(part.as_bytes(), name.as_bytes())))
            .then(|| wanted.count())
    };
    let deepest = projects.iter().filter_map(depth).max();
    let mut slugs: Vec<_> = projects
        .iter()
        .filter(|project| deepest.is_some() && depth(project) == deepest)
        .map(|project| &*project.slug)
        .collect();
    slugs.dedup();
    let problem = match slugs[..] {
        [slug] => return Ok(slug.to_owned()),
        [] => Problem::new(format!("no project's `workdir` covers {tree}"))
            .help("add one in projects.json, or name the project"),
        _ => Problem::new(format!(
            "{tree} belongs to several projects: {}",
            slugs.iter().map(label).collect::<Vec<_>>().join(", ")
        )),
    };
    Err(problem.fail(ErrorCode::UnknownProject))
}

/// The remote can only refuse, since an agent can edit its own. Its URL may hold a token.
pub fn check_origin(repo: &str, origin: &str) -> Result<()> {
    let name = |url: &str| {
        url.trim().trim_end_matches('/').trim_end_matches(".git").replace(':', "/").to_ascii_lowercase()
    };
    if format!("/{}", name(origin)).ends_with(&format!("/{}", name(repo))) {
        return Ok(());
    }
    Err(Problem::new(format!("the work tree's `origin` is not the project's repository, {}", label(repo)))
        .fail(ErrorCode::WrongRepository))
}
