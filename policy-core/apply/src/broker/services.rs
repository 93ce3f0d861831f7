//! Well-known services, whose routes `policy init` and `--broker` can write out.

use policy_rules::route::Route;
use policy_secrets::secret::shape;
use policy_syntax::url::Url;
use policy_types::environment::Variable;

/// A well-known service: the names of its keys, and the routes on which they are used.
pub struct Service {
    /// The variables that hold its key.
    pub keys: &'static [&'static str],
    /// Where the key goes by default.
    pub routes: &'static [&'static str],
    /// The variable with which its clients are pointed at a gateway.
    pub base_url: Option<&'static str>,
    /// What an agent needs it for.
    pub purpose: Purpose,
}

/// What a key is for, which decides whether a first policy brokers it.
pub enum Purpose {
    /// A model's API. The key is brokered if the agent would otherwise be handed it.
    Agent,
    /// Running the project's own code. The key is brokered.
    Application,
    /// Full access to its owner's account. The draft only suggests an entry, with narrower routes.
    Account,
}

/// The variables that hold a token for GitHub.
pub const GITHUB_KEYS: &[&str] = &["GH_TOKEN", "GITHUB_TOKEN"];

/// Every well-known service.
pub const SERVICES: [Service; 9] = [
    Service {
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        routes: &["api.anthropic.com/*"],
        base_url: Some("ANTHROPIC_BASE_URL"),
        purpose: Purpose::Agent,
    },
    Service {
        keys: &["OPENAI_API_KEY", "CODEX_API_KEY"],
        routes: &["api.openai.com/v1/*"],
        base_url: Some("OPENAI_BASE_URL"),
        purpose: Purpose::Agent,
    },
    Service {
        keys: &["GEMINI_API_KEY"],
        routes: &["generativelanguage.googleapis.com/*"],
        base_url: Some("GOOGLE_GEMINI_BASE_URL"),
        purpose: Purpose::Agent,
    },
    Service {
        keys: &["GOOGLE_API_KEY"],
        routes: &["aiplatform.googleapis.com/*", "generativelanguage.googleapis.com/*"],
        base_url: Some("GOOGLE_GEMINI_BASE_URL"),
        purpose: Purpose::Agent,
    },
    Service {
        keys: &["OPENROUTER_API_KEY"],
        routes: &["openrouter.ai/api/*"],
        base_url: None,
        purpose: Purpose::Agent,
    },
    Service {
        keys: &["MISTRAL_API_KEY"],
        routes: &["api.mistral.ai/v1/*"],
        base_url: None,
        purpose: Purpose::Agent,
    },
    Service { keys: &["XAI_API_KEY"], routes: &["api.x.ai/v1/*"], base_url: None, purpose: Purpose::Agent },
    Service {
        keys: &["STRIPE_SECRET_KEY", "STRIPE_API_KEY"],
        routes: &["api.stripe.com/*", "files.stripe.com/*"],
        base_url: None,
        purpose: Purpose::Application,
    },
    Service {
        keys: GITHUB_KEYS,
        routes: &["api.github.com/*", "github.com/*", "uploads.github.com/*"],
        base_url: None,
        purpose: Purpose::Account,
    },
];

/// The clients that read these add the API's version to the address themselves.
pub(super) const UNVERSIONED_BASE_URLS: [&str; 2] = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"];

/// The service whose key the variable `key` holds.
pub fn service_of(key: &str) -> Option<&'static Service> {
    SERVICES.iter().find(|service| service.keys.contains(&key))
}

/// Where a well-known key is used.
pub struct Use {
    /// Where the key goes here.
    pub routes: Vec<String>,
    /// The base-URL variable to point at the broker. It is set only for a gateway on a loopback address,
    /// which few clients will reach through a proxy.
    pub base_url: Option<&'static str>,
}

impl Service {
    /// The service's usual routes, or a route to the gateway that its base URL in `variables` names. Fails if
    /// no route can describe that URL.
    pub fn in_use(&self, variables: &[Variable<'_>]) -> Result<Use, String> {
        let lookup = |name: &str| Some(variables.iter().rfind(|one| one.name == name.as_bytes())?.value);
        let gateway = self.base_url.and_then(|variable| Some((variable, lookup(variable)?.trim_ascii())));
        let Some((variable, address)) = gateway.filter(|(_, address)| !address.is_empty()) else {
            return Ok(Use {
                routes: self.routes.iter().map(|&route| route.into()).collect(),
                base_url: None,
            });
        };
        let unfit = || format!("{variable} is not a plain https:// or loopback address");
        let url = std::str::from_utf8(address).ok().and_then(Url::parse).ok_or_else(unfit)?;
        if !url.is_safe()
            || url.rest.contains('*')
            || shape::is_known_token(url.address.to_string().as_bytes())
        {
            return Err(unfit());
        }
        let is_own = |route: &&str| Route::from_canonical(route).reaches(&url.address);
        if self.routes.iter().any(is_own) {
            return self.in_use(&[]);
        }
        // A policy is committed, so a part of the path that could be a secret is left out of it.
        let segments = url.rest.split('/').filter(|segment| !segment.is_empty());
        let plain = segments.take_while(|segment| !shape::is_random(segment.as_bytes()));
        let path: String = plain.map(|segment| format!("/{segment}")).collect();
        let route: Route = format!("{}{path}/*", url.address).parse().map_err(|_| unfit())?;
        Ok(Use { routes: vec![route.to_string()], base_url: url.address.is_loopback().then_some(variable) })
    }
}
