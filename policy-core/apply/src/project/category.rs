//! The `category` that a new entry gets. It is for readers, and no grant rests on it.

/// A name gets the first category that lists one of its `_`-separated words.
const CATEGORIES: [(&str, &[&str]); 8] = [
    ("client-public", &["PUBLIC", "PUBLISHABLE", "VITE"]),
    ("dashboard-only", &["DASHBOARD"]),
    ("telegram-only", &["TELEGRAM"]),
    (
        "ai-provider",
        &[
            "ANTHROPIC",
            "CLAUDE",
            "OPENAI",
            "GEMINI",
            "MISTRAL",
            "COHERE",
            "GROQ",
            "OPENROUTER",
            "PERPLEXITY",
            "REPLICATE",
            "DEEPSEEK",
            "XAI",
            "AI",
            "LLM",
        ],
    ),
    ("payments", &["STRIPE", "PAYPAL", "PADDLE", "BRAINTREE", "ADYEN", "SQUARE", "LEMONSQUEEZY"]),
    (
        "database",
        &[
            "DATABASE",
            "DB",
            "POSTGRES",
            "PGPASSWORD",
            "PGHOST",
            "MYSQL",
            "MONGO",
            "MONGODB",
            "REDIS",
            "SUPABASE",
            "NEON",
            "PRISMA",
            "UPSTASH",
            "KV",
            "TURSO",
            "DIRECT",
        ],
    ),
    (
        "observability",
        &["SENTRY", "DATADOG", "DD", "OTEL", "HONEYCOMB", "AXIOM", "GRAFANA", "LOGTAIL", "NEWRELIC"],
    ),
    ("analytics", &["ANALYTICS", "POSTHOG", "PLAUSIBLE", "MIXPANEL", "SEGMENT", "AMPLITUDE", "GA"]),
];

pub(super) fn category(name: &str) -> &'static str {
    for (category, words) in CATEGORIES {
        if name.split('_').any(|word| words.iter().any(|known| known.eq_ignore_ascii_case(word))) {
            return category;
        }
    }
    "unknown"
}
