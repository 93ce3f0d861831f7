//! Which of a child's requests go to a model, and so are masked by the broker.

mod agents;
mod endpoints;
mod notices;
mod obstacles;
mod request;
mod secrets;
mod settings;

pub(crate) use agents::has_agents_preset;
pub use agents::{files_for_plan, files_with_secrets};
pub(super) use endpoints::is_base_url;
pub(crate) use notices::{Exposure, exposure};
pub(super) use request::body_rule;
pub use secrets::secrets_in;
pub use settings::codex_provider;

use policy_rules::policy::{Mask, Policy, Section};
use policy_types::environment::{Environment, Variable};
use policy_types::failure::Problem;
use policy_types::interface::{
    AgentFile, AgentSite, ErrorCode, ModelEndpoint, ModelObstacle, ModelPlan, ModelReport,
};

use settings::Setting;

/// Whether the requests of the child at `site` are to be masked.
fn is_wanted(policy: &Policy, site: &AgentSite) -> bool {
    match policy.mask() {
        Mask::Off => false,
        Mask::Auto => {
            !agents::shown_by(policy, site).is_empty()
                || agents::names_another(site)
                || !policy.rules(Section::ModelHosts).is_empty()
        }
        Mask::Required => true,
    }
}

/// Decides which endpoints are models for the child at `site`. `files` are those of [`files_for_plan`].
pub fn plan(policy: &Policy, site: &AgentSite, files: &[AgentFile]) -> ModelPlan {
    let agents = agents::shown_by(policy, site);
    let mut plan = ModelPlan {
        report: ModelReport {
            mask: policy.mask().as_str().into(),
            agents: agents.iter().map(|agent| agent.program.into()).collect(),
            ..ModelReport::default()
        },
        ..ModelPlan::default()
    };
    if !is_wanted(policy, site) {
        return plan;
    }
    let settings = settings::in_force(site, files);
    let mut endpoints = endpoints::all(policy, &settings);
    let obstacles = obstacles::all(policy, &settings, &endpoints);
    if obstacles::needs_own_connection(&settings) {
        endpoints.clear();
    }
    if let (Mask::Required, Some(ModelObstacle { message, remedy })) = (policy.mask(), obstacles.first()) {
        let problem = Problem::new(format!("the policy requires masking, but {message}")).help(remedy);
        plan.refusal = Some(problem.fail(ErrorCode::MaskingUnavailable));
    }
    plan.notices = obstacles.iter().map(|one| format!("{}: {}", one.message, one.remedy)).collect();
    let from_files = settings.iter().filter(|setting| setting.overrides_variable());
    let proxy =
        settings::agents_proxy(&settings).filter(|_| agents.iter().any(|agent| agent.program != "codex"));
    let proxy = proxy.map(|proxy| ("HTTPS_PROXY", &proxy.value));
    let from_files = from_files.map(|Setting { name, value, .. }| (&**name, value));
    plan.variables = Environment::of(proxy.into_iter().chain(from_files));
    (plan.report.endpoints, plan.report.obstacles) = (endpoints, obstacles);
    plan
}

/// The servers that are models for clients with the variables `given`, whatever agents those are.
pub(super) fn endpoints_for_any_agent(policy: &Policy, given: &[Variable<'_>]) -> Vec<ModelEndpoint> {
    if policy.mask() == Mask::Off {
        return Vec::new();
    }
    let given = Environment::of(given.iter().map(|variable| (variable.name, variable.value)));
    endpoints::all(policy, &settings::in_force(&AgentSite { given, ..AgentSite::default() }, &[]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan_with(agent: &str, variables: &[(&str, &str)], path: &str, content: &str) -> ModelPlan {
        let given = Environment::of(variables.iter().copied());
        let site = AgentSite { command: agent.into(), given, ..AgentSite::default() };
        let file = AgentFile { agent: agent.into(), path: path.into(), content: content.into() };
        plan(&Policy::parse("version = 1").unwrap(), &site, &[file])
    }

    #[test]
    fn a_built_in_provider_of_codex_is_a_model() {
        let has_ollama = |content| {
            let plan = plan_with("codex", &[], "/.codex/config.toml", content);
            plan.report.endpoints.iter().any(|endpoint| endpoint.address == "localhost:11434")
        };
        assert!(has_ollama("model_provider = 'ollama'"));
        assert!(!has_ollama("model_provider = 'openai'"));
    }

    #[test]
    fn the_broker_gets_the_proxy_that_the_agent_would_have_used() {
        let proxy = "http://proxy.test";
        let expected = Environment::of([("HTTPS_PROXY", proxy)]);
        assert_eq!(plan_with("claude", &[("HTTP_PROXY", proxy)], "/a.json", "").variables, expected);
        assert_eq!(
            plan_with("gemini", &[], "/.gemini/.env", "HTTPS_PROXY=http://proxy.test").variables,
            expected
        );
        assert_ne!(plan_with("codex", &[("HTTP_PROXY", proxy)], "/a.toml", "").variables, expected);
    }
}
