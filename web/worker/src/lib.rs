//! The playground's worker. It carries messages and files between the page and a session.

mod blobs;

use std::cell::{Cell, RefCell};
use std::io::{BufWriter, Read};
use std::rc::Rc;

use js_sys::{Array, Date, Promise, Uint8Array};
use tokenweir_web_model::log::{LogOptions, Part};
use tokenweir_web_model::protocol::{self, Problem, Progress, Request, Response};
use tokenweir_web_session::{
    MAX_FILE_BYTES, Session, preview, rehearsal, too_large, with_edited_start,
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, DedicatedWorkerGlobalScope, MessageEvent};

use crate::blobs::{BlobSource, BlobWriter, CHUNK_BYTES};

/// How long reading goes on before it reports progress and looks for a cancellation.
const TURN_MS: f64 = 80.0;

/// How long after the first totals the worker is left to the charts.
const FIRST_SCREEN_MS: i32 = 100;

struct Worker {
    session: RefCell<Session>,
    is_cancelled: Cell<bool>,
    has_replayed: Cell<bool>,
    /// A large log does what a rehearsal is for, and must not wait for one.
    has_met_large_log: Cell<bool>,
}

/// Answers the page's requests from `session`, for as long as the worker lives.
pub fn serve(session: Session) {
    std::panic::set_hook(Box::new(|panic| post(&Response::Failed(panic.to_string()), None)));
    let (is_cancelled, has_replayed, has_met_large_log) = Default::default();
    let worker =
        Rc::new(Worker { session: session.into(), is_cancelled, has_replayed, has_met_large_log });
    let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        let message: Array = event.data().unchecked_into();
        match protocol::decode(&Uint8Array::new(&message.get(0)).to_vec()) {
            Some(request) => worker.clone().handle(request, message.get(1).unchecked_into()),
            None => post(&Response::Failed("it was sent a bad request".into()), None),
        }
    });
    scope().set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
    post(&Response::Ready, None);
}

impl Worker {
    fn handle(self: Rc<Self>, request: Request, blob: Blob) {
        let response = match request {
            Request::Configure(setting) => self.session.borrow_mut().configure(setting),
            Request::Open { options, .. } if !self.session.borrow().can_read(&options) => {
                Response::NeedsFullWorker
            }
            Request::Open { options, parts, edited_start } => {
                self.is_cancelled.set(false);
                return spawn_local(async move {
                    let response = self.open(&options, parts, edited_start, &blob).await;
                    post(&response.unwrap_or_else(|problem| Response::Opened(Err(problem))), None);
                });
            }
            Request::Cancel => return self.is_cancelled.set(true),
            Request::Replay => {
                if !self.has_replayed.replace(true) {
                    spawn_local(self.clone().rehearse());
                }
                self.session.borrow_mut().replay()
            }
            Request::Export(format) => {
                let mut file = BlobWriter::default();
                let out = BufWriter::with_capacity(CHUNK_BYTES, &mut file);
                let response = self.session.borrow_mut().export(format, out);
                return post(&response, file.into_blob().ok());
            }
            query => self.session.borrow_mut().query(query),
        };
        post(&response, None);
    }

    async fn rehearse(self: Rc<Self>) {
        pause(FIRST_SCREEN_MS).await;
        let mut turns = rehearsal();
        while !self.has_met_large_log.get() && turns.next().is_some() {
            pause(0).await;
        }
    }

    async fn open(
        &self,
        options: &LogOptions,
        parts: Vec<Part>,
        mut edited_start: Option<String>,
        blob: &Blob,
    ) -> Result<Response, Problem> {
        self.has_met_large_log.update(|it| it || blob.size() > CHUNK_BYTES as f64);
        let (mut source, mut start, mut files) = (BlobSource::new(blob), 0, Vec::new());
        source.read_ahead().await;
        for Part { name, size } in parts {
            let read = |edited: Option<&str>| {
                let file = source.reader(start..start + size as u64);
                let Some(edited) = edited else { return Ok(Box::new(file) as Box<dyn Read>) };
                with_edited_start(file, edited)
                    .map_err(|error| Problem::error(format!("cannot read {name}: {error}")))
            };
            let edited = edited_start.take();
            if files.is_empty() {
                let first_lines = preview(read(edited.as_deref())?, options);
                post(&Response::Preview(first_lines), None);
            }
            files.push((name.clone(), read(edited.as_deref())?));
            start += size as u64;
        }
        if blob.size() > MAX_FILE_BYTES as f64 {
            return Err(too_large(&format!("{} GiB of files", MAX_FILE_BYTES >> 30)));
        }

        let mut loading = self.session.borrow().start_loading(options, files)?;
        let mut turn_ends = Date::now() + TURN_MS;
        while loading.step()? {
            source.read_ahead().await;
            if Date::now() >= turn_ends {
                let progress = Progress {
                    fraction: source.position() as f64 / blob.size(),
                    rows: loading.rows(),
                };
                post(&Response::Progress(progress), None);
                pause(0).await;
                if self.is_cancelled.get() {
                    return Ok(Response::Cancelled);
                }
                turn_ends = Date::now() + TURN_MS;
            }
        }
        self.session.borrow_mut().finish_loading(loading)?;
        Ok(Response::Opened(Ok(())))
    }
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn post(response: &Response, file: Option<Blob>) {
    let message = Uint8Array::from(&protocol::encode(response)[..]);
    if let Err(error) = scope().post_message(&Array::of2(&message, &file.into())) {
        // The page hears of an uncaught error, where it would wait for ever for a lost answer.
        wasm_bindgen::throw_val(error);
    }
}

/// Lets messages in.
async fn pause(ms: i32) {
    let turn = Promise::new(&mut |resolve, _| {
        _ = scope().set_timeout_with_callback_and_timeout_and_arguments_0(&resolve, ms);
    });
    _ = JsFuture::from(turn).await;
}
