//! What is cut out of a start-up file, and what takes its place.

use super::*;
use crate::files::stand_ins;

fn shown(rules: &str, script: &str, known: Variables<'_>, given: Variables<'_>) -> Option<String> {
    let cover = judge_with(rules, &[file(Shell, ".bashrc", script)], known, given).covers.pop()?;
    Some(abridged(&cover.content))
}

#[test]
fn a_script_that_spells_out_no_secret_needs_no_copy() {
    let scripts = [
        "token=sunshine",
        "token=first-argument",
        "A_TOKEN=prefix-$B",
        "A_TOKEN=${B:-$C}",
        "A_TOKEN=`pass shop`",
        "echo ${A_TOKEN=heron}",
        "a --A_TOKEN=heron",
        "1_TOKEN=heron",
        "alias A_TOKEN=heron",
        "$A_TOKEN = heron",
        "git clone https://ann:$B@a.test",
    ];
    assert_each(scripts.map(|script| (script, None)), |script| shown("", script, &[], &[]));
}

#[test]
fn every_secret_of_a_line_is_cut_and_nothing_else() {
    assert_each(
        [
            ("token=heron27", "token=\"${token-}\""),
            ("alias a='curl -u ann:S3cr3t!pw a.test'", "alias a='curl -u ann: a.test'"),
            ("curl -u ann:ZrqKxLmwXvTbYc a.test", "curl -u ann: a.test"),
            ("alias db='mysql -pTr0ub%dor shop'", "alias db='mysql -p shop'"),
            ("salt=heron", "salt=\"${salt-}\""),
            ("A_PASSWORD=heron$B", "A_PASSWORD=\"${A_PASSWORD-}\""),
            ("A_TOKEN='a B_TOKEN=b' C_TOKEN=c", "A_TOKEN=\"${A_TOKEN-}\" C_TOKEN=\"${C_TOKEN-}\""),
            ("cd\nsh -c 'A_TOKEN=heron' b", "cd\nsh -c 'A_TOKEN=' b"),
            ("cd\nSETUVAR A_TOKEN:heron\ncd", "cd\nSETUVAR A_TOKEN:\ncd"),
            ("cd\n$env.A_TOKEN = 'heron'\ncd", "cd\n$env.A_TOKEN = ''\ncd"),
            ("cd\r\ngit clone https://ann:heron@a.test\r\n", "cd\r\ngit clone https://ann:@a.test\r\n"),
        ],
        |script| shown("env.secret = ['salt']", script, &[], &[]).unwrap_or_default(),
    );
}

#[test]
fn a_password_in_an_argument_is_cut_whatever_it_looks_like() {
    assert_each(
        [
            ("curl -u ann:sunflowerfield a.test", "curl -u ann: a.test"),
            ("alias db='mysql -pheron heron'", "alias db='mysql -p heron'"),
            ("mysql -p123456; ls", "mysql -p; ls"),
            ("mysql --password=heron shop", "mysql --password= shop"),
            ("mysql '--password=a heron' shop", "mysql '--password=' shop"),
            ("mysql -p'correct horse (9)' shop", "mysql -p'' shop"),
            ("curl -u 'ann:$ECRET' a.test", "curl -u 'ann:' a.test"),
            ("alias a='curl -u ann:Pa$s27word a.test'", "alias a='curl -u ann: a.test'"),
            (r#"alias a="curl -u 'ann:Pa\$s' a.test""#, r#"alias a="curl -u 'ann:' a.test""#),
            (r"alias db='mysql -p'\''Pa$s'\'' shop'", r"alias db='mysql -p'\'''\'' shop'"),
            ("mysql -pher'o'\"n\" shop", "mysql -p''\"\" shop"),
            ("a=$(curl -su ann:heron)", "a=$(curl -su ann:)"),
            ("a=\"$(curl -su ann:heron)\"", "a=\"$(curl -su ann:)\""),
            ("curl \\\r\n  -u ann:heron \\\r\n  a.test", "curl \\\r\n  -u ann: \\\r\n  a.test"),
            ("# don't: ssh db \"mysql -pheron\"", "# don't: ssh db \"mysql -p\""),
            ("sshpass -p heron ssh -p 22 a.test", "sshpass -p withheld ssh -p 22 a.test"),
            ("vault login --token 'Pa$s27word'", "vault login --token 'withheld'"),
            ("psql 'postgres://ann:Pa$s@db/shop'", "psql 'postgres://ann:@db/shop'"),
            ("mysql -pheron \\", "mysql -p \\"),
            ("curl -u ${U}:heron; curl -u $U:heron", "curl -u ${U}:; curl -u $U:"),
            ("psql 'postgres://ann:$ECRET@db'", "psql 'postgres://ann:@db'"),
            (": ${DB_PASSWORD:-heron}$B", ": ${DB_PASSWORD:-}$B"),
            ("Password=heron27 psql; mysql -pheron", "Password=\"${Password-}\" psql; mysql -p"),
            ("sh -c 'Password=heron; mysql -pheron'", "sh -c 'Password=; mysql -p'"),
        ],
        |script| shown("", script, &[], &[]).unwrap_or_default(),
    );
}

#[test]
fn a_credential_in_a_command_is_cut_to_the_end_of_its_word() {
    assert_each(
        [
            ("k() { helm --set auth.password=Zr68kube; }", "k() { helm --set auth.password=; }"),
            ("java -Ddb.password=Zr69kube&& echo ok", "java -Ddb.password=&& echo ok"),
            ("k() { keytool -storepass Zr68kube; }", "k() { keytool -storepass withheld; }"),
            ("k() { curl \"https://a.test?api_key=@@\"; }", "k() { curl \"https://a.test?api_key=\"; }"),
            (
                "alias k='curl -d \"user=a&password=@@\" a.test'",
                "alias k='curl -d \"user=a&password=\" a.test'",
            ),
            (r#"curl -d "{\"password\":\"Zr57json\"}" a"#, r#"curl -d "{\"password\":\"\"}" a"#),
            ("a --token zr68kube1; b zr68kube1 zr68kube1", "a --token withheld; b  "),
            ("a \"--token Zr68kube1\"", "a \"--token withheld\""),
            ("alias a='echo heron | sudo -S ls'", "alias a='echo withheld | sudo -S ls'"),
            ("alias -g A='-u ann:Zr02glob'", "alias -g A='-u ann:'"),
            ("OPTS=(-uroot -pZr44array)", "OPTS=(-uroot -p)"),
            ("mysql -p\"${A:-heron}\" shop", "mysql -p\"${A:-}\" shop"),
            ("echo heron | sudo -S apt update", "echo withheld | sudo -S apt update"),
            ("docker login --password-stdin <<< heron", "docker login --password-stdin <<< withheld"),
            ("cat <<E\npassword: Zr68;kube\nE", "cat <<E\npassword: \nE"),
            (r#"a '{"password": "Zr68kube ($9b)"}'"#, r#"a '{"password": ""}'"#),
        ],
        |script| shown("", script, &[], &[]).unwrap_or_default(),
    );
}

#[test]
fn a_password_is_cut_where_the_words_around_it_tell() {
    let scripts = [
        "nmcli dev wifi connect Home password heron",
        "alias w='nmcli con mod Home wifi-sec.psk \"heron field\"'",
        "keytool -list -storepass heron",
        "sh -c 'gpg --passphrase heron'",
        r#"mysql -e "ALTER USER ann IDENTIFIED BY 'heron'""#,
        "redis-cli AUTH heron27",
        "echo auth heron27",
        "shopctl -u ann -p heron",
        "sqlplus ann/heron",
        "vault login s.heronZr8Kq2Lm9Xw4Tb7Yc1VdHs5N",
        "shopctl unseal s.heronZr8Kq2Lm9Xw4Tb7Yc1VdHs5N",
        "shopctl connect prod Aheron2027",
        "psql 'host=db password=heron'",
        "sqlcmd 'Server=db;Password=heron heron;User Id=sa'",
        "mount -o username=ann,password=heron //a.test/b b",
        "curl -H 'X-Api-Key: heron' a.test",
        r#"curl -d '{"user": "ann", "password": "heron"}' a.test"#,
        "echo ann:heron | chpasswd",
        "# password is heron",
        "# pass is heron",
        "alias token='heron2027xyz'",
        "# pwd: heron",
        "# password (admin): heron",
        ": ${VAULT_TOKEN:=heron}",
        ": \"a${DB_PASSWORD:-heron}\"",
        "typeset -A pw; pw=(db heron web heron)",
        "alias w='wpa_passphrase Home heron'",
        "htpasswd -cb .htpasswd ann heron",
        "# The password for the office is \"heron\".",
        "ls # pw for the NAS: heron (ask Ann)",
        "# pass: heron, and then the code",
        "# router login admin / heron2027",
    ];
    assert_each(scripts.map(|script| (script, Some(false))), |script| {
        shown("", script, &[], &[]).map(|copy| copy.contains("heron"))
    });
}

#[test]
fn a_password_is_cut_where_its_looks_tell() {
    assert_each(
        [
            ("shopctl Tr0ub4dor prod", "shopctl withheld prod"),
            ("shopctl 'Heron2027!'", "shopctl 'withheld'"),
            ("shopctl ZrqKxLmwXvTbYcQp prod", "shopctl withheld prod"),
            ("declare -A PASSWORDS=([db]=heron [b]=$B)", "declare -A PASSWORDS=([db]= [b]=$B)"),
            ("PASSWORDS+=($(cat a) heron); ls heron", "PASSWORDS+=($(cat a) withheld); ls heron"),
            (
                "PASSWORDS=( # ann's\r\n  heron\r\n  'a) b' # old\r\n  egret)\r\nls heron\r\n",
                "PASSWORDS=( # ann's\r\n  withheld\r\n  'withheld' # old\r\n  withheld)\r\nls heron\r\n",
            ),
            ("declare -A DB_PASS=(\n[a]=heron\n[b]=$B\n)\n", "declare -A DB_PASS=(\n[a]=\n[b]=$B\n)\n"),
            ("PASSWORDS=([stage 2]=heron # egret2025\n)", "PASSWORDS=([stage 2]= # withheld\n)"),
            ("ARGS=(\n--password\nheron27\n)", "ARGS=(\n--password\nwithheld\n)"),
            ("mount -o username=ann,password=heron,uid=1", "mount -o username=ann,password=,uid=1"),
            ("# was:ZrqKxLmwXvTbYcQp", "# was:"),
            ("sh -c 'db_password=heron27 shopctl up'", "sh -c 'db_password= shopctl up'"),
        ],
        |script| shown("", script, &[], &[]).unwrap_or_default(),
    );
}

#[test]
fn names_and_remarks_are_no_passwords() {
    let scripts = [
        "conda activate Project2027",
        "conda activate Py311Torch2 MyK8sCluster",
        "alias pw='pwgen -s 32 1'",
        "openssl rsa -passin file:a -pass stdin",
        "htpasswd -c .htpasswd bob; wpa_passphrase Home",
        "echo ${token:-heron} ${A_TOKEN:-unset} ${A_NAME:-heron}",
        "pwd=(a b); NAMES=(a b); PASSWORDS= ls",
        "NAMES=(\n  heron\n)",
        "# password manager: Bitwarden",
        "# Uses OAuth2 with S3, MinIO and PostgreSQL16",
        "# the pwd is home",
        "# pass to them: both",
        "git checkout 9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "set -gx LSCOLORS HfBxDxExCxGxgxaxbx",
        "sudo passwd ann; apt install pass pinentry",
        "add-zsh-hook chpwd on_change",
        "password generate",
        "local password user",
        "notify 'a new password please'",
        "shopctl set password -v; shopctl set password true; shopctl set password '${A}'",
        "shopctl $A_PASSWORD now",
        "kubectl get secret shop-tls",
        "docker login eu1.registry2027.test",
        "ssh-add --key ~/.ssh/id_ed25519",
        "curl -H 'Accept: json' -H 'X-Api-Key' -d '{\"user\": \"ann\", \"password\": \"<yours>\"}'",
        "# the password is required",
        "# if the password is empty, ask",
        "# the password is read from the keyring",
        "# the password is $A",
        "# resets the password quickly",
        "# the token is renewed",
        "# a key of rsa4096, in base64",
        "# pass the name: first",
        "# Python2027 is slow, as in Debian#311595",
        "# see https://a.test/1y2x0W0E3t2C0F29043z",
    ];
    assert_each(scripts.map(|script| (script, None)), |script| shown("", script, &[], &[]));
}

#[test]
fn a_command_is_followed_only_so_deep_into_comments() {
    let nested = |depth| format!("{}mysql -pheron", "a ###### # ".repeat(depth));
    assert_eq!(shown("", &nested(4), &[], &[]), Some(nested(4).replace("heron", "")));
    assert_eq!(shown("", &nested(5), &[], &[]), None);
}

#[test]
fn the_copy_of_a_fish_script_is_fish() {
    assert_each(
        [
            (r"alias db 'mysql -p\'heron\' shop'", r"alias db 'mysql -p\'\' shop'"),
            (r"set -gx A_TOKEN 'it\'s x'", "set -gx A_TOKEN ''"),
            (r"set -gx A_TOKEN 'heron27\\'", "set -gx A_TOKEN ''"),
            (r"set -gx A_TOKEN 'a\\\'s x'", "set -gx A_TOKEN ''"),
            ("env PGPASSWORD=heron psql", "env PGPASSWORD=\"$PGPASSWORD\" psql"),
        ],
        |script| copy("", Shell, "config.fish", script).unwrap_or_default(),
    );
}

#[test]
fn an_argument_that_spells_out_no_password_stays() {
    let scripts = [
        "alias a='curl -u ann:$token a.test'",
        "alias a=\"curl -u ann:\\$token a.test\"",
        "mysql -p\"${A:-$B}\" shop",
        "mysql -p$(pass shop) shop",
        "mysql -p`pass shop` shop",
        "curl -u \"ann:$(pass shop)\" a.test",
        "curl -u \"${login:-$A}\" a.test",
        "mysql -p shop",
        "mysql -p$A-x; mysql -px${A}",
        "alias db='ssh mongo -p 2222'",
        r"emoji[secret]=$'\U3299\UFE0F'",
        "echo $A | sudo -S ls; echo heron | sudo tee a",
        "echo \"--password missing\"",
        "docker build --secret id=npmrc,src=$HOME/.npmrc .",
        "curl \"https://a.test?token=v2${A}\"",
        "mysql --password shop",
        "sshpass -p withheld ssh a.test",
        "# curl -u ann:<password> a.test",
        "_arguments {-p+,--password=-} --password=-",
        "docker run -u app:app -p 80:80 shop",
        "case $1 in --password) shift ;; --password=*) a=${1#--password=} ;; esac",
    ];
    assert_each(scripts.map(|script| (script, None)), |script| shown("", script, &[], &[]));
}

#[test]
fn a_withheld_secret_is_cut_wherever_it_is_repeated_unless_it_is_a_word() {
    assert_each(
        [
            ("a x.@@ b x.@@", Some("a x. b x.".to_owned())),
            ("B_KEY=@@; a x.@@", Some("B_KEY=\"${B_KEY-}\"; a x.".into())),
            ("a https://ann-27x:heron@a.test", Some("a https://@a.test".into())),
            ("echo sunshine", None),
        ],
        |script| {
            shown("", script, &[("A_KEY", "@@"), ("A_PASSWORD", "sunshine"), ("C_KEY", "ann-27x:")], &[])
        },
    );
}

#[test]
fn a_stand_in_takes_a_keys_place_unless_a_shell_would_misread_it() {
    let emptied = "A_KEY=\"${A_KEY-}\"";
    assert_each(
        [
            (("A_KEY=@@; b", "stand"), "A_KEY=stand; b"),
            (("A_KEY='@@'; b", "stand in"), "A_KEY='stand in'; b"),
            (("A_KEY=@@", "stand in"), emptied),
            (("A_KEY='@@'", "stand'in"), emptied),
        ],
        |(script, stand_in)| {
            let (name, stand_in) = stand_ins::entry("A_KEY", TOKEN.as_bytes(), stand_in);
            shown(BROKERED, script, &[], &[(&name, &stand_in)]).unwrap()
        },
    );
}

#[test]
fn of_the_childs_values_only_a_dummy_is_written_into_a_script() {
    assert_each([("env.dummy = ['A_KEY']", "A_KEY=made-up"), ("", "A_KEY=\"${A_KEY-}\"")], |rules| {
        shown(rules, "A_KEY=@@", &[], &[("A_KEY", "made-up")]).unwrap()
    });
}
