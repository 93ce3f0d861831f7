//! Masking on the way to the model: requests, the rule for markers, and each API's responses.

mod guesses;
mod markers;
mod properties;
mod requests;
mod responses;

use policy_core::masking::{Masker, TargetFile};
use policy_core::secret::Secret;
use serde_json::Value;

const TOKEN: &str = "Zr8Kq2Lm9Xw4Tb7Yc1VdHs5Ne3Pa6UqT41mm";
const OTHER_TOKEN: &str = "Wq83nfLz02xkPb7Rt4Yh6Jd1Gs9Vc5Mx";
/// JSON has to escape it.
const PASSWORD: &str = r#"t<un"dr\a-77é/41"#;
const MARKER: &str = "[redacted:API_TOKEN]";

fn secret(name: &str, value: &str) -> Secret {
    Secret { name: name.into(), value: value.into(), declared: false }
}

/// A child's run, and the files on its machine.
struct Run {
    masker: Masker,
    files: Vec<(String, String)>,
}

impl Run {
    fn knowing(secrets: &[(&str, &str)]) -> Self {
        let mut masker = Masker::new(Vec::new());
        masker.learn(secrets.iter().map(|(name, value)| secret(name, value)).collect()).unwrap();
        Self { masker, files: Vec::new() }
    }

    fn new() -> Self {
        Self::knowing(&[("API_TOKEN", TOKEN), ("DB_PASSWORD", PASSWORD)])
    }

    /// A run whose child has read `config.py`, and sent it to the model.
    fn after_reading() -> Self {
        let mut run = Self::new().with_file("config.py", &format!("KEY = '{TOKEN}'\n"));
        run.send(TOKEN);
        run
    }

    fn with_file(mut self, path: &str, content: &str) -> Self {
        self.files.insert(0, (path.into(), content.into()));
        self
    }

    /// What the model gets.
    fn send(&mut self, body: &str) -> String {
        let (changes, mut masked) = (self.masker.mask_request(body.as_bytes()).unwrap(), body.to_owned());
        for edit in changes.edits.iter().rev() {
            masked.replace_range(edit.start as usize..edit.end as usize, &changes.texts[edit.text as usize]);
        }
        masked
    }

    fn send_json(&mut self, body: &Value) -> Value {
        serde_json::from_str(&self.send(&body.to_string())).unwrap()
    }

    /// What the child gets of the next bytes of a response.
    fn push(&mut self, chunk: &[u8], is_last: bool) -> Vec<u8> {
        let read = |path: String| {
            let found = self.files.iter().find(|(name, _)| *name == path);
            let content = found.map_or(Vec::new(), |(_, content)| content.clone().into());
            let real_name = path.rsplit('/').next().unwrap().into();
            TargetFile { real_name, is_tracked: path.starts_with("tracked/"), path, content }
        };
        let files: Vec<_> = self.masker.push(0, chunk, is_last).unwrap().into_iter().map(read).collect();
        self.masker.release(0, &files, false).unwrap()
    }

    /// What the child gets of a response that arrives in chunks of `size`.
    fn receive_bytes(&mut self, response: &[u8], size: usize) -> Vec<u8> {
        let mut output: Vec<u8> = response.chunks(size).flat_map(|chunk| self.push(chunk, false)).collect();
        output.extend(self.push(b"", true));
        self.masker.close(0);
        output
    }

    fn receive(&mut self, response: &str) -> String {
        let [whole, cut] = [usize::MAX, 1].map(|size| self.receive_bytes(response.as_bytes(), size));
        let [whole, cut] = [whole, cut].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(whole, cut);
        whole
    }
}
