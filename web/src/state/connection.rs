//! The line to the worker: starting it, sending it requests in turn, and noticing its end.

use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use tokenweir_web_model::log::{Log, LogName, LogOptions};
use tokenweir_web_model::outbox::Outbox;
use tokenweir_web_model::protocol::{self, ExportFormat, Request, Response};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, ErrorEvent, Event, MessageEvent, Worker};

use super::App;
use crate::browser::message_of;

/// A log with the options that it is read under.
#[derive(Clone, PartialEq)]
pub(super) struct Reading {
    pub(super) log: Log,
    pub(super) name: LogName,
    pub(super) options: LogOptions,
}

/// What goes with an `Open`: the bytes for the worker, and whose they are.
pub(super) type Enclosure = Option<(Blob, Reading)>;

#[derive(Clone, Copy)]
pub(super) struct Connection {
    line: StoredValue<Line, LocalStorage>,
    /// The log that the worker holds.
    pub(super) opened: StoredValue<Option<Reading>>,
    /// Fires when a new worker has to be told everything.
    pub(super) started: Trigger,
    /// Whether the light worker has been found wanting.
    needs_full_worker: StoredValue<bool>,
    /// A file that the user has asked for. The worker may first have to read the log again.
    pub(super) export: StoredValue<Option<ExportFormat>>,
}

#[derive(Default)]
struct Line {
    worker: Option<Worker>,
    ready: bool,
    is_told: bool,
    outbox: Outbox<Enclosure>,
}

impl Connection {
    pub(super) fn new() -> Self {
        Self {
            line: StoredValue::new_local(Line::default()),
            opened: StoredValue::new(None),
            started: Trigger::new(),
            needs_full_worker: StoredValue::new(false),
            export: StoredValue::new(None),
        }
    }

    /// Returns whether the worker has been told the inputs, which it has from now on.
    pub(super) fn is_told(self) -> bool {
        std::mem::replace(&mut self.line.write_value().is_told, true)
    }
}

impl App {
    /// Starts a worker, in the place of any other.
    pub(crate) fn start_worker(self) {
        self.stop_worker();
        let query = if self.connection.needs_full_worker.get_value() { "?full" } else { "" };
        let worker = match Worker::new(&format!("./worker-loader.js{query}")) {
            Ok(worker) => worker,
            Err(error) => return self.fail(message_of(&error)),
        };
        let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event| self.receive(&event));
        let on_error = Closure::<dyn Fn(Event)>::new(move |event: Event| {
            let message = event.dyn_ref().map(ErrorEvent::message);
            self.fail(message.unwrap_or_else(|| "it could not be loaded".into()));
        });
        worker.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
        worker.set_onerror(Some(on_error.into_js_value().unchecked_ref()));
        self.connection.line.set_value(Line { worker: Some(worker), ..Line::default() });
        self.connection.opened.set_value(None);
        self.results.failure.set(None);
        self.connection.started.notify();
    }

    /// Queues a request, in the place of any waiting one of its kind.
    pub(crate) fn ask(self, request: Request) {
        self.ask_with(request, None);
    }

    pub(super) fn ask_with(self, request: Request, enclosure: Enclosure) {
        self.connection.line.write_value().outbox.push(request, enclosure);
        self.send_next();
    }

    /// Tells the worker to stop reading, if it is, and not to begin.
    pub(super) fn interrupt_reading(self) {
        self.connection.line.write_value().outbox.withdraw(|it| matches!(it, Request::Open { .. }));
        let line = self.connection.line.read_value();
        if let (Some(worker), Some((Request::Open { .. }, _))) =
            (&line.worker, line.outbox.in_flight())
        {
            // If this does not arrive, the reading ends by itself and is then replaced.
            _ = post(worker, &Request::Cancel, &None);
        }
    }

    fn send_next(self) {
        let mut line = self.connection.line.write_value();
        let Line { worker: Some(worker), ready, outbox, .. } = &mut *line else { return };
        let next = if *ready { outbox.start() } else { None };
        let sent = next.map_or(Ok(()), |(request, enclosure)| post(worker, request, enclosure));
        let busy = outbox.holds(|request| {
            matches!(request, Request::Configure(_) | Request::Open { .. } | Request::Replay)
        });
        drop(line);
        self.results.busy.maybe_update(|was| std::mem::replace(was, busy) != busy);
        if let Err(error) = sent {
            self.fail(message_of(&error));
        }
    }

    fn receive(self, event: &MessageEvent) {
        let message: Array = event.data().unchecked_into();
        let bytes = message.get(0).dyn_into().map(|it: Uint8Array| it.to_vec()).unwrap_or_default();
        let response = match protocol::decode(&bytes) {
            Some(Response::Failed(cause)) => return self.fail(cause),
            Some(Response::NeedsFullWorker) => {
                self.connection.needs_full_worker.set_value(true);
                return self.start_worker();
            }
            Some(response) => response,
            None => return self.fail("it is from another release. Reload the page".into()),
        };
        let mut line = self.connection.line.write_value();
        line.ready = true;
        let asked = if response.is_final() {
            line.outbox.finish()
        } else {
            line.outbox.in_flight().cloned()
        };
        drop(line);
        if let Some((request, enclosure)) = asked {
            let reading = enclosure.map(|(_, reading)| reading);
            untrack(|| self.take(response, request, reading, message.get(1).dyn_into().ok()));
        }
        self.send_next();
    }

    fn stop_worker(self) {
        let line = std::mem::take(&mut *self.connection.line.write_value());
        if let Some(worker) = line.worker {
            worker.set_onmessage(None);
            worker.set_onerror(None);
            worker.terminate();
        }
    }

    fn fail(self, cause: String) {
        self.stop_worker();
        self.connection.export.set_value(None);
        self.results.failure.set(Some(cause));
        self.results.progress.set(None);
        self.results.busy.set(false);
    }
}

fn post(worker: &Worker, request: &Request, enclosure: &Enclosure) -> Result<(), JsValue> {
    let blob = enclosure.as_ref().map_or(JsValue::UNDEFINED, |(blob, _)| blob.into());
    worker.post_message(&Array::of2(&Uint8Array::from(&protocol::encode(request)[..]), &blob))
}
