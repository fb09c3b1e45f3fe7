//! Whether a server can hold limits: it lets this login use the keys, and evicts none of them.

use std::collections::HashMap;

use redis::{InfoDict, RedisError, aio::MultiplexedConnection, cmd};

use crate::Error;

const REFUSING_CODES: [&str; 4] = ["WRONGPASS", "NOAUTH", "NOPERM", "DENIED"];

/// For refusals that have no code of their own. `AUTH` also fails for passing reasons, such as too
/// many clients, so its failure alone proves nothing.
const REFUSING_WORDS: [&str; 7] = [
    "authentication required",
    "password",
    "certificate",
    "acl failure",
    "user executing the script",
    "db index",
    "select is not allowed",
];

/// Tells a refusal of the login from a server that is not reached.
pub(super) fn classify(error: RedisError) -> Error {
    let words = error.to_string().to_lowercase();
    let is_refusal = error.code().is_some_and(|code| REFUSING_CODES.contains(&code))
        || REFUSING_WORDS.iter().any(|refusing| words.contains(refusing));
    if is_refusal { Error::refusal(error) } else { Error::new(error) }
}

/// The policy by which the server says that it evicts keys. Hosted servers often forbid `CONFIG`,
/// and some `INFO`.
pub(super) async fn eviction_policy(connection: &mut MultiplexedConnection) -> Option<String> {
    let info = cmd("INFO").arg("memory").query_async::<InfoDict>(connection).await.ok();
    let of_info = info.and_then(|it| it.get("maxmemory").zip(it.get("maxmemory_policy")));
    let (max_bytes, policy): (String, String) = match of_info {
        Some(settings) => settings,
        None => {
            let question = cmd("CONFIG").arg("GET").arg("maxmemory*").clone();
            let mut settings: HashMap<String, String> =
                question.query_async(connection).await.ok()?;
            settings.remove("maxmemory").zip(settings.remove("maxmemory-policy"))?
        }
    };
    (max_bytes != "0" && policy != "noeviction").then_some(policy)
}
