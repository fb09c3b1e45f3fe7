// Starts the worker, and tells the page if its WebAssembly cannot be loaded.

importScripts("./worker.js");

wasm_bindgen({ module_or_path: "./worker_bg.wasm" }).catch(reportError);
