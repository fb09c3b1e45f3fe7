/** Loads the worker's WebAssembly and runs its `main`. It comes from `worker.js`, which trunk generates. */
declare function wasm_bindgen(options: { module_or_path: string }): Promise<unknown>;
