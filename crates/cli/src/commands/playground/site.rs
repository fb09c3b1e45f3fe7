//! The page's files.

use std::{borrow::Cow, collections::HashMap, fs, io, path::Path};

use axum::body::Bytes;
use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};

use crate::failure::Failure;

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/site.rs"));

const INDEX: &str = "index.html";

const NO_PAGE: &str = "this binary was built without the playground's page. In a clone of \
    tokenweir, `cargo xtask dist` builds one that has it, as target/dist/tokenweir. It also builds \
    the page by itself, which `--site target/site` gives to this binary";

pub(super) struct Site(HashMap<String, Bytes>);

impl Site {
    pub(super) fn load(folder: Option<&Path>) -> Result<Self, Failure> {
        let embedded = EMBEDDED.iter().map(|&(name, bytes)| (name.into(), bytes.into()));
        let (files, absence) = match folder {
            None => (embedded.collect(), NO_PAGE.into()),
            Some(folder) => {
                let name = folder.display();
                let files =
                    read(folder).map_err(|it| Failure::io(format_args!("read {name}"), &it))?;
                (files, format!("{name} has no built page (`cargo xtask dist` builds target/site)"))
            }
        };
        let site = Self(files);
        let is_built = site.0.contains_key(INDEX) && site.0.contains_key("worker.js");
        is_built.then_some(site).ok_or(Failure::Message(absence))
    }

    /// Tells the page that there is work for it to fetch. Without this it asks for nothing.
    pub(super) fn announce_launch(&mut self) {
        let index = self.index().replacen("<head>", r#"<head><meta name="tokenweir-launch" />"#, 1);
        self.0.insert(INDEX.into(), index.into());
    }

    /// A file's type and bytes. The empty name is the page itself.
    pub(super) fn file(&self, name: &str) -> Option<(&'static str, Bytes)> {
        let name = if name.is_empty() { INDEX } else { name };
        let content_type = match name.rsplit('.').next()? {
            "html" => "text/html; charset=utf-8",
            "js" => "text/javascript",
            "css" => "text/css",
            "svg" => "image/svg+xml",
            "wasm" => "application/wasm",
            _ => return None,
        };
        Some((content_type, self.0.get(name)?.clone()))
    }

    /// It lets the page run its own files and the script that starts them, and reach nobody else.
    pub(super) fn content_security_policy(&self) -> String {
        let index = self.index();
        let scripts = index.split("<script").skip(1);
        let scripts =
            scripts.filter_map(|it| Some(it.split_once('>')?.1.split_once("</script>")?.0));
        let hash = |script| format!(" 'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(script)));
        format!(
            "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'{}; style-src 'self'; \
             img-src 'self'; connect-src 'self'; worker-src 'self'; base-uri 'none'; \
             form-action 'none'; frame-ancestors 'none'",
            scripts.map(hash).collect::<String>()
        )
    }

    fn index(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0[INDEX])
    }
}

fn read(folder: &Path) -> io::Result<HashMap<String, Bytes>> {
    let mut files = HashMap::new();
    for entry in fs::read_dir(folder)? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        if path.is_file() {
            files.insert(name.to_string_lossy().into(), fs::read(path)?.into());
        }
    }
    Ok(files)
}
