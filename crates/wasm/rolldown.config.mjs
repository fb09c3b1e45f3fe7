// `cargo xtask npm` runs this, with the package's folder in `PACKAGE`.
const dir = process.env.PACKAGE;

export default [
  {
    input: "js/entry/node.ts",
    platform: "node",
    output: { dir, format: "cjs", entryFileNames: "node.cjs" },
  },
  {
    input: "js/entry/browser.ts",
    platform: "browser",
    moduleTypes: { ".wasm": "binary" },
    resolve: { alias: { "tokenweir.wasm": `${dir}/tokenweir.wasm` } },
    output: { dir, format: "esm", entryFileNames: "tokenweir.mjs" },
  },
];
