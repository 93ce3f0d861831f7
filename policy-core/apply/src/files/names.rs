//! The names that suggest a secret. The search of a work tree and the judgement of a file as it is opened both
//! use this one table.

use policy_rules::pattern;
use policy_types::interface::FileKind::{self, Dotenv, Settings, Suspect};
use policy_types::interface::FileName;

/// As a [`FileName`]. Each list has spaces between its words, and is in lower case.
struct Group {
    kind: FileKind,
    patterns: &'static str,
    endings: &'static str,
    folders: &'static str,
    except: &'static [&'static str],
    is_common: bool,
}

const ANY: Group =
    Group { kind: Suspect, patterns: "*", endings: "", folders: "", except: &[EXAMPLES], is_common: false };
const DOTENV: Group =
    Group { kind: Dotenv, except: &[EXAMPLES, "*.ts *.js *.mjs *.cjs *.py *.php *.md"], ..ANY };
/// A dotenv file's example, into which a real token may have been pasted.
const EXAMPLE: Group = Group {
    patterns: ".env*example .env*sample .env*template .env.dist env.example env.sample example.env sample.env",
    except: &[],
    ..ANY
};

const EXAMPLES: &str = "*.example *.example.* example.* *-example* *_example* *.sample *.sample.* sample.* *-sample* \
                        *_sample* *.template *.template.* template.* *-template* *.tpl *.dist *.schema *.schema.*";
const SETTINGS: &str =
    "json jsonc json5 yaml yml toml ini cfg cnf conf config properties xml plist hcl xcconfig";
/// Code, documents, pictures, and what is encrypted or public.
const NO_SECRETS: &str = "*.ts *.tsx *.js *.jsx *.mjs *.py *.pyc *.rb *.go *.rs *.java *.class *.kt *.swift *.cs *.c *.h \
                          *.cpp *.php *.ex *.tf *.nix *.md *.rst *.html *.css *.map *.png *.svg *.enc *.gpg *.age *.pub \
                          *.crt .git* readme* makefile";

/// The first group that fits counts. Hosts rely on dotenv files coming first, and suspects last.
const GROUPS: &[Group] = &[
    Group {
        patterns: ".env .env.* .env~ .envrc .envrc~ .*.env.sw* .envrc.sw* .dev.vars* #.env*# #*.env#",
        ..DOTENV
    },
    Group { endings: "env env~", patterns: "*.env *.env~", ..DOTENV },
    Group { patterns: ".env-* .env_* .envrc.* .flaskenv", except: &[EXAMPLES, NO_SECRETS, "*.sh"], ..DOTENV },
    // Cookiecutter Django's `.envs/.production/.django`.
    Group { patterns: ".*", folders: ".envs", except: &[EXAMPLES, ".git* .ds_store"], ..DOTENV },
    Group { kind: Settings, patterns: ".npmrc .yarnrc.yml .pypirc", ..ANY },
    // Keys and their stores. Android's debug key is the same everywhere, and a trust store holds no key.
    Group {
        endings: "pem key p8 pk8 ppk p12 pfx jks jceks keystore kdbx keytab snk asc ovpn priv secret secrets token \
                  password pass creds tfvars tfstate tfbackend pubxml publishsettings kubeconfig",
        except: &[EXAMPLES, "debug.keystore *trust* cacert.pem"],
        ..ANY
    },
    Group {
        patterns: "id_rsa* id_dsa* id_ecdsa* id_ed25519* .env* .secret* .token* .password* .credential* .*_token .*-token \
                   .*_key .*-key .apikey .vault*pass* .htpasswd .renviron .sentryclirc .yarnrc .my.cnf .s3cfg .boto \
                   .dockercfg .terraformrc .rbenv-vars .powenv .sftp* .ftpconfig \
                   .netrc _netrc .pgpass .git-credentials .httr-oauth .databrickscfg",
        except: &[EXAMPLES, NO_SECRETS],
        ..ANY
    },
    Group {
        patterns: "secrets secrets.* secrets-* credentials credentials.* kubeconfig* env.* envvars setenv.* \
                   talosconfig userlist.txt vault*pass* deploy*key*",
        except: &[EXAMPLES, NO_SECRETS],
        ..ANY
    },
    Group {
        endings: SETTINGS,
        patterns: "*secret* *credential* *creds* *password* *token.* *tokens.* *key.* *keys.* *auth.* *keypair* *wallet* \
                   *vault.* *service*account* *adminsdk* *-sa.* sa.* sa-* *kubeconfig* *.tfvars.* \
                   *.pkrvars.* *.override.* *.local.* *-local.* *_local.* local.* *.private.* *.env.* *_environment.* \
                   appsettings.*.json application-*.* application.y* database.yml gradle.properties keystore.* signing.* \
                   sentry.properties parameters.y* nuget.config settings.xml pip.conf bunfig.toml profiles.yml \
                   rclone.conf wg*.conf sftp*.json datasources.xml",
        ..ANY
    },
    Group {
        endings: "txt csv sh zsh ps1 bat cmd",
        patterns: "*secret* *credential* *creds* *password* *passwd* *token.* *tokens.txt *key.* *keys.* *recovery*codes* *env.*",
        ..ANY
    },
    // Code that holds only settings, by the convention of its framework.
    Group {
        endings: "php py exs tf user h",
        patterns: "wp-config*.php local_settings.py settings_local.py settings.local.php *.local.php env.php \
                   *.decrypt.private.php *.secret.exs *override.tf *.pubxml.user arduino_secrets.h",
        ..ANY
    },
    // Older versions, and settings for one stage.
    Group {
        endings: "bak backup old orig save local dev development prod production staging",
        patterns: "*.env.* *secret* *credential* *.key.* *.pem.* *.tfvars.* *.tfstate.* wp-config.php.*",
        ..ANY
    },
    Group {
        folders: "secrets .secrets .secret credentials .credentials .keys .auth .ssh .aws .kube .bundle",
        except: &[EXAMPLES, NO_SECRETS],
        ..ANY
    },
    Group {
        folders: "keys private .private instance .vercel .netlify .streamlit .dlt .docker",
        endings: SETTINGS,
        ..ANY
    },
    Group { folders: "instance", patterns: "config.py settings.py", ..ANY },
    EXAMPLE,
    // Google names a service account's key after its project and its id. Only a host reads the `?`, so the content
    // must tell as much as under a common name.
    Group { endings: "json", patterns: "*-????????????.json", ..ANY },
    Group { endings: SETTINGS, is_common: true, ..ANY },
    Group {
        endings: "py php js cjs rb h",
        patterns: "*settings.* config.* local.* *.local.* credentials.* secrets.h ecosystem.config.*",
        is_common: true,
        ..ANY
    },
];

/// Folders that are not searched, because they hold third-party or generated files.
const SKIPPED: &str = ".git node_modules site-packages __pycache__ .venv .cache .npm .cargo .rustup .nvm";
/// Folders that are as good as ignored by git, unless it tracks something in them.
const BULKY: &str = "target vendor venv Pods .gradle .tox";

pub(super) fn for_search() -> Vec<FileName> {
    let name = |group: &Group| FileName {
        kind: group.kind,
        patterns: group.patterns.into(),
        endings: group.endings.into(),
        folders: group.folders.into(),
        except: group.except.join(" "),
        is_common: group.is_common,
    };
    GROUPS.iter().map(name).collect()
}

pub(super) fn skipped() -> Vec<String> {
    SKIPPED.split(' ').map(String::from).collect()
}

pub(super) fn bulky() -> Vec<String> {
    BULKY.split(' ').map(String::from).collect()
}

/// Whether `name` is one of the words of `list`, in the same letter case.
pub(super) fn is_listed(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == name)
}

impl Group {
    /// `names` are those of a path, from its last.
    fn fits(&self, names: &[&str]) -> bool {
        let is_fitted_by = |list: &str| {
            list.split_ascii_whitespace().any(|word| pattern::matches(word.as_bytes(), names[0].as_bytes()))
        };
        (self.endings.is_empty() || is_listed(self.endings, names[0].rsplit('.').next().unwrap_or(names[0])))
            && (self.folders.is_empty() || names[1..].iter().any(|folder| is_listed(self.folders, folder)))
            && is_fitted_by(self.patterns)
            && !self.except.iter().copied().any(is_fitted_by)
    }
}

/// The kind of file that the name of `path` suggests. A common name suggests none.
pub(super) fn kind_of(path: &str) -> Option<FileKind> {
    let path = path.to_ascii_lowercase();
    let names: Vec<_> = path.rsplit('/').take(3).collect();
    GROUPS.iter().find(|group| !group.is_common && group.fits(&names)).map(|group| group.kind)
}

pub(super) fn is_example(name: &str) -> bool {
    EXAMPLE.fits(&[&name.to_ascii_lowercase()])
}

/// Whether a file with this name is taken for a dotenv file.
pub(crate) fn is_dotenv_name(name: &str) -> bool {
    kind_of(name) == Some(Dotenv)
}
