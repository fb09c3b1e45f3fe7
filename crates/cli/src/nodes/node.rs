//! Calls to one node, and their failures in words.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use ureq::{
    Agent, Body, RequestBuilder,
    http::Response,
    typestate::{WithBody, WithoutBody},
};

use crate::failure::Failure;

/// A node that is slower than this to begin its answer to a question counts as down.
const READ_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) url: String,
    pub(crate) setup: Setup,
    agent: Agent,
    authorization: String,
}

/// The answer of `/v1/node`.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Setup {
    pub(crate) id: String,
    pub(crate) shares_keys: bool,
    pub(crate) keeps_recent: bool,
    pub(crate) keeps_versions: bool,
}

pub(super) type Answer = Response<Vec<u8>>;

impl Node {
    pub(super) fn new(url: String, agent: Agent, token: &str) -> Self {
        Self { url, agent, setup: Setup::default(), authorization: format!("Bearer {token}") }
    }

    /// Asks it how it is set up.
    pub(crate) fn introduced(&self) -> Result<Self, Failure> {
        Ok(Self { setup: self.json(self.get("/v1/node").call())?, ..self.clone() })
    }

    pub(super) fn get(&self, path: &str) -> RequestBuilder<WithoutBody> {
        let call = self.as_admin(self.agent.get(format!("{}{path}", self.url)));
        call.config().timeout_recv_response(Some(READ_TIMEOUT)).build()
    }

    pub(super) fn post(&self, path: &str) -> RequestBuilder<WithBody> {
        self.as_admin(self.agent.post(format!("{}{path}", self.url)))
    }

    pub(super) fn put(&self, path: &str) -> RequestBuilder<WithBody> {
        self.as_admin(self.agent.put(format!("{}{path}", self.url)))
    }

    fn as_admin<B>(&self, call: RequestBuilder<B>) -> RequestBuilder<B> {
        call.header("authorization", &self.authorization)
    }

    /// The whole answer to a call, whatever its status.
    pub(super) fn receive(
        &self,
        sent: Result<Response<Body>, ureq::Error>,
    ) -> Result<Answer, Failure> {
        let read = |(head, body): (_, Body)| {
            Ok(Response::from_parts(head, body.into_with_config().read_to_vec()?))
        };
        sent.map(Response::into_parts).and_then(read).map_err(|error| {
            let hint = match (error.to_string(), &error) {
                (words, _) if words.contains("UnknownIssuer") => {
                    " (name its authority with --ca-file)"
                }
                (words, _) if words.contains("InvalidContentType") => {
                    " (if it has no TLS, write http://)"
                }
                (_, ureq::Error::Protocol(_)) => " (if it speaks TLS, write https://)",
                _ => "",
            };
            Failure::Message(format!("cannot reach {}: {error}{hint}", self.url))
        })
    }

    /// Fails with the node's own words unless it has done what was asked.
    pub(super) fn accepted(&self, answer: Answer) -> Result<Answer, Failure> {
        #[derive(Deserialize)]
        struct Problem {
            detail: String,
        }
        let cause = match (answer.status().as_u16(), serde_json::from_slice(answer.body())) {
            (200..300, _) => return Ok(answer),
            (401, _) => "TOKENWEIR_ADMIN_TOKEN is not its admin token".to_owned(),
            (_, Ok(Problem { detail })) => detail,
            _ => format!("it answers {}, and may not be tokenweir", answer.status()),
        };
        Err(Failure::Message(format!("{}: {cause}", self.url)))
    }

    pub(super) fn json<T: DeserializeOwned>(
        &self,
        sent: Result<Response<Body>, ureq::Error>,
    ) -> Result<T, Failure> {
        let answer = self.accepted(self.receive(sent)?)?;
        serde_json::from_slice(answer.body()).map_err(|_| self.strange_answer())
    }

    pub(super) fn strange_answer(&self) -> Failure {
        Failure::Message(format!("{}: its answer is not that of tokenweir", self.url))
    }
}

pub(super) fn header(answer: &Answer, name: &str) -> Option<String> {
    Some(answer.headers().get(name)?.to_str().ok()?.to_owned())
}
