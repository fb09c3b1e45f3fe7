// Starts one of the two workers, and tells the page if its WebAssembly cannot be loaded.

const program = location.search === "?full" ? "full-worker" : "worker";

importScripts(`./${program}.js`);

wasm_bindgen({ module_or_path: `./${program}_bg.wasm` }).catch(reportError);
