//! A node's config, and its earlier versions.

use serde::{Deserialize, Serialize};

use super::{Node, Notebook, node::header};
use crate::failure::Failure;

pub(crate) struct InForce {
    /// It is empty while a config database is.
    pub(crate) text: String,
    etag: String,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Version {
    pub(crate) version: u64,
    pub(crate) created_ms: u64,
    pub(crate) summary: String,
}

impl Node {
    pub(crate) fn config(&self) -> Result<InForce, Failure> {
        let answer = self.receive(self.get("/v1/config").call())?;
        let (etag, is_empty) = (header(&answer, "etag"), answer.status() == 404);
        let text = match etag {
            Some(_) if is_empty => Some(String::new()),
            _ => String::from_utf8(self.accepted(answer)?.into_body()).ok(),
        };
        let in_force = text.zip(etag).map(|(text, etag)| InForce { text, etag });
        in_force.ok_or_else(|| self.strange_answer())
    }

    /// Replaces `old`, or anything if that is `None`. Returns the version's number, if it has one.
    pub(crate) fn put_config(
        &self,
        old: Option<&InForce>,
        text: &str,
        message: &str,
    ) -> Result<Option<u64>, Failure> {
        #[derive(Deserialize)]
        struct Saved {
            version: Option<u64>,
        }
        let call = self.put("/v1/config").header("if-match", old.map_or("*", |it| &it.etag));
        match call.query("message", message).send(text) {
            Ok(answer) if answer.status() == 412 => Err(Failure::Verdict(format!(
                "someone has changed the config at {} just now, so it is left as they made it",
                self.url
            ))),
            sent => self.json(sent).map(|Saved { version }| version),
        }
    }

    /// The latest versions, the newest first. A file has none, so for that they are the notebook's.
    pub(crate) fn versions(&self) -> Result<Vec<Version>, Failure> {
        match self.setup.keeps_versions {
            true => self.json(self.get("/v1/config/versions").call()),
            false => Ok(self.notebook_up_to_now()?.versions()),
        }
    }

    pub(crate) fn version(&self, number: u64) -> Result<String, Failure> {
        if !self.setup.keeps_versions {
            let missing = || Failure::Message(format!("there is no version {number}"));
            return self.notebook_up_to_now()?.text(number).ok_or_else(missing);
        }
        let sent = self.get(&format!("/v1/config/versions/{number}")).call();
        let text = self.accepted(self.receive(sent)?)?.into_body();
        String::from_utf8(text).map_err(|_| self.strange_answer())
    }

    fn notebook_up_to_now(&self) -> Result<Notebook, Failure> {
        let mut notebook = Notebook::open(self)?;
        notebook.add(&self.config()?.text, Notebook::FOUND);
        Ok(notebook)
    }
}
