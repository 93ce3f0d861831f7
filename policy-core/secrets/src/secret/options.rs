//! A password that no field names, in a command's options.

use super::evidence::{Look, is_like_a_password, look};
use super::login::after;
use super::name::{self, Reading};
use super::shape::{is_switch, is_token_as_user, is_weak, unquoted};

/// After one of these, the name of a program is that of a user, a host or a file.
const BEFORE_A_NAME: [&[u8]; 9] =
    [b"-u", b"-g", b"-h", b"-name", b"--name", b"--user", b"--host", b"ssh", b"grep"];

/// How a program takes its password.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// Right after this option, in the same word. If the option stands alone, the program asks.
    Attached(&'static [u8]),
    /// After this option, in the same word or the next.
    After(&'static [u8]),
    /// In the word after this one.
    Next(&'static [u8]),
    /// After a user and the separator, in the value of either option.
    Login { short: u8, long: &'static [u8], separator: u8 },
    /// In a word of its own, as Oracle's clients do: `user/password@database`.
    AfterASlash,
    /// Not at all: it asks even after `--password`, or its words are only text.
    Nothing,
    /// Not after `-u`, which names a user and a group.
    NoLogin,
}

impl Takes {
    fn of(program: &[u8]) -> Option<Self> {
        Some(match program {
            b"mysql" | b"mysqldump" | b"mysqladmin" | b"mariadb" | b"mariadb-dump" => Self::Attached(b"-p"),
            b"7z" | b"7za" | b"rar" | b"unrar" => Self::Attached(b"-p"),
            b"xfreerdp" => Self::Attached(b"/p:"),
            b"mongo" | b"mongosh" | b"mongodump" | b"mongorestore" | b"cqlsh" | b"mycli" => {
                Self::After(b"-p")
            }
            // `login` is a subcommand of docker, helm, az, oc and others.
            b"sshpass" | b"rdesktop" | b"login" => Self::After(b"-p"),
            b"redis-cli" | b"valkey-cli" => Self::After(b"-a"),
            b"sqlcmd" | b"zip" | b"unzip" | b"ipmitool" | b"mosquitto_pub" | b"mosquitto_sub" => {
                Self::After(b"-P")
            }
            b"ldapsearch" | b"ldapadd" | b"ldapmodify" => Self::After(b"-w"),
            b"openssl" => Self::Next(b"-k"),
            b"vault" | b"bao" => Self::Next(b"login"),
            b"bw" => Self::Next(b"unlock"),
            b"curl" => Self::Login { short: b'u', long: b"--user", separator: b':' },
            b"http" | b"https" | b"xh" => Self::Login { short: b'a', long: b"--auth", separator: b':' },
            b"smbclient" => Self::Login { short: b'U', long: b"--user", separator: b'%' },
            b"lftp" => Self::Login { short: b'u', long: b"--user", separator: b',' },
            b"sqlplus" | b"sqlldr" | b"expdp" | b"impdp" | b"rman" => Self::AfterASlash,
            b"psql" | b"pg_dump" | b"pg_dumpall" | b"pg_restore" | b"ssh" | b"scp" | b"sftp" | b"rsync" => {
                Self::Nothing
            }
            b"echo" | b"printf" | b"grep" | b"journalctl" => Self::Nothing,
            b"docker" | b"podman" | b"docker-compose" => Self::NoLogin,
            _ => return None,
        })
    }

    fn password_in<'a>(self, before: &[u8], word: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Self::After(option) | Self::Next(option) if before == option => {
                Some(word).filter(|word| !word.starts_with(b"-"))
            }
            Self::Attached(option) | Self::After(option) => word.strip_prefix(option),
            Self::Login { short, long, separator } => {
                // Short options may be run together, as in `curl -su`.
                let follows_short = matches!(before, [b'-', others @ .., last]
                    if *last == short && others.iter().all(u8::is_ascii_alphabetic));
                let login = if follows_short || before == long || before == b"--proxy-user" {
                    word
                } else {
                    word.strip_prefix(&[b'-', short])
                        .or_else(|| word.strip_prefix(long)?.strip_prefix(b"="))?
                };
                // Some services take a key as the user, with any password or none.
                let user = login.split(|&byte| byte == separator).next()?;
                let password = after(login, separator);
                let is_key = is_token_as_user(user)
                    || (login[user.len()..] == [separator] && is_like_a_password(user));
                if is_key && password.is_none_or(is_weak) { Some(user) } else { password }
            }
            Self::AfterASlash => {
                let (user, rest) = word.split_at(memchr::memchr(b'/', word)?);
                let user = user.strip_prefix(b"userid=").unwrap_or(user);
                let is_user = !user.is_empty() && !user.iter().any(|byte| b"@=.~".contains(byte));
                Some(&rest[1..memchr::memrchr(b'@', rest).unwrap_or(rest.len())]).filter(|_| is_user)
            }
            Self::Next(_) | Self::Nothing | Self::NoLogin => None,
        }
    }
}

/// Reads a command line, word by word.
#[derive(Default)]
pub struct Options<'a> {
    before: &'a [u8],
    /// Of the program that was named last.
    takes: Option<Takes>,
    /// Whether that name may be a folder's, as in `find /var/lib/mysql -print`.
    may_be_a_folder: bool,
    /// How many options have been read. Prose that mentions one seldom has two.
    count: usize,
    /// How many options had been read when one named a user.
    user_at: Option<usize>,
}

impl<'a> Options<'a> {
    /// The password in the next `word`, as in `curl -u ann:PASSWORD` and `mysql -pPASSWORD`. Where its place
    /// leaves no doubt, it counts whatever it looks like.
    pub fn password_in(&mut self, word: &'a [u8]) -> Option<&'a [u8]> {
        let before = std::mem::replace(&mut self.before, word);
        let by_program = self.takes.and_then(|takes| takes.password_in(before, word));
        let by_program = by_program.filter(|password| !password.is_empty());
        let password = match by_program {
            Some(password) => Some(password).filter(|text| !self.may_be_a_folder || !is_weak(text)),
            None => self.of_any_program(before, word),
        };

        // What follows the password of `sshpass` is another command.
        let is_taken = by_program.is_some() && matches!(self.takes, Some(Takes::After(_)));
        if is_taken || word.ends_with(b";") || matches!(word, b"|" | b"||" | b"&&") {
            self.takes = None;
        }
        self.count += usize::from(word.starts_with(b"-"));
        if word.starts_with(b"-u") || matches!(word, b"-U" | b"--user" | b"--username") {
            self.user_at = Some(self.count);
        }
        let name = word.rsplit(|byte| b"/='\"(`!;|".contains(byte)).next().unwrap_or(word);
        let is_an_argument = password.is_some()
            || BEFORE_A_NAME.contains(&before)
            || matches!(self.takes, Some(Takes::Next(option)) if option == word);
        if let Some(takes) = Takes::of(name).filter(|_| !is_an_argument) {
            let folder = &word[..word.len() - name.len()];
            self.takes = Some(takes);
            self.may_be_a_folder = folder.ends_with(b"/") && !folder.ends_with(b"bin/");
        }
        password.filter(|text| has_a_letter_or_digit(text) && !is_ports(text))
    }

    /// The password in an option that many programs share.
    fn of_any_program(&self, before: &[u8], word: &'a [u8]) -> Option<&'a [u8]> {
        match before {
            b"--password" if !matches!(self.takes, Some(Takes::Attached(_) | Takes::Nothing)) => {
                let is_prose = self.takes.is_none()
                    && self.count == 1
                    && word.iter().all(|&byte| byte.is_ascii_alphabetic() || b".,:".contains(&byte));
                Some(word).filter(|word| !word.starts_with(b"-") && !is_prose)
            }
            b"-u" | b"-U" | b"--user" | b"--proxy-user" if self.takes != Some(Takes::NoLogin) => {
                likely_password(word)
            }
            // As in `-u ann -p PASSWORD`. With more between them, it may well be a port or a path.
            b"-p" | b"-P" if self.takes.is_none() && self.user_at.is_some_and(|at| at + 1 == self.count) => {
                let is_other = word.starts_with(b"-") || word.iter().all(u8::is_ascii_digit);
                Some(word).filter(|word| !is_other && look(word) > Look::Inert)
            }
            // OpenSSL's.
            b"-pass" | b"-passin" | b"-passout" | b"-password" => word.strip_prefix(b"pass:"),
            // MySQL's options, apart from the program's name.
            _ if self.user_at.is_some() => word
                .strip_prefix(b"-p")
                .filter(|password| look(unquoted(password)) >= Look::Chosen && !password.contains(&b' ')),
            _ => None,
        }
    }
}

/// As in `docker run --name mongo -p 27017:27017`.
fn is_ports(text: &[u8]) -> bool {
    text.contains(&b':') && text.iter().all(|byte| b"0123456789.:".contains(byte))
}

/// The password in what follows the `-u` of an unknown program. That may also be a URL, a remote path, a path on
/// a drive, or the format of a date.
fn likely_password(word: &[u8]) -> Option<&[u8]> {
    let password = after(word, b':').filter(|password| !is_weak(password))?;
    let is_other = password.starts_with(b"//")
        || matches!(word, [b'+', ..] | [_, b':', b'\\' | b'/', ..])
        || (password.contains(&b'/') && !is_like_a_password(password));
    (!is_other).then_some(password)
}

/// Whether `text` is more than signs, such as the `]` that ends a test.
fn has_a_letter_or_digit(text: &[u8]) -> bool {
    text.iter().any(|byte| !byte.is_ascii_punctuation())
}

/// The password in a word such as `--db-password=VALUE`.
pub fn in_long_option(word: &[u8]) -> Option<&[u8]> {
    let option = word.strip_prefix(b"--")?;
    let name = &option[..memchr::memchr(b'=', option)?];
    let is_password = |value: &&[u8]| has_a_letter_or_digit(value) && !is_switch(value);
    after(option, b'=').filter(is_password).filter(|_| name::read(name) == Reading::Password)
}

/// Whether a command with these words reads a password from its standard input.
pub fn reads_a_password(words: &[&[u8]]) -> bool {
    let says_so = |word: &&[u8]| {
        word.starts_with(b"--") && word.ends_with(b"-stdin") && memchr::memmem::find(word, b"pass").is_some()
    };
    words.iter().any(says_so)
        || words.contains(&&b"chpasswd"[..])
        || words.windows(2).any(|pair| pair == [&b"sudo"[..], b"-S"])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_options(command: &[u8]) -> Vec<&[u8]> {
        let mut options = Options::default();
        command
            .split(|&byte| byte == b' ')
            .filter_map(|word| options.password_in(unquoted(word)))
            .map(unquoted)
            .collect()
    }

    #[test]
    fn a_password_is_known_by_its_program_and_its_option() {
        for command in [
            "curl -u ann:Tr0ub%dor a.test",
            "alias db='mysql -u root -pTr0ub%dor'",
            "/usr/bin/mysqldump -p'Tr0ub%dor' shop",
            "sshpass -p 'Tr0ub%dor' ssh -p build-2222 a.test",
            "redis-cli -h a.test -a Tr0ub%dor",
            "sqlplus -s ann/Tr0ub%dor@//a.test/shop @sql/report.sql",
            "expdp userid=ann/Tr0ub%dor dumpfile=out/shop.dmp",
            "-uroot -h a.test -pTr0ub%dor",
            "shopctl -u ann -p Tr0ub%dor",
            "curl -u Tr0ub%dor: a.test",
        ] {
            assert_eq!(in_options(command.as_bytes()), [b"Tr0ub%dor"], "{command}");
        }
        for command in [
            "mysql -p shop_2027",
            "docker run -u 1000:1000 --name mongo -p 27017:27017 mongo",
            "mongosh -p --host=db1.test",
            "mysql shop; find . -print0-all",
            "redis-cli ping && ls -a build-2027",
            "docker run -u www-data:www-data shop",
            "find /var/lib/mysql -print",
            "psql --password shop",
            "gobuster -u https://a.test/v2027",
            "rsync -u host:projects/shop .",
            "date -u +%H:%M:%SZ",
            r"wslpath -u C:\Tools2027",
            "[ $1 = --password ]",
            "remember that --password authentication is off",
            "git grep -e --password src",
            "sshpass -f .pw scp -p report-2027.txt box:",
            "find . -name mysql -prune",
            "ssh mongo -p 2222",
            "sqlplus / as sysdba",
            "sqlplus /nolog ./report.sql",
            "curl -u ann: a.test",
            "curl -u runner2027 a.test",
            "shopctl -u ann -p 8443",
            "shopctl -u ann -v -p fast",
            "journalctl -u shop -p err",
            "git add -u -p -- src",
        ] {
            assert!(in_options(command.as_bytes()).is_empty(), "{command}");
        }
    }

    #[test]
    fn a_weak_password_counts_where_its_place_leaves_no_doubt() {
        for command in [
            "curl -su ann:1234 a.test",
            "curl -uann:1234 a.test",
            "http --auth=ann:1234 a.test",
            "!/opt/bin/mysql -p1234",
            "docker exec db mysql -p1234",
            "docker login -u ann -p 1234 a.test",
            "wget --password 1234 a.test",
            "smbclient -U ann%1234 //a.test/b",
            "openssl rsa -passin pass:1234",
            "mysql -u mysql -p1234",
            "vault login 1234",
            "openssl enc -key a -k 1234",
            "sqlplus ann/1234",
        ] {
            assert_eq!(in_options(command.as_bytes()), [b"1234"], "{command}");
        }
        assert_eq!(in_options(b"wget --user ann --password heron a.test"), [b"heron"]);
        assert!(in_options(b"su-exec -u app:1234").is_empty());
    }

    #[test]
    fn a_key_may_be_the_user() {
        const KEY: &str = "Hs5Ne3Pa6UqT41mmXb92Qe7R";
        for login in [format!("{KEY}:"), format!("{KEY}:X"), format!("Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N:{KEY}")] {
            assert_eq!(in_options(format!("curl -u {login}").as_bytes()), [KEY.as_bytes()]);
        }
    }
}
