//! The line to the worker: starting it, sending it requests in turn, and noticing its end.

use js_sys::Array;
use leptos::prelude::*;
use tokenweir_web_model::outbox::Outbox;
use tokenweir_web_model::protocol::{Request, Response};
use tokenweir_web_model::work::{Log, LogOptions};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, ErrorEvent, Event, MessageEvent, Worker};

use super::App;
use crate::browser::message_of;

/// A log with the options that it is read under.
pub(super) type Reading = (Log, LogOptions);

/// What goes with an `Open`: the bytes for the worker, and whose they are.
pub(super) type Enclosure = Option<(Blob, Reading)>;

#[derive(Clone, Copy)]
pub(super) struct Connection {
    line: StoredValue<Line, LocalStorage>,
    /// The log that the worker holds.
    pub(super) opened: StoredValue<Option<Reading>>,
    /// Fires when a new worker has to be told everything.
    pub(super) started: Trigger,
}

#[derive(Default)]
struct Line {
    worker: Option<Worker>,
    ready: bool,
    outbox: Outbox<Enclosure>,
}

impl Connection {
    pub(super) fn new() -> Self {
        Self {
            line: StoredValue::new_local(Line::default()),
            opened: StoredValue::new(None),
            started: Trigger::new(),
        }
    }
}

impl App {
    /// Starts a worker, in the place of any that has failed.
    pub(crate) fn start_worker(self) {
        let worker = match Worker::new("./worker-loader.js") {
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

    /// Tells the worker to stop reading, if it is.
    pub(super) fn interrupt_reading(self) {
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
        let Line { worker: Some(worker), ready, outbox } = &mut *line else { return };
        let next = if *ready { outbox.start() } else { None };
        let sent = next.map_or(Ok(()), |(request, enclosure)| post(worker, request, enclosure));
        let busy = outbox.holds(|request| {
            matches!(request, Request::Configure { .. } | Request::Open { .. } | Request::Replay)
        });
        drop(line);
        self.results.busy.maybe_update(|was| std::mem::replace(was, busy) != busy);
        if let Err(error) = sent {
            self.fail(message_of(&error));
        }
    }

    fn receive(self, event: &MessageEvent) {
        let message: Array = event.data().unchecked_into();
        let response = match serde_wasm_bindgen::from_value(message.get(0)) {
            Ok(Response::Failed(cause)) => return self.fail(cause),
            Ok(response) => response,
            Err(_) => return self.fail("it is from another release. Reload the page".into()),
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

    fn fail(self, cause: String) {
        let line = std::mem::take(&mut *self.connection.line.write_value());
        if let Some(worker) = line.worker {
            worker.set_onmessage(None);
            worker.set_onerror(None);
            worker.terminate();
        }
        self.results.failure.set(Some(cause));
        self.results.progress.set(None);
        self.results.busy.set(false);
    }
}

fn post(worker: &Worker, request: &Request, enclosure: &Enclosure) -> Result<(), JsValue> {
    let blob = enclosure.as_ref().map_or(JsValue::UNDEFINED, |(blob, _)| blob.into());
    worker.post_message(&Array::of2(&serde_wasm_bindgen::to_value(request)?, &blob))
}
