//! Where secrets are kept.

use policy_rules::path;
use policy_rules::policy::{Policy, Section};
use policy_types::environment::Variable;
use policy_types::interface::FileKind::{self, *};
use policy_types::interface::{FileName, Place, Search, Site};

use crate::launch::CLAUDE_MESSAGING;

/// Paths of one kind that the same variables select.
struct Group {
    kind: FileKind,
    /// The child may see these paths if the policy allows or sets one of these variables by its exact name.
    selectors: &'static [&'static str],
    /// Paths separated by spaces. In a path, `+` stands for a space, `%` for the user's id, and a leading
    /// `$NAME` for that variable's value.
    paths: &'static str,
}

const fn group(kind: FileKind, selectors: &'static [&'static str], paths: &'static str) -> Group {
    Group { kind, selectors, paths }
}

const AWS: &[&str] =
    &["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"];
const GCLOUD: &[&str] = &["CLOUDSDK_CONFIG", "CLOUDSDK_ACTIVE_CONFIG_NAME", "GOOGLE_APPLICATION_CREDENTIALS"];

/// Some files are listed as well as their folder. That makes the host read them, so their secrets are masked.
const GROUPS: &[Group] = &[
    group(Dotenv, &[], ".vercel/.env*"),
    group(
        Shell,
        &[],
        "~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.bashrc.d/* \
         ~/.zshenv ~/.zprofile ~/.zshrc ~/.zlogin ~/.zshrc.d/* ~/.oh-my-zsh/custom/*.zsh \
         $ZDOTDIR/.zshenv $ZDOTDIR/.zprofile $ZDOTDIR/.zshrc $ZDOTDIR/.zlogin $BASH_ENV \
         ~/.kshrc ~/.cshrc ~/.tcshrc ~/.login ~/.xprofile ~/.pam_environment ~/.config/environment.d/*.conf \
         ~/.config/fish/config.fish ~/.config/fish/conf.d/*.fish \
         /etc/environment /etc/profile /etc/profile.d/*.sh /etc/bash.bashrc /etc/bashrc /etc/zsh/zshenv",
    ),
    group(
        Settings,
        &[],
        "~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.yarnrc.yml ~/.pypirc \
         ~/.pip/pip.conf ~/.config/pip/pip.conf ~/Library/Application+Support/pip/pip.conf \
         $APPDATA/pip/pip.ini $PIP_CONFIG_FILE ~/.docker/config.json $DOCKER_CONFIG/config.json",
    ),
    group(Store, AWS, "~/.aws ~/.aws/credentials ~/.aws/config $AWS_SHARED_CREDENTIALS_FILE"),
    group(
        Store,
        GCLOUD,
        "~/.config/gcloud ~/.config/gcloud/application_default_credentials.json $CLOUDSDK_CONFIG \
         $APPDATA/gcloud $GOOGLE_APPLICATION_CREDENTIALS",
    ),
    group(Store, &["AZURE_CONFIG_DIR"], "~/.azure ~/.azure/service_principal_entries.json $AZURE_CONFIG_DIR"),
    group(Store, &["KUBECONFIG"], "~/.kube ~/.kube/config $KUBECONFIG"),
    group(
        Store,
        &["GH_CONFIG_DIR"],
        "~/.config/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml $APPDATA/GitHub+CLI/hosts.yml",
    ),
    group(
        Store,
        &[],
        "~/.local/share/com.vercel.cli ~/.local/share/com.vercel.cli/auth.json ~/.vercel/auth.json \
         ~/Library/Application+Support/com.vercel.cli/auth.json \
         ~/.vault-token ~/.git-credentials ~/.config/git/credentials \
         ~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml",
    ),
    group(
        Store,
        &["TF_CLI_CONFIG_FILE"],
        "~/.terraform.d/credentials.tfrc.json ~/.terraformrc $TF_CLI_CONFIG_FILE",
    ),
    group(Store, &["NETRC"], "~/.netrc ~/_netrc $NETRC"),
    group(Store, &["PGPASSFILE"], "~/.pgpass $PGPASSFILE"),
    group(Key, &[], "~/.ssh/* ~/.ssh/*/*"),
    group(
        Keyring,
        &["GNUPGHOME"],
        "~/.gnupg/private-keys-v1.d ~/.gnupg/secring.gpg $GNUPGHOME/private-keys-v1.d",
    ),
    group(
        Keyring,
        &[],
        "~/.local/share/keyrings ~/.local/share/kwalletd ~/.local/share/python_keyring ~/.password-store",
    ),
    group(
        History,
        &[],
        "~/.*_history ~/.history ~/.histfile ~/.zhistory ~/.zsh_sessions ~/.bash_sessions $HISTFILE \
         ~/.local/share/fish/fish_history ~/.local/share/atuin",
    ),
    group(SocketFolder, &["TMUX", "TMUX_TMPDIR"], "/tmp/tmux-% $TMUX_TMPDIR/tmux-%"),
    group(Socket, &["TMUX", "TMUX_TMPDIR"], "$TMUX /tmp/tmux-%/* $TMUX_TMPDIR/tmux-%/*"),
    group(
        Socket,
        &["STY", "SCREENDIR"],
        "/run/screen/S-*/* /tmp/screens/S-*/* /tmp/uscreens/S-*/* ~/.screen/* $SCREENDIR/*",
    ),
    group(
        Socket,
        &["SSH_AUTH_SOCK"],
        "$SSH_AUTH_SOCK /tmp/ssh-*/agent.* ~/.ssh/* ~/.ssh/*/* ~/.1password/agent.sock \
         /run/user/%/*ssh* /run/user/%/gcr/ssh /run/user/%/keyring/ssh",
    ),
    group(
        Socket,
        &["GNUPGHOME"],
        "~/.gnupg/S.gpg-agent* $GNUPGHOME/S.gpg-agent* /run/user/%/gnupg/S.gpg-agent*",
    ),
    group(Socket, &["DBUS_SESSION_BUS_ADDRESS"], "$DBUS_SESSION_BUS_ADDRESS /run/user/%/bus"),
    group(
        Socket,
        &[],
        "/run/user/%/systemd/private /run/user/%/systemd/io.systemd.Manager /run/user/%/keyring/control \
         /run/user/%/keyring/pkcs11 ~/.cache/git/credential/socket ~/.git-credential-cache/socket",
    ),
    // Claude Code's background supervisor starts sessions with the environment of whoever started it.
    group(SocketFolder, &[], "/tmp/cc-daemon-%"),
    group(Socket, &[], "/tmp/cc-daemon-%/*/control.sock"),
    // Each running Claude Code takes messages from the user's other ones, and acts on them.
    group(
        SocketFolder,
        &[],
        "/run/user/%/cc-socks /tmp/cc-socks /tmp/cc-socks-% $CLAUDE_CODE_TMPDIR/cc-socks",
    ),
    group(
        Socket,
        &[],
        "/run/user/%/cc-socks/* /tmp/cc-socks/* /tmp/cc-socks-%/* $TMPDIR/cc-socks/* \
         $CLAUDE_CODE_TMPDIR/cc-socks/* $CLAUDE_CODE_MESSAGING_SOCKET",
    ),
    // Codex's daemon runs commands with the environment of whoever started it. The folders that record it
    // are covered with its socket, or Codex would wait for a daemon that it cannot reach.
    group(
        SocketFolder,
        &[],
        "/tmp/codex-daemon-% ~/.codex/app-server-control ~/.codex/app-server-daemon \
         $CODEX_HOME/app-server-control $CODEX_HOME/app-server-daemon",
    ),
    group(
        Socket,
        &[],
        "/tmp/codex-daemon-%/* ~/.codex/app-server-control/* $CODEX_HOME/app-server-control/*",
    ),
];

/// A host makes a missing socket folder, so as to cover it. `TMPDIR` may be any folder of the user's, so this
/// one is searched only for a child that may run Claude Code.
const CLAUDE_IN_TMPDIR: Group = group(SocketFolder, &[], "$TMPDIR/cc-socks");

/// Default folders, each with the variable that relocates it. Both locations are searched.
const MOVED: [(&str, &str); 3] = [
    ("~/.config/", "XDG_CONFIG_HOME"),
    ("~/.local/share/", "XDG_DATA_HOME"),
    ("/run/user/%/", "XDG_RUNTIME_DIR"),
];

const NAMES: [(&str, FileKind); 11] = [
    (".env", Dotenv),
    (".env.*", Dotenv),
    ("*.env", Dotenv),
    (".env~", Dotenv),
    (".envrc", Dotenv),
    (".*.env.sw*", Dotenv),
    (".envrc.sw*", Dotenv),
    (".dev.vars*", Dotenv),
    (".npmrc", Settings),
    (".yarnrc.yml", Settings),
    (".pypirc", Settings),
];

/// Names that look like a dotenv file's, but belong to an example or to source code.
const EXAMPLES: &str = "*.example *.example.* example.env *.sample *.sample.* sample.env *.template *.template.* \
                        template.env *.tpl *.dist *.schema *.ts *.js *.mjs *.cjs *.py *.md";

/// Folders that are not searched, because they hold third-party or generated files.
const SKIPPED: &str = ".git node_modules site-packages __pycache__ .venv .cache .npm .cargo .rustup .nvm";

/// Whether a file with this name is taken for a dotenv file.
pub(crate) fn is_dotenv_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let matches = |pattern: &str| policy_rules::pattern::matches(pattern.as_bytes(), name.as_bytes());
    NAMES.iter().any(|(pattern, kind)| *kind == Dotenv && matches(pattern))
        && !EXAMPLES.split(' ').any(matches)
}

/// All that a host is to look for.
pub fn search_for(policy: &Policy, site: &Site) -> Search {
    #[expect(clippy::expect_used, reason = "these come from a process's environment")]
    let variables = site.variables.unpack().expect("an environment");
    let (user_id, mut places) = (site.user_id.to_string(), Vec::new());
    let moved = MOVED.map(|(usual, name)| (usual, paths_in(&variables, name)));
    let may_run_claude = variables.iter().any(|variable| variable.name == CLAUDE_MESSAGING.as_bytes());
    for group in GROUPS.iter().chain(may_run_claude.then_some(&CLAUDE_IN_TMPDIR)) {
        let selected_by = group.selectors.iter().find(|name| policy.lists_exactly(name));
        let mut add = |start: &str, rest: &str| {
            let path = start.to_owned() + &rest.replace('+', " ").replace('%', &user_id);
            places.push(Place { path, kind: group.kind, selected_by: selected_by.map(|&name| name.into()) });
        };
        for path in group.paths.split(' ') {
            if let Some(path) = path.strip_prefix('$') {
                let (name, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
                paths_in(&variables, name).iter().for_each(|start| add(start, rest));
                continue;
            }
            add("", path);
            for (usual, starts) in moved.iter().filter(|(usual, _)| path.starts_with(usual)) {
                starts.iter().for_each(|start| add(start, &path[usual.len() - 1..]));
            }
        }
    }
    for (section, kind) in [(Section::Filter, Filtered), (Section::Hide, Hidden), (Section::Expose, Exposed)]
    {
        let paths = policy.patterns(section).into_iter();
        places.extend(paths.map(|path| Place { path: path.into(), kind, selected_by: None }));
    }
    let words = |list: &str| list.split(' ').map(String::from).collect();
    Search {
        places,
        names: NAMES.map(|(pattern, kind)| FileName { pattern: pattern.into(), kind }).into(),
        examples: words(EXAMPLES),
        skipped: words(SKIPPED),
        isolate: policy.isolate,
    }
}

/// The absolute paths that the variables called `name` hold.
fn paths_in(variables: &[Variable<'_>], name: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for variable in variables.iter().filter(|variable| variable.name == name.as_bytes()) {
        let value = String::from_utf8_lossy(variable.value).replace('\\', "/");
        let pieces: Vec<_> = match name {
            "KUBECONFIG" if value.starts_with('/') => value.split(':').collect(),
            "KUBECONFIG" => value.split(';').collect(),
            "TMUX" => value.split(',').take(1).collect(),
            "DBUS_SESSION_BUS_ADDRESS" => {
                value.split([':', ',', ';']).filter_map(|key| key.strip_prefix("path=")).collect()
            }
            _ => vec![&value],
        };
        let is_absolute = |path: &&str| path::split(path).0 == path::Start::Root;
        paths.extend(pieces.into_iter().filter(is_absolute).map(String::from));
    }
    paths.sort();
    paths.dedup();
    paths
}
