//! Work from `tokenweir playground`. On the static site there is none, and nothing is asked for.

use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::launch::Launch;
use tokenweir_web_model::log::{Log, LogName};
use tokenweir_web_model::work::Work;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::Response;

use super::{App, Cause};

/// In `sessionStorage`, the address of the run whose work this tab has opened.
const OPENED: &str = "tokenweir.launch";

const UNREACHED: &str =
    "The command that serves this page does not answer. It may have been stopped.";

/// Returns whether the command has marked this page as one that it has work for.
pub(crate) fn is_launched() -> bool {
    document().query_selector("meta[name=tokenweir-launch]").is_ok_and(|meta| meta.is_some())
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Launched {
    pub(crate) launch: RwSignal<Launch>,
    pub(crate) is_fetching: RwSignal<bool>,
}

impl App {
    /// Opens the command's work. After a reload the user's edits stay, and only the logs come anew.
    pub(super) fn open_launch(self) {
        self.fetching(async move {
            let text = text_of(&fetch("work").await?).await;
            let launch = Launch::decode(&text).ok_or("This page is from another release.")?;
            let mut work = untrack(|| self.work());
            if is_first_visit() {
                let earlier = std::mem::replace(&mut work, launch.work());
                if earlier != Work::default() {
                    self.remember(earlier, Cause::Config);
                }
                if launch.in_force.is_some() {
                    let said =
                        "The config in force is pinned. Edit it to see whom that would have hurt.";
                    self.toaster.tell(said.into());
                }
            }
            self.set_work(work);
            self.launched.launch.set(launch);
            if self.inputs.log.read_untracked().is_blank() {
                let (log, name) = self.fetch_logs().await?;
                self.set_work(untrack(|| self.work()).with_log(log, name));
            }
            Ok(())
        });
    }

    pub(crate) fn fetch_newer_traffic(self) {
        self.fetching(async move {
            let (log, name) = self.fetch_logs().await?;
            self.replace_work(Cause::Log, "Fetched the newest traffic.".into(), |work| {
                work.with_log(log, name)
            });
            Ok(())
        });
    }

    fn fetching(self, work: impl Future<Output = Result<(), String>> + 'static) {
        self.launched.is_fetching.set(true);
        spawn_local(async move {
            work.await.unwrap_or_else(|cause| self.toaster.warn(cause));
            self.launched.is_fetching.set(false);
        });
    }

    async fn fetch_logs(self) -> Result<(Log, LogName), String> {
        let (launch, mut parts) = (self.launched.launch.get_untracked(), Vec::new());
        for (place, name) in launch.logs.iter().enumerate() {
            let blob = fetch(&place.to_string()).await?.blob().map_err(|_| UNREACHED)?;
            let blob: web_sys::Blob = JsFuture::from(blob).await.map_err(|_| UNREACHED)?.into();
            parts.extend((blob.size() > 0.0).then(|| (name.clone(), blob)));
        }
        if parts.is_empty() {
            return Ok(Default::default());
        }
        let file = self.keep_blobs(parts).map_err(|_| "The browser has no room for the logs.")?;
        let name = LogName::own(launch.traffic_title().unwrap_or_else(|| file.name()));
        Ok((Log::File(file), name))
    }
}

/// Says whether this tab has not had this run's work before, and notes that it now has.
fn is_first_visit() -> bool {
    let (Ok(Some(storage)), Ok(run)) = (window().session_storage(), window().location().pathname())
    else {
        return true;
    };
    let is_first = storage.get_item(OPENED).ok().flatten().as_ref() != Some(&run);
    _ = storage.set_item(OPENED, &run);
    is_first
}

async fn fetch(name: &str) -> Result<Response, String> {
    let sent = JsFuture::from(window().fetch_with_str(&format!("./launch/{name}"))).await;
    let response: Response = sent.map_err(|_| UNREACHED)?.unchecked_into();
    if response.ok() { Ok(response) } else { Err(text_of(&response).await) }
}

async fn text_of(response: &Response) -> String {
    let Ok(text) = response.text() else { return String::new() };
    JsFuture::from(text).await.ok().and_then(|text| text.as_string()).unwrap_or_default()
}
