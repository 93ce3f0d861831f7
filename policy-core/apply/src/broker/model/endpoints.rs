//! The servers that are models.

use policy_rules::policy::{Policy, Section};
use policy_syntax::url::Url;
use policy_types::interface::ModelEndpoint;

use super::settings::{Origin, Setting};
use crate::broker::services::is_for_model;

const PROVIDERS: [&str; 22] = [
    "api.anthropic.com",
    "api.openai.com",
    "*.api.openai.com",
    "chatgpt.com",
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "aiplatform.googleapis.com",
    "*-aiplatform.googleapis.com",
    "aiplatform.*.rep.googleapis.com",
    "bedrock-runtime*.amazonaws.com",
    "bedrock-mantle.*.api.aws",
    "aws-external-anthropic.*.api.aws",
    "*.openai.azure.com",
    "*.services.ai.azure.com",
    "openrouter.ai",
    "api.mistral.ai",
    "api.x.ai",
    "ai-gateway.vercel.sh",
    "api.deepseek.com",
    "api.groq.com",
    "dashscope*.aliyuncs.com",
    "opencode.ai",
];

/// The variables that point an agent at another server.
pub(super) const BASE_URLS: [&str; 14] = [
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "ANTHROPIC_AWS_BASE_URL",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    "ANTHROPIC_API_BASE",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "CODEX_OSS_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "CODE_ASSIST_ENDPOINT",
];

/// The same in Codex's `config.toml`.
pub(super) const CODEX_BASE_URLS: [&str; 3] = ["base_url", "openai_base_url", "chatgpt_base_url"];

pub(crate) fn is_base_url(name: &[u8]) -> bool {
    BASE_URLS.iter().any(|known| known.as_bytes() == name)
}

impl Setting {
    pub(super) fn is_base_url(&self) -> bool {
        is_base_url(self.name.as_bytes())
            || (self.origin == Origin::Other && CODEX_BASE_URLS.contains(&&*self.name))
    }

    /// The server that a base URL leads to, whatever login, query or fragment it has.
    pub(super) fn server(&self) -> Option<Url> {
        let (scheme, rest) = self.value.split_once("://")?;
        let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        Url::parse(&format!("{scheme}://{authority}"))
    }

    fn endpoint(&self) -> Option<ModelEndpoint> {
        let Url { is_tls, address, .. } = self.server().filter(|_| self.is_base_url())?;
        // Pointing the variable at the broker leaves the child's other local and plain requests alone. It
        // would break AWS's signature, which covers the host and the path.
        let is_pointed = self.origin == Origin::Environment
            && (!is_tls || address.is_loopback())
            && self.value.is_ascii()
            && Url::parse(&self.value).is_some()
            && !self.name.contains("BEDROCK")
            && !self.name.contains("AWS");
        Some(ModelEndpoint {
            address: format!("{}:{}", address.host, address.port),
            source: self.source.clone(),
            is_plain: !is_tls,
            variable: is_pointed.then(|| self.name.clone()),
        })
    }
}

/// The servers that the policy lets a model's key go to.
fn of_brokered_keys(policy: &Policy) -> Vec<ModelEndpoint> {
    let is_models = |name: &&str| {
        is_for_model(name)
            || policy
                .broker_items(Section::BrokerBaseUrl, name)
                .iter()
                .any(|name| is_base_url(name.as_bytes()))
    };
    let mut endpoints = Vec::new();
    for name in policy.brokered_names().into_iter().filter(is_models) {
        endpoints.extend(policy.routes_of(name).into_iter().map(|route| ModelEndpoint {
            address: format!("{}:{}", route.address.host, route.address.port),
            source: format!("the routes of {name}"),
            is_plain: route.address.is_loopback(),
            variable: None,
        }));
    }
    endpoints
}

pub(super) fn all(policy: &Policy, settings: &[Setting]) -> Vec<ModelEndpoint> {
    let proxied = |address, source, is_plain| ModelEndpoint { address, source, is_plain, variable: None };
    let providers = PROVIDERS.iter().map(|host| proxied(format!("{host}:443"), "built-in".into(), false));
    let listed = policy.rules(Section::ModelHosts).iter();
    let listed =
        listed.map(|rule| proxied(rule.pattern.clone(), rule.source(), !rule.pattern.ends_with(":443")));
    let named = settings.iter().filter_map(Setting::endpoint);
    let mut endpoints = Vec::new();
    for endpoint in providers.chain(listed).chain(named).chain(of_brokered_keys(policy)) {
        let is_same = |known: &ModelEndpoint| {
            (&known.address, known.is_plain, &known.variable)
                == (&endpoint.address, endpoint.is_plain, &endpoint.variable)
        };
        if !endpoints.iter().any(is_same) {
            endpoints.push(endpoint);
        }
    }
    endpoints
}

#[test]
fn a_providers_other_services_are_no_models() {
    use policy_rules::endpoint::Endpoint;
    use policy_syntax::url::Address;

    let is_model = |host| {
        let address = Address::parse(host, 443).unwrap();
        PROVIDERS.iter().any(|provider| Endpoint::new(provider).reaches(&address))
    };
    let models = ["us-east5-aiplatform.googleapis.com", "bedrock-runtime-fips.us-east-1.amazonaws.com"];
    assert!(models.into_iter().all(is_model));
    assert!(!["oauth2.googleapis.com", "auth.openai.com", "s3.amazonaws.com"].into_iter().any(is_model));
}
