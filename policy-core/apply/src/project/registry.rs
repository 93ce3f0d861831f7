//! `projects.json`: which work tree belongs to which project.

use policy_rules::pattern;
use policy_secrets::secret::label;
use policy_syntax::document::Input;
use policy_types::failure::{Problem, Result};
use policy_types::interface::{ErrorCode, Layout, Registered};

use super::layout::is_within_reach;
use crate::read;

/// Reads `projects.json`. A relative `workdir` is taken from `root`.
pub fn registered(registry: &Input, root: &str) -> Result<Vec<Registered>> {
    let file = read::document(&registry.name, &registry.content, ErrorCode::InvalidRegistry)?;
    let document = file.json()?;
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
    file.verdict()?;
    Ok(projects)
}

fn absolute(root: &str, path: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    let joined = if is_absolute { path.to_owned() } else { format!("{root}/{path}") };
    let mut parts = Vec::new();
    for part in joined.split(['/', '\\']) {
        match part {
            ".." if parts.len() > 1 => {
                parts.pop();
            }
            "" | "." | ".." if !parts.is_empty() => {}
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// How many folders deep `workdir` is, if `tree` is it or lies in it.
fn depth_if_covers(workdir: &str, tree: &str) -> Option<usize> {
    let mut names = tree.split('/');
    for part in workdir.split('/') {
        if !pattern::matches(part.as_bytes(), names.next()?.as_bytes()) {
            return None;
        }
    }
    Some(workdir.split('/').count())
}

/// The project whose `workdir` is nearest above the tree. A `*` stays within one folder's name.
pub fn project_for(projects: &[Registered], layout: &Layout, is_pinned: bool) -> Result<String> {
    let Some(tree) = &layout.tree else {
        return Err(Problem::new("name a project or a work tree").fail(ErrorCode::Usage));
    };
    if is_within_reach(layout) && !is_pinned {
        return Err(Problem::new(
            "projects.json lies inside the work tree, so an agent could choose its own project",
        )
        .help("name the project, or pin its manifest")
        .fail(ErrorCode::UntrustedPolicy));
    }
    let tree = absolute("", tree);
    let depth = |project: &Registered| depth_if_covers(project.workdir.as_ref()?, &tree);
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

/// Fails unless the git remote `origin` is the repository `repo`. An agent can edit its remote, so a match
/// proves nothing and never selects a project. The error does not quote the URL, which may hold a token.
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

#[cfg(test)]
mod tests {
    use super::super::testing::input;
    use super::*;

    #[test]
    fn a_tree_belongs_to_the_nearest_workdir_above_it() {
        let registry = r#"{"projects": [{"id": "all", "workdir": "../trees"}, {"id": "shop", "workdir": "/trees/shop-*"}]}"#;
        let projects = registered(&input(registry), "/srv").unwrap();
        let slug = |tree: &str| {
            project_for(&projects, &Layout { tree: Some(tree.into()), ..Layout::default() }, false)
        };
        assert_eq!(slug("/trees/shop-1/src").unwrap(), "shop");
        assert_eq!(slug("/trees/blog").unwrap(), "all");
        assert_eq!(slug("/treeshop").unwrap_err().code, ErrorCode::UnknownProject);
    }

    #[test]
    fn an_origin_must_end_in_the_whole_of_the_repository_name() {
        assert!(check_origin("acme/shop", "git@git.test:Acme/shop.git\n").is_ok());
        assert!(check_origin("acme/shop", "https://git.test/not-acme/shop").is_err());
    }
}
