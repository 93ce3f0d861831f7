use policy_core::document::Input;
use policy_core::environment::Environment;
use policy_core::failure::Result;
use policy_core::policy::Policy;
use policy_core::project::{
    self, Located, Project, ProjectGrant, RefreshRequest, Refreshed, Registered, SandcastleLaunch,
};

use crate::Component;
use crate::exports::envsieve::sieve::projects::{Guest, PolicyBorrow};

impl Guest for Component {
    fn check_slug(slug: String) -> Result<()> {
        project::check_slug(&slug)
    }

    fn check_run_id(run_id: String) -> Result<()> {
        project::check_run_id(&run_id)
    }

    fn describe(
        policy: PolicyBorrow<'_>,
        slug: String,
        manifest: Input,
        supplied: Environment,
    ) -> Result<Project> {
        policy.get::<Policy>().project(&slug, &manifest, &supplied)
    }

    fn locate(manifest: Input, listing: Input, wanted: Vec<String>) -> Result<Located> {
        project::locate(&manifest, &listing, &wanted)
    }

    fn value_of(name: String, reply: Input) -> Result<Option<String>> {
        project::value_of(&name, &reply)
    }

    fn decide(
        policy: PolicyBorrow<'_>,
        manifest: Input,
        listing: Option<Input>,
        environment: Environment,
    ) -> Result<ProjectGrant> {
        policy.get::<Policy>().project_grant(&manifest, listing.as_ref(), &environment)
    }

    fn suspects(manifest: Input, granted: Vec<String>, tail: Vec<u8>) -> Result<Vec<String>> {
        project::suspects(&manifest, &granted, &tail)
    }

    fn refresh(request: RefreshRequest) -> Result<Refreshed> {
        project::refresh(&request)
    }

    fn read_registry(registry: Input, root: String) -> Result<Vec<Registered>> {
        project::registered(&registry, &root)
    }

    fn project_for(projects: Vec<Registered>, tree: String) -> Result<String> {
        project::project_for(&projects, &tree)
    }

    fn check_origin(repo: String, origin: String) -> Result<()> {
        project::check_origin(&repo, &origin)
    }

    fn check_sandcastle(policy: PolicyBorrow<'_>, launch: SandcastleLaunch) -> Result<()> {
        policy.get::<Policy>().check_sandcastle(&launch)
    }

    fn sandcastle_config(
        policy: PolicyBorrow<'_>,
        manifest: Input,
        grant: Environment,
        fields: Input,
    ) -> Result<String> {
        policy.get::<Policy>().sandcastle_config(manifest, &grant, &fields)
    }
}
